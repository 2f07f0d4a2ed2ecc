# SPDX-License-Identifier: GPL-2.0
"""gdb shows of a trace what it shows of the same program live, at the same addresses."""

import json
import random
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from gdb_case import BARE, GDB, DebuggerCase
from native_test import ENVIRONMENT, HERE, NATIVE

SOURCES = {"gcc": HERE / "programs/ledger.c",
           "g++": HERE.parent / "recorded/programs/catalogue.cpp"}
PROBE = f"source {HERE / 'gdb_probe.py'}"
# What a variable holds before it is set may be a canary, or a pointer that is mangled at random.
SAME_RANDOM_BYTES = """
#include <sys/auxv.h>
void __real___libc_setup_tls(void);
void __wrap___libc_setup_tls(void)
{
    for (int i = 0; i < 16; i++)
        ((volatile char *)getauxval(AT_RANDOM))[i] = 0;
    __real___libc_setup_tls();
}
"""


class LiveCase(DebuggerCase):
    def prepare(self, compiler: str, level: str) -> Path:
        program = self.folder / "program"
        (self.folder / "same.c").write_text(SAME_RANDOM_BYTES)
        subprocess.run([compiler, level, "-g", "-static", SOURCES[compiler], "-x", "c", "same.c",
                        "-Wl,--wrap=__libc_setup_tls", "-o", program], cwd=self.folder, check=True)
        subprocess.run(["setarch", "-R", NATIVE, "-o", "trace", "--", program], cwd=self.folder,
                       env=ENVIRONMENT, check=True)
        return program

    def both(self, program: Path, call: str) -> tuple[Any, Any]:
        settings = ["set startup-with-shell off", "set breakpoint always-inserted on",
                    "unset environment", *(f"set environment {name}={value}"
                                           for name, value in ENVIRONMENT.items())]
        self.converse([GDB, *BARE, "-iex", "set auto-load off", program], [
            *settings, PROBE, "tbreak *main", "run", "python " + call.format("live", True)])
        self.in_gdb(["--at", "0", "trace"], [
            PROBE, "tbreak *main", "continue", "python " + call.format("traced", False)])
        live, traced = (json.loads((self.folder / name).read_text()) for name in ("live", "traced"))
        return live, traced

    def choose_points(self, count: int) -> list[tuple[int, str, int]]:
        """In main and what it calls. Live, each earlier run of a point's address costs a stop."""
        run = [event for event in self.jsonl("trace") if event["type"] == "insn"]
        own = [at for at, event in enumerate(run) if event.get("sym") == "main"]
        runs: Counter[str] = Counter()
        points = []
        for at in range(own[0] + 1, own[-1]):
            runs[run[at]["ip"]] += 1
            # Live, a breakpoint on a rep instruction may be met more than once.
            if not run[at]["bytes"].startswith(("f3a", "f348a")):
                points.append((at, run[at]["ip"], runs[run[at]["ip"]]))
        return random.Random(1).sample([point for point in points if runs[point[1]] < 200], count)

    def compare_points(self, compiler: str, level: str, count: int) -> None:
        program = self.prepare(compiler, level)
        (self.folder / "plan").write_text(json.dumps(self.choose_points(count)))
        live, traced = self.both(program, "look('plan', {!r}, {})")
        self.assertEqual((len(live), len(traced)), (count, count))
        known = available = 0
        for position, frames in live.items():
            self.assertEqual([frame[0] for frame in traced[position]],
                             [frame[0] for frame in frames], position)
            for (place, theirs), (_, ours) in zip(frames, traced[position]):
                for (name, wanted), (_, got) in zip(theirs, ours, strict=True):
                    self.assertIn(got, (wanted, None), (position, place, name))
                    if wanted and "optimized out" not in wanted:
                        available += 1
                        known += got is not None
        print(f"# {compiler} {level}: {known} of {available} values, at {count} points")
        self.assertGreater(known, max(0.9 * available, count))

    def compare_steps(self, compiler: str, level: str, count: int) -> None:
        kinds = ["step", "next", "stepi", "finish"]
        commands = random.Random(2).choices(kinds, [8, 4, 2, 1], k=count)
        live, traced = self.both(self.prepare(compiler, level), f"walk({commands}, {{!r}})")
        self.assertGreater(len({str(frames) for _, frames in live}), count / 4)
        self.same(traced, live)


class Live(LiveCase):
    def test_c_unoptimized(self) -> None:
        self.compare_points("gcc", "-O0", 40)

    def test_c_optimized(self) -> None:
        self.compare_points("gcc", "-O2", 40)

    def test_cpp_unoptimized(self) -> None:
        self.compare_points("g++", "-O0", 20)

    def test_cpp_optimized(self) -> None:
        self.compare_points("g++", "-O2", 20)

    def test_steps(self) -> None:
        self.compare_steps("gcc", "-O2", 120)
