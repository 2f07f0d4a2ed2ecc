# SPDX-License-Identifier: GPL-2.0
"""Running the itrace command on files in a folder of the test's own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from model import Event

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("ITRACE_BUILD", HERE.parents[2] / "build/userspace"))
Done = subprocess.CompletedProcess[bytes]
# Some distributions set it for every user.
os.environ.pop("DEBUGINFOD_URLS", None)


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.warnings = ""

    def files(self, *contents: bytes) -> list[Path]:
        paths = [self.folder / f"cpu{number}" for number in range(len(contents))]
        for path, data in zip(paths, contents):
            path.write_bytes(data)
        return paths

    def pack(self, *streams: bytes, buffers: int = 0) -> bytes:
        """A recorded file from the library's writer."""
        return output_of(os.environ["ITRACE_PACK"], str(buffers or len(streams)),
                         *self.files(*streams))

    def itrace(self, *arguments: str | Path, status: int = 0, **options: Any) -> Done:
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run([BUILD / "itrace", *arguments], cwd=self.folder, timeout=120,
                              stderr=subprocess.PIPE, check=False, **options)
        self.warnings = done.stderr.decode()
        self.assertEqual(done.returncode, status, self.warnings)
        return done

    def refused(self, message: str, *arguments: str | Path, status: int = 1,
                **options: Any) -> None:
        self.itrace(*arguments, status=status, **options)
        self.assertIn(message, self.warnings)

    def jsonl(self, *arguments: str | Path, **options: Any) -> list[Event]:
        text = self.itrace("convert", "-f", "jsonl", *arguments, **options).stdout.decode()
        return [json.loads(line) for line in text.splitlines()]

    def events(self, *contents: bytes) -> list[Event]:
        return self.jsonl(*self.files(*contents))

    def info(self, *contents: bytes) -> Any:
        return json.loads(self.itrace("info", "--json", *self.files(*contents)).stdout)

    def report(self, keys: str, *contents: bytes) -> Any:
        return json.loads(self.itrace("report", "--json", "--by", keys,
                                      *self.files(*contents)).stdout)

    def symbols(self, *contents: bytes) -> list[str | None]:
        return [event.get("sym") for event in self.events(*contents) if event["type"] == "insn"]

    def same(self, got: list[Event], wanted: list[Event]) -> None:
        for position, (one, other) in enumerate(zip(got, wanted)):
            self.assertEqual(one, other, f"event {position}")
        self.assertEqual(len(got), len(wanted))
