# SPDX-License-Identifier: GPL-2.0
"""What must hold of each format that "itrace convert --list" shows."""

import json
import os
import re
import resource
import subprocess
import unicodedata
from pathlib import Path

from case import Case, output_of
from counted import COUNTED, SOURCE, STEPS

ODD = b'"\n;\x1b[\xff\\'
HERE = b"/proc/self/cwd/"


def is_text(data: bytes) -> bool:
    """Whether it is UTF-8 that a terminal only shows"""
    return not any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in "\n\t"
                   for letter in set(data.decode(errors="surrogateescape")))


class EveryFormat(Case):
    def formats(self) -> list[str]:
        names = re.findall(r"^\S+", self.itrace("convert", "--list").stdout.decode(), re.M)
        self.assertIn("callgrind", names)
        # It refuses a trace from x86.
        names.remove("qtrace")
        # Its output is a folder, and holds no names.
        names.remove("drmemtrace")
        return names

    def renamed(self, name: bytes) -> Path:
        """The trace, with @name in those of its program, thread, source file and functions"""
        old_path = bytes(COUNTED.path)
        program = self.folder / os.fsdecode(name.ljust(len(old_path) - len(HERE), b"x"))
        build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", COUNTED.path).decode())
        output_of("gcc", "-g", "-nostdlib", "-static-pie", SOURCE, "-o", program,
                  f"-Wl,--build-id=0x{build_id[0]},-z,noexecstack",
                  f"-fdebug-prefix-map={SOURCE.parent}=/SOURCES")
        program.write_bytes(program.read_bytes().replace(b"SOURCES", name))
        output_of("objcopy", *(f"--redefine-sym={old}={old}{os.fsdecode(name)}"
                               for old in ("hot", "cold")), program)
        stream = output_of("zstd", "-dcqf", STEPS.trace).replace(
            old_path, HERE + os.fsencode(program.name))
        trace = self.folder / f"{name.hex()}.itrace"
        trace.write_bytes(stream.replace(b"\x07counted", b"\x07" + name))
        return trace

    def test_odd_names(self) -> None:
        traces = self.renamed(b"regular"), self.renamed(ODD)
        for name in self.formats():
            plain, odd = (self.itrace("convert", "-f", name, trace).stdout for trace in traces)
            self.assertEqual(self.warnings, "", name)
            if not is_text(plain):
                # Only a name that ends with NUL can be left as it is.
                self.assertNotRegex(odd, re.escape(ODD) + rb"x*\n", name)
                continue
            self.assertTrue(is_text(odd), name)
            self.assertEqual(odd.count(b"\n"), plain.count(b"\n"), name)
            self.assertEqual(odd.count(b"xff"), plain.count(b"regular"), name)
            if name == "folded":
                self.assertEqual(odd.count(b";"), plain.count(b";"))
            elif plain.startswith(b"{"):
                json.loads(odd if name == "chrome" else b"[%b]" % b",".join(odd.splitlines()))
        self.assertIn(b"/regular/counted.S",
                      self.itrace("convert", "-f", "callgrind", traces[0]).stdout)

    def test_failures(self) -> None:
        def small_disk() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4))

        out = self.folder / "out"
        out.write_text("earlier")
        closed, pipe = os.pipe()
        os.close(closed)
        self.addCleanup(os.close, pipe)
        for name in self.formats():
            convert = "convert", "-f", name, STEPS.trace
            self.refused("No space left", *convert, "-o", "/dev/full", stdout=subprocess.DEVNULL)
            self.refused("File too large", *convert, "-o", out, preexec_fn=small_disk)
            self.refused("such a thread", *convert, "-o", out, "--tid", "0")
            self.assertEqual((out.read_text(), os.listdir(self.folder)), ("earlier", ["out"]))
            self.itrace(*convert, stdout=pipe)
            self.assertEqual(self.warnings, "", name)
