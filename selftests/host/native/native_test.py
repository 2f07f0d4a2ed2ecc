# SPDX-License-Identifier: GPL-2.0
"""Whole programs run right as compiled copies, and leave the trace that stepping them does."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["ITRACE_BUILD"])
NATIVE = BUILD.parent / "itrace-native"
HERE = Path(__file__).resolve().parent
TEXT = Path("/usr/share/common-licenses/GPL-3")
# The same instructions on every host. The Intel guest tests AVX-512.
ENVIRONMENT = {"PATH": "/usr/bin", "GLIBC_TUNABLES":
               "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-RTM"}


class NativeTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *command: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["setarch", "-R", *command], cwd=self.folder, env=ENVIRONMENT,
                              input=TEXT.read_bytes(), capture_output=True, timeout=120,
                              check=False)

    def record(self, command: list[str], *options: str) -> subprocess.CompletedProcess[bytes]:
        done = self.run_here(NATIVE, *options, "--totals", "totals", "-o", "trace", "--", *command)
        self.assertEqual(done.stderr, b"")
        return done

    def read(self, *command: str) -> bytes:
        return subprocess.check_output([BUILD / "itrace", *command, self.folder / "trace"],
                                       stderr=subprocess.DEVNULL)

    def instructions(self) -> list[tuple[str, Any]]:
        events = map(json.loads, self.read("convert", "-f", "jsonl").splitlines())
        return [(event["ip"], event.get("mem")) for event in events if event["type"] == "insn"]

    def build(self, name: str) -> list[str]:
        subprocess.run(["gcc", "-O2", "-nostdlib", "-static", "-o", self.folder / name,
                        "-Wl,--no-warn-rwx-segments", HERE / "programs" / f"{name}.S"], check=True)
        return [f"./{name}"]

    def test_copies_log_what_steps_show(self) -> None:
        program = self.build("medley")
        self.assertEqual(self.record(program, "--step-all").returncode, 128 + signal.SIGSEGV)
        stepped = self.instructions()
        self.read("verify")
        self.assertGreater(len(stepped), 1000)

        self.assertEqual(self.record(program).returncode, 128 + signal.SIGSEGV)
        self.assertEqual(self.instructions(), stepped)
        self.read("verify")
        self.assertGreater(json.loads((self.folder / "totals").read_text())["compiled"],
                           0.9 * len(stepped))

        self.record(program, "--no-values")
        self.assertEqual(self.instructions(), [
            (ip, accesses and [{key: value for key, value in access.items() if key != "value"}
                               for access in accesses]) for ip, accesses in stepped])
        self.record(program, "--mode", "branch")
        self.assertEqual(json.loads(self.read("info", "--json"))["instructions"], len(stepped))
        self.record(program, "--mode", "count")
        self.assertEqual(json.loads((self.folder / "trace").read_text()),
                         {"instructions": len(stepped)})

    def test_programs_give_their_untraced_output(self) -> None:
        for command in (["gzip", "-n"],
                        ["sh", "-c", "trap 'echo got' USR1; kill -USR1 $$; exec wc"],
                        ["mawk", "{ sum += sin(NR) * log(NF + 1) } END { print sum }"],
                        ["luajit", "-e", "s = 0 for i = 1, 1e5 do s = s % 79 + i end print(s)"]):
            with self.subTest(command[0]):
                done = self.record(command)
                self.assertEqual(done.returncode, 0)
                self.assertEqual(done.stdout, self.run_here(*command).stdout)
                info = json.loads(self.read("info", "--json"))
                totals = json.loads((self.folder / "totals").read_text())
                self.assertTrue(info["complete"])
                self.assertRegex(self.read("verify").decode(),
                                 rf"with all registers known +{totals['instructions']}\n")
                self.assertEqual(info["instructions"], totals["instructions"])
                self.assertGreater(totals["compiled"], 0.99 * totals["instructions"])

    def test_counting_and_seeking_agree_with_reading_it_all(self) -> None:
        """A count keeps the reader from condensing the trace, and a thread from seeking in it."""
        for command in (["gzip", "-9"],
                        ["perl", "-ne", "eval { die } if /GNU/; $seen{$_}++ for split"]):
            self.assertEqual(self.record(command).returncode, 0)
            total = json.loads(self.read("info", "--json"))["instructions"]
            for view in (["report", "--json"], ["report", "--json", "--by", "function,syscall"],
                         ["convert", "-f", "drcov"]):
                self.assertEqual(self.read(*view), self.read(*view, "--count", str(total + 1)))
            stretch = ["convert", "-f", "dinero", "--skip", str(total - 1000)]
            thread = json.loads(self.read("info", "--json"))["threads"][0]["tid"]
            self.assertEqual(self.read(*stretch), self.read(*stretch, "--tid", str(thread)))

    def test_what_the_kernel_wrote_is_recorded(self) -> None:
        self.record(["sh", "-c", "trap : USR1; kill -USR1 $$; read -r line"])
        lines = self.read("convert", "-f", "jsonl", "-O", "memory").splitlines()
        events = [json.loads(line) for line in lines if b'"insn"' not in line]
        read = [int(write["value"], 16) for event in events if event["type"] == "sysret" and
                event["name"] == "read" for write in event["mem"] if write["size"] == 1]
        self.assertEqual(bytes(read), TEXT.read_bytes().splitlines(keepends=True)[0])
        self.assertLessEqual({"syscall", "signal", "kernel"},
                             {event["cause"] for event in events if event["type"] == "memory"})
        self.assertIn("libc.so.6", [Path(event.get("object", "")).name for event in events
                                    if event["type"] == "region"])

    def test_signals_name_their_handlers(self) -> None:
        self.record(["sh", "-c",
                     "trap : USR1; trap '' USR2; kill -USR1 $$; kill -USR2 $$; kill $$"])
        lines = self.read("convert", "-f", "jsonl").splitlines()
        events = [json.loads(line) for line in lines if b'"signal"' in line or b'"resume"' in line]
        handlers = [event["handler"] for event in events if event["type"] == "signal"]
        self.assertEqual(handlers, [events[2]["ip"], "0x1", "0x0"])

    def test_bad_input_names_the_cause(self) -> None:
        for arguments, status, cause in ((["--mode", "fast", "-o", "t", "true"], 2, b"not 'fast'"),
                                         (["true"], 2, b"-o FILE"),
                                         (["-o", "t", "./absent"], 127, b"absent")):
            done = self.run_here(NATIVE, *arguments)
            self.assertEqual(done.returncode, status)
            self.assertIn(cause, done.stderr)
