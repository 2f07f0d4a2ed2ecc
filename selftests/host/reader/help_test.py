# SPDX-License-Identifier: GPL-2.0
"""Help, man pages, completion, the manual and pipes. Nothing here loads the module."""

import os
import re
import signal
import subprocess
from pathlib import Path

from case import BUILD, HERE, Case, output_of
from model import Model

TOP = HERE.parents[2]
PAGES = TOP / "userspace/man"
MANUAL = [TOP / "README.md", *sorted((TOP / "sysfs-docs").rglob("*.md"))]
OPTION = re.compile(r"(?<![\w\[-])(?:--[a-zA-Z][\w-]*|-[a-zA-Z]\b)")
CHOICES = re.compile(r"(--[\w-]+) (\w+(?:\|\w+)+)")
COMPLETE = """. /usr/share/bash-completion/bash_completion; . "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${#COMP_LINE}
_itrace "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
"""


def tags(command: str, sections: str = ".*") -> str:
    """The headings of the items in a man page, without their fonts and quotes."""
    text = (PAGES / f"itrace-{command}.1").read_text().replace("\\-", "-")
    chosen = "".join(part for part in text.split("\n.SH ") if re.match(sections, part))
    found = "\n".join(re.findall(r"^\.TP\n\.\w+ (.*)", chosen, re.MULTILINE))
    return re.sub(r'\\f.|"', "", found)


def options_of(command: str) -> set[str]:
    """The man page is the reference that all else is held against."""
    return set(OPTION.findall(tags(command)))


def anchors(page: Path) -> set[str]:
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose, re.MULTILINE)}


class Help(Case):
    def help(self, *command: str) -> str:
        return self.itrace(*command, "--help").stdout.decode()

    def commands(self) -> list[str]:
        return re.findall(r"^  (\w+) +\w", self.help().partition("\nExample")[0], re.MULTILINE)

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

    def test_help_and_completion_have_the_man_pages_options(self) -> None:
        for command in self.commands():
            with self.subTest(command):
                options = options_of(command)
                shown = self.help(command).partition("\nExample")[0]
                listed = "\n".join(re.findall(r"^ {2,6}(-.*?)(?:  |$)", shown, re.MULTILINE))
                self.assertEqual(set(OPTION.findall(listed)), options)
                self.assertEqual(set(self.completions(command, "--")),
                                 {name for name in options if name[1] == "-"} | {"--help"})

                choices = dict(CHOICES.findall(tags(command)))
                self.assertLessEqual(choices.items(), dict(CHOICES.findall(shown)).items())
                for option, words in choices.items():
                    self.assertEqual(self.completions(command, option, ""), words.split("|"))

    def test_commands_take_the_man_pages_options(self) -> None:
        for command in self.commands():
            words = [command, "list"] if command == "sdt" else [command]
            for option in options_of(command):
                # The first --help may become the option's value. The second ends the command.
                done = subprocess.run([BUILD / "itrace", *words, option, "--help", "--help"],
                                      cwd=self.folder, capture_output=True, check=False)
                self.assertNotRegex(done.stderr, b"unknown (or misused )?option", command)

    def test_report_keys_agree(self) -> None:
        keys = set(re.findall(r"[\w:]+", tags("report", "KEYS")))
        shown = re.findall(r"(?s)--by KEY\S* (.*?)\n +--", self.help("report"))[0]
        self.assertEqual(set(re.findall(r"[\w:]+", shown.replace("(the default)", ""))), keys)
        self.assertEqual(set(self.completions("report", "--by", "")),
                         {key for key in keys if not key.endswith(":NAME")})

    def test_manual_uses_the_man_pages_options(self) -> None:
        example = re.compile(rf"\bitrace ({'|'.join(self.commands())}) ([^`|&#\n]*)")
        used = {(page.name, command, option) for page in MANUAL if page.parent.name != "internals"
                for command, words in example.findall(page.read_text())
                for option in OPTION.findall(words.partition("-- ")[0]) if option != "--help"}
        self.assertIn(("README.md", "dump", "--who-wrote"), used)
        self.assertEqual([use for use in used if use[2] not in options_of(use[1])], [])

    def test_links_resolve(self) -> None:
        reached = {TOP / "README.md"}
        for page in MANUAL:
            for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", page.read_text()):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = (page.parent / path).resolve() if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))
                    if target != page:
                        reached.add(target)
        self.assertEqual(set(MANUAL) - reached, set(), "no other page links to these")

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
        for key in set(self.completions("report", "--by", "")) - {"window", "alloc"}:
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
