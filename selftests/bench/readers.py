# SPDX-License-Identifier: GPL-2.0
"""Natively: the readers' speed and memory, on a long trace of gzip and on a tenth of it."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from common import SHARE, TOOLS, HarnessError
from table import print_table, verdict

ITRACE = TOOLS / "itrace"
INPUT_BYTES = 450_000
LONG_INSTRUCTIONS = 100_000_000
MEMORY_TARGET_MB = 200
TIMES_LACKEY_TARGET = 3
# In millions of instructions a second
SPEED_TARGETS = {"info": 30, "convert -f callgrind": 30, "report --cache": 10}
# gzip has no source lines here, but its C library has.
OPTIONS = {"lcov": " --object libc.so.6"}
OTHERS = ["convert -f perf -O call-graph", "convert -f perf -O mem", "report", "report --cache"]


@dataclass(frozen=True)
class Workload:
    name: str
    input_bytes: int

    @property
    def input(self) -> Path:
        return SHARE / f"{self.name}.input"

    @property
    def trace(self) -> Path:
        return SHARE / f"{self.name}.itrace"

    def recording(self) -> str:
        """The guest's command"""
        text, trace = shlex.quote(str(self.input)), shlex.quote(str(self.trace))
        return (f"head -c {self.input_bytes} /usr/bin/python3 > {text} && "
                f"itrace record -o {trace} -- gzip -c {text} > /dev/null")

    def instructions(self) -> int:
        info = json.loads(subprocess.check_output([ITRACE, "info", "--json", self.trace]))
        return int(info["instructions"])


LONG, TENTH = Workload("long", INPUT_BYTES), Workload("tenth", INPUT_BYTES // 10)
RECORD = f"{LONG.recording()} && {TENTH.recording()}"


def timed(command: str) -> tuple[float, str]:
    """Seconds, and standard error"""
    started = time.monotonic()
    done = subprocess.run(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True, check=False)
    if done.returncode:
        raise HarnessError(f"{command}: {done.stderr}")
    return time.monotonic() - started, done.stderr


def read(reader: str, workload: Workload, piped: bool = False) -> tuple[float, float]:
    """Seconds, and peak resident memory in MB"""
    trace = shlex.quote(str(workload.trace))
    command = f"/usr/bin/time -f %M {shlex.quote(str(ITRACE))} {reader}"
    seconds, errors = timed(f"cat {trace} | {command} -" if piped else f"{command} {trace}")
    return seconds, int(errors.split()[-1]) * 1024 / 1e6


def lackey_speed(workload: Workload) -> float:
    """Instructions a second, less the time that Valgrind takes when it writes no trace"""
    gzip = f"gzip -c {shlex.quote(str(workload.input))}"
    running, summary = timed(f"valgrind --tool=lackey {gzip}")
    writing, _ = timed(f"valgrind --tool=lackey --trace-mem=yes --log-file=/dev/null {gzip}")
    count = int(re.findall(r"guest instrs: +([\d,]+)", summary)[0].replace(",", ""))
    return count / (writing - running)


def converters() -> list[str]:
    listing = subprocess.check_output([ITRACE, "convert", "--list"], text=True)
    return [f"convert -f {name}{OPTIONS.get(name, '')}"
            for name in re.findall(r"^[a-z][\w-]*", listing, re.MULTILINE)
            if name not in ("qtrace", "drmemtrace")]  # for POWER alone; tens of GB in a folder


def compare(long: Workload, tenth: Workload) -> None:
    count = long.instructions()
    rows = [["Command", "Million instructions a second", "Peak MB", "Peak MB, a tenth"]]
    speeds, peaks = {}, [read("info", long, piped=True)[1]]
    for reader in ["info", *converters(), *OTHERS]:
        seconds, peak = read(reader, long)
        speeds[reader] = count / seconds / 1e6
        peaks.append(peak)
        rows.append([reader, f"{speeds[reader]:.1f}", f"{peak:.0f}",
                     f"{read(reader, tenth)[1]:.0f}"])
    lackey = lackey_speed(tenth) / 1e6
    rows.append(["valgrind --tool=lackey --trace-mem=yes", f"{lackey:.1f}", "", ""])
    print_table(f"Readers, natively and writing to /dev/null, on {count:,} instructions of gzip "
                f"({long.trace.stat().st_size / 1e6:.0f} MB) and on {tenth.instructions():,}", rows)

    ratio = speeds["convert -f text"] / lackey
    print_table("The readers' targets", [
        ["Measure", "Figure", "Target"],
        *([f"{reader}, million instructions a second", f"{speeds[reader]:.1f}",
           f"{target}: {verdict(speeds[reader] >= target)}"]
          for reader, target in SPEED_TARGETS.items()),
        ["text, times as fast as lackey", f"{ratio:.1f}",
         f"{TIMES_LACKEY_TARGET}: {verdict(ratio >= TIMES_LACKEY_TARGET)}"],
        ["Highest peak, MB, with info from a pipe", f"{max(peaks):.0f}",
         f"{MEMORY_TARGET_MB}: {verdict(max(peaks) < MEMORY_TARGET_MB)}"]])


def measure() -> None:
    """After RECORD has run in a guest"""
    if LONG.instructions() < LONG_INSTRUCTIONS:
        raise HarnessError(f"the long trace has only {LONG.instructions():,} instructions")
    compare(LONG, TENTH)
    for workload in (LONG, TENTH):
        workload.input.unlink()
        workload.trace.unlink()
