# SPDX-License-Identifier: GPL-2.0
"""Natively: itrace import beside perf script, on Intel PT that is encoded from a trace of gzip."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import ROOT, TOOLS, HarnessError, make
from table import Target, print_table, print_targets

sys.path += [str(ROOT / "selftests/host" / name) for name in ("import", "reader")]

INPUT_BYTES = 3000
REPEATS = 40
TIMES_PERF_TARGET = 1.5
COMMANDS: dict[str, list[str | Path]] = {
    "itrace import": [TOOLS / "itrace", "import", "-o", "-"],
    "perf script --itrace=b -F ip": ["perf", "script", "-f", "--itrace=b", "-F", "ip"],
    # It decodes all the same, but prints only errors.
    "perf script --itrace=e": ["perf", "script", "-f", "--itrace=e"],
}


def write_recording(folder: Path, with_cycles: bool) -> int:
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


def cost(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """CPU seconds, and peak resident memory in MB"""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], cwd=folder, text=True,
                          env={**os.environ, "HOME": str(folder)}, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=False)
    if done.returncode or len(done.stderr.splitlines()) != 1:
        raise HarnessError(f"{command[0]}: {done.stderr}")
    user, system, peak = map(float, done.stderr.split())
    return user + system, peak * 1024 / 1e6


def report() -> None:
    make("native")
    rows, targets = [["Command", "Trace", "Million instructions a CPU second", "Peak MB"]], []
    for with_cycles, kind in enumerate(["without cycles", "with cycles"]):
        with tempfile.TemporaryDirectory() as folder:
            count = write_recording(Path(folder), bool(with_cycles))
            costs = {name: cost(command, Path(folder)) for name, command in COMMANDS.items()}
        rows += [[name, kind, f"{count / seconds / 1e6:.0f}", f"{peak:.0f}"]
                 for name, (seconds, peak) in costs.items()]
        ours, *perfs = costs.items()
        targets += [Target(f"Times the CPU time of {name}, {kind}", ours[1][0] / seconds,
                           at_most=TIMES_PERF_TARGET) for name, (seconds, _) in perfs]
    print_table(f"Importing Intel PT of {count:,} instructions of gzip", rows)
    print_targets("The importer's targets", targets)
