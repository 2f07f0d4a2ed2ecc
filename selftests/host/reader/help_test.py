# SPDX-License-Identifier: GPL-2.0
"""Help, man pages, completion and pipes. Nothing here gets as far as loading the module."""

import os
import re
import signal
import subprocess

from case import BUILD, HERE, Case, output_of
from model import Model

TOP = HERE.parents[2]
PAGES = TOP / "userspace/man"
OPTION = re.compile(r"--[a-zA-Z][\w-]*")
COMPLETE = """. /usr/share/bash-completion/bash_completion; . "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${#COMP_LINE}
_itrace "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
"""


class Help(Case):
    def help(self, *command: str) -> str:
        return self.itrace(*command, "--help").stdout.decode()

    def commands(self) -> list[str]:
        return re.findall(r"^  (\w+)  +\w", self.help(), re.MULTILINE)

    def completions(self, *words: str) -> list[str]:
        return output_of("bash", "-c", COMPLETE, TOP / "userspace/packaging/itrace.bash",
                         BUILD / "itrace", *words).decode().split()

    def test_each_command_has_an_example_and_a_page(self) -> None:
        self.assertEqual({f"itrace-{command}.1" for command in self.commands()},
                         {page.name for page in PAGES.glob("itrace-*.1")})
        for command in self.commands():
            example = rf"(?s)(Example|EXAMPLE).*itrace {command}\b"
            self.assertRegex(self.help(command), example)
            self.assertRegex((PAGES / f"itrace-{command}.1").read_text(), example)
            self.assertEqual(self.itrace("help", command).stdout.decode(), self.help(command))
            self.assertIn(f"itrace\\-{command} (1)", (PAGES / "itrace.1").read_text())

    def test_each_option_is_in_the_manual_and_completes(self) -> None:
        manual = "".join(page.read_text() for page in (TOP / "sysfs-docs").rglob("*.md"))
        for command in self.commands():
            page = (PAGES / f"itrace-{command}.1").read_text().replace("\\-", "-")
            options = set(OPTION.findall(self.help(command).partition("\nExample")[0]))
            self.assertEqual(options - set(OPTION.findall(page)), set())
            self.assertEqual(options - set(OPTION.findall(manual)), set())
            self.assertEqual(options | {"--help"}, set(self.completions(command, "--")))

    def test_pages_format_without_warnings(self) -> None:
        for page in PAGES.iterdir():
            done = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-z", page],
                                  capture_output=True, check=True)
            self.assertEqual(done.stderr, b"")

    def test_completion(self) -> None:
        self.assertEqual(self.completions("")[:-2], self.commands())
        self.assertEqual(self.completions("record", "--on-full", ""), ["wait", "drop", "overwrite"])
        self.assertEqual(self.completions("stat", "--engine", "t"), ["trap"])
        self.assertEqual(self.completions("convert", "-f", "call"), ["callgrind"])
        self.assertEqual(self.completions("sdt", ""), ["list"])
        self.assertIn(str(os.getpid()), self.completions("record", "-p", ""))
        self.assertIn("gzip", self.completions("record", "--", "gzi"))
        self.assertEqual(self.completions("dump", ""), [], "file names are left to bash")
        (trace,) = self.files(b"".join(Model(1).streams()))
        for key in self.completions("report", "--by", ""):
            self.itrace("report", "--by", key, trace)

    def test_pipes(self) -> None:
        data = b"".join(Model(1).streams())
        (trace,) = self.files(data)
        for command in (["dump"], ["info"], ["report"], ["convert", "-f", "jsonl"],
                        ["diff", str(trace)]):
            shown = self.itrace(*command, "-", input=data).stdout
            self.assertNotRegex(shown, b"[\x1b\r]")
            if command[0] != "diff":
                self.assertEqual(shown, self.itrace(*command, trace).stdout)

            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run([BUILD / "itrace", *command, trace], stdout=writer,
                                  stderr=subprocess.PIPE, check=False)
            os.close(writer)
            self.assertIn(done.returncode, (0, -signal.SIGPIPE))
            self.assertNotIn(b"pipe", done.stderr.lower())
