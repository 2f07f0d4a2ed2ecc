# SPDX-License-Identifier: GPL-2.0
"""Building a program, recording it on this processor, and asking about the trace."""

import atexit
import functools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from native_test import BUILD, ENVIRONMENT, NATIVE

PROGRAMS = tempfile.TemporaryDirectory()
atexit.register(PROGRAMS.cleanup)


def line_of(source: Path, comment: str) -> int:
    [number] = [number for number, text in enumerate(source.read_text().splitlines(), 1)
                if f"/* {comment} */" in text]
    return number


@functools.cache
def build(name: str, *command: str | Path) -> Path:
    path = Path(PROGRAMS.name, name)
    subprocess.run([*command, "-o", path], check=True)
    return path


class Asking(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def record(self, *command: str | Path, data: bytes = b"", **environment: str) -> bytes:
        return subprocess.run(
            ["prlimit", "--core=0", NATIVE, "-o", "itrace.data", *command], input=data,
            env={**ENVIRONMENT, **environment}, cwd=self.folder, capture_output=True, timeout=120,
            check=False).stdout

    def ask(self, *arguments: str | Path, status: int = 0) -> str:
        """Its output, or if it is to fail its message."""
        done = subprocess.run([BUILD / "itrace", *arguments], cwd=self.folder, capture_output=True,
                              text=True, timeout=120, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def lines(self, *arguments: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.ask(*arguments).splitlines()]
