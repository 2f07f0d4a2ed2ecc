# SPDX-License-Identifier: GPL-2.0
"""Converting a trace and running the tool that reads the result; and a real program's trace."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from case import Case
from recording import Program, record

TEXT = Path("/usr/share/common-licenses/GPL-2")
# BOLT needs the relocations.
SQUEEZE = Program("squeeze", "gcc -O2 -Wl,--emit-relocs squeeze.c -l:libz.a")
SQUEEZED = record("squeeze", SQUEEZE, f"< {TEXT}", "--mode branch")


@dataclass(frozen=True)
class Instruction:
    address: int
    length: int
    text: str


class ConsumerCase(Case):
    def convert(self, name: str, trace: Path, *options: str | Path) -> Path:
        self.itrace("convert", "-f", name, "-o", f"out.{name}", *options, trace)
        return self.folder / f"out.{name}"

    def tool(self, *command: str | Path, **options: Any) -> str:
        """Its standard output. Its standard error is left in self.warnings."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=300,
                              env={"PATH": os.environ["PATH"], "HOME": str(self.folder)},
                              check=False, **options)
        self.warnings = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, 0, self.warnings)
        return bytes(done.stdout).decode()

    def runs(self, trace: Path, *options: str) -> list[tuple[int, int, int]]:
        """From the bolt format: first and last address, and count"""
        text = self.convert("bolt", trace, *options).read_text()
        return [(int(first, 16), int(last, 16), int(count))
                for first, last, count in re.findall(r"^[Ff] (\w+) (\w+) (\d+)$", text, re.M)]

    def disassemble(self, program: Program) -> list[Instruction]:
        listing = self.tool("objdump", "-d", "--insn-width=15", program.path)
        return [Instruction(int(address, 16), len(code.split()), text)
                for address, code, text in re.findall(r"^ *(\w+):\t(.*)\t(.*)$", listing, re.M)]
