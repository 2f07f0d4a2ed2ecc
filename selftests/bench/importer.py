# SPDX-License-Identifier: GPL-2.0
"""Natively: itrace import beside perf script, on recordings that the tests' encoders write."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import ROOT, TOOLS, HarnessError, make
from table import Target, print_table, print_targets

sys.path += [str(ROOT / "selftests/host" / name) for name in ("import", "reader")]

INPUT_BYTES = 3000
REPEATS = 40
LOOP_REPEATS = 2000
TIMES_PERF_TARGET = 1.5
COMMANDS: dict[str, list[str | Path]] = {
    "itrace import": [TOOLS / "itrace", "import", "-o", "-"],
    "perf script --itrace=b -F ip": ["perf", "script", "-f", "--itrace=b", "-F", "ip"],
    # It decodes all the same, but prints only errors.
    "perf script --itrace=e": ["perf", "script", "-f", "--itrace=e"],
}


def write_pt(folder: Path, with_cycles: bool) -> int:
    """Returns the number of instructions. There are no times, so the packets can be repeated."""
    import intel_pt
    import traced

    (folder / "input").write_bytes(Path("/usr/bin/python3").read_bytes()[:INPUT_BYTES])
    subject = traced.trace("gzip", "-c", folder / "input")
    core = intel_pt.Core(config=intel_pt.CYC_BIT * with_cycles, period=16384)
    core.run(subject.insns)
    core.out *= REPEATS
    (folder / "perf.data").write_bytes(subject.per_thread(core, piece=0).file())
    return REPEATS * len(subject.insns)


def write_etm(folder: Path) -> int:
    import coresight
    import etm_test

    data = etm_test.one_fragment(etm_test.WHOLE * LOOP_REPEATS, piece=1 << 30)
    (folder / "perf.data").write_bytes(data.file())
    return LOOP_REPEATS * (3 + 5 * coresight.ROUNDS)


RECORDINGS: dict[str, Callable[[Path], int]] = {
    "Intel PT of gzip": partial(write_pt, with_cycles=False),
    "the same with cycles": partial(write_pt, with_cycles=True),
    "ETMv4 of a loop, with cycles": write_etm,
}


def cost(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """CPU seconds, and peak resident memory in MB"""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], cwd=folder, text=True,
                          env={**os.environ, "HOME": str(folder)}, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=False)
    if done.returncode or re.search("error|gap", done.stderr):
        raise HarnessError(f"{command[0]}: {done.stderr}")
    user, system, peak = map(float, done.stderr.split()[-3:])
    return user + system, peak * 1024 / 1e6


def report() -> None:
    make("native")
    rows, targets = [["Command", "Trace", "Million instructions a CPU second", "Peak MB"]], []
    for kind, write in RECORDINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            count = write(Path(folder))
            costs = {name: cost(command, Path(folder)) for name, command in COMMANDS.items()}
        rows += [[name, kind, f"{count / seconds / 1e6:.1f}", f"{peak:.0f}"]
                 for name, (seconds, peak) in costs.items()]
        ours, *perfs = costs.items()
        targets += [Target(f"Times the CPU time of {name}, {kind}", ours[1][0] / seconds,
                           at_most=TIMES_PERF_TARGET) for name, (seconds, _) in perfs]
    print_table("Importing, natively", rows)
    print_targets("The importer's targets", targets)
