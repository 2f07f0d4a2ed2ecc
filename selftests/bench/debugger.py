# SPDX-License-Identifier: GPL-2.0
"""Natively: how long gdb's user waits on a trace of a billion instructions, once it is indexed."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import TOOLS, HarnessError
from table import print_table, verdict

ITRACE = TOOLS / "itrace"
NATIVE = TOOLS.parent / "itrace-native"
TARGET_PERCENT = 5
ROUNDS = 5
PROGRAM = """
#include <stdlib.h>

long set_early, set_midway, keys[2000];

static int compare(const void *a, const void *b)
{
    return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b);
}

int main(int argc, char **argv)
{
    int rounds = atoi(argv[1]);

    set_early = rounds;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 2000; i++)
            keys[i] = random();
        qsort(keys, 2000, sizeof(*keys), compare);
        if (round == rounds / 2)
            set_midway = keys[0] + 1;
    }
    return 0;
}
"""
PROGRAM_ROUNDS = 1340
# gdb's process has opened the trace before its exec, and the server is its child.
CLOCKS = """python
import os, time
def clocks():
    own = os.getpid()
    server = open(f"/proc/{own}/task/{own}/children").read().split()[0]
    used = time.process_time() + int(open(f"/proc/{server}/schedstat").read().split()[0]) / 1e9
    print("clocks", time.monotonic(), used)
"""
Times = tuple[float, float]  # seconds on the clock, and of the processors


def report_times(trace: Path) -> Times:
    errors = subprocess.run(["/usr/bin/time", "-f", "%e %U %S", ITRACE, "report", trace], text=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr
    elapsed, user, system = map(float, errors.split()[-3:])
    return elapsed, user + system


def session_times(trace: Path, stored: list[str]) -> dict[str, Times]:
    """The variables in stored are in the order in which going backwards meets their stores."""
    tasks: dict[str, list[str]] = {"gdb's prompt": []}
    for name in stored:
        tasks[f"reverse-continue to the store to {name}"] = [f"watch {name}", "reverse-continue"]
        tasks[f"reverse-step from the store to {name}"] = ["delete", "reverse-step"]
    commands = [CLOCKS, *(each for task in tasks.values() for each in [*task, "python clocks()"])]
    marks = [(time.monotonic(), 0.0)]
    text = subprocess.run([ITRACE, "debug", trace, "--", "-nx", "-batch",
                           *(word for command in commands for word in ("-ex", command))], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True).stdout
    if text.count("New value") != len(stored):
        raise HarnessError(f"gdb did not find the stores:\n{text}")
    marks += [(float(now), float(used)) for now, used in re.findall(r"clocks (\S+) (\S+)", text)]
    return {name: (end[0] - start[0], end[1] - start[1])
            for name, start, end in zip(tasks, marks, marks[1:])}


def compare(trace: Path, stored: list[str]) -> None:
    session_times(trace, stored)  # builds the index
    sessions = [session_times(trace, stored) for _ in range(ROUNDS)]
    whole = report_times(trace)
    rows = [["Wait", "Seconds", "CPU seconds", "Of report's", "Of its CPU", "Target"],
            ["itrace report", f"{whole[0]:.2f}", f"{whole[1]:.2f}", "", "", ""]]
    for name in sessions[0]:
        times = [statistics.median(session[name][kind] for session in sessions) for kind in (0, 1)]
        shares = [100 * part / total for part, total in zip(times, whole)]
        rows.append([name, *(f"{each:.3f}" for each in times), *(f"{each:.1f}%" for each in shares),
                     f"{TARGET_PERCENT}%: {verdict(shares[0] <= TARGET_PERCENT)}"])
    length = re.findall(rb"instructions +(\d+)", subprocess.check_output([ITRACE, "info", trace]))
    print_table(f"gdb on {int(length[0]):,} instructions, the median of {ROUNDS} sessions", rows)


def measure() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sorter.c").write_text(PROGRAM)
        subprocess.run(["gcc", "-O2", "-g", "-o", "sorter", "sorter.c"], cwd=folder, check=True)
        subprocess.run([NATIVE, "-o", "trace", "--", "./sorter", str(PROGRAM_ROUNDS)], cwd=folder,
                       check=True)
        compare(folder / "trace", ["set_midway", "set_early"])


if __name__ == "__main__":
    if sys.argv[1:]:
        compare(Path(sys.argv[1]), sys.argv[2:])
    else:
        measure()
