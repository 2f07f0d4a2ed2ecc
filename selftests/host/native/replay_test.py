# SPDX-License-Identifier: GPL-2.0
"""Replay agrees with what whole programs did on this processor, however the trace is read."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from native_test import BUILD, ENVIRONMENT, HERE, NATIVE
from programs import PROGRAMS


class ReplayTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = self.folder / "trace"

    def record(self, *arguments: str | Path, data: bytes = b"") -> None:
        subprocess.run([NATIVE, "-o", self.trace, *arguments], input=data, env=ENVIRONMENT,
                       cwd=self.folder, stdout=subprocess.DEVNULL, timeout=120, check=False)

    def verify(self, status: int = 0) -> dict[str, int]:
        done = subprocess.run([BUILD / "itrace", "verify", self.trace], capture_output=True,
                              text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        rows = (line.strip().rsplit(None, 1) for line in done.stdout.split("\n\n")[-1].splitlines())
        return {label: int(count) for label, count in rows}

    def test_programs_of_the_benchmark(self) -> None:
        for program in PROGRAMS:
            if program.name not in ("mawk", "gzip"):
                continue
            with self.subTest(program.name):
                self.record("--", *program.command, data=program.make_input(program.short_size))
                counts = self.verify()
                self.assertGreater(counts["addresses checked"], 100_000)
                self.assertEqual(counts["with all registers known"], counts["instructions"])
                self.assertEqual(int(subprocess.check_output([os.environ["ITRACE_STATES"],
                                                              self.trace])), counts["instructions"])

    def test_a_changed_value_is_noticed(self) -> None:
        subprocess.run(["gcc", "-nostdlib", "-static", "-o", self.folder / "medley",
                        "-Wl,--no-warn-rwx-segments", HERE / "programs/medley.S"], check=True)
        self.record("--step-all", "--", "./medley")
        self.assertGreater(self.verify()["registers checked"], 1000)
        stream = subprocess.check_output(["zstd", "-dc", self.trace])
        events = map(json.loads, subprocess.check_output(
            [BUILD / "itrace", "convert", "-f", "jsonl", self.trace]).splitlines())
        # A return address, as it is first stored and last loaded
        address = next(int(event["mem"][0]["value"], 16) for event in events
                       if "target" in event and event.get("mem")).to_bytes(8, "little")
        for at in (stream.index(address), stream.rindex(address)):
            self.trace.write_bytes(stream[:at] + bytes([stream[at] ^ 1]) + stream[at + 1:])
            self.assertGreater(self.verify(status=1)["disagreements"], 0)
