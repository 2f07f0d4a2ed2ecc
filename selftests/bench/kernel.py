# SPDX-License-Identifier: GPL-2.0
"""In the guest: the cost of a kernel instruction against the trap engine's of a user one."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from table import print_table, verdict

CALLS = str(Path(os.environ["ITRACE_WORKLOADS"], "calls-static"))
KERNEL_WORK = [CALLS, *["pipe", "file", "mmap", "socket"] * 10]
USER_WORK = ["gzip", "-c", "/usr/share/common-licenses/GPL-2"]
ROUNDS = 3
TARGET = 2


def record(command: list[str], *options: str) -> tuple[float, dict[str, int]]:
    started = time.monotonic()
    subprocess.run(["itrace", "record", "--engine", "trap", *options, "--", *command],
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    seconds = time.monotonic() - started
    info = json.loads(subprocess.check_output(["itrace", "info", "--json"]))
    if not info["complete"] or info["lost"]:
        raise SystemExit(f"the trace of {command[0]} is not whole: {info}")
    return seconds, info


def cost(count: str, little: tuple[float, dict[str, int]],
         much: tuple[float, dict[str, int]]) -> float:
    """A difference, which leaves out starting, and storing the kernel's symbols."""
    return (much[0] - little[0]) / (much[1][count] - little[1][count])


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    # This brings the programs into the guest's page cache.
    record([CALLS], "--kernel")
    subprocess.run(USER_WORK, stdout=subprocess.DEVNULL, check=True)
    rounds = [(cost("instructions", record([CALLS]), record(USER_WORK)),
               cost("kernel_instructions", record([CALLS], "--kernel"),
                    record(KERNEL_WORK, "--kernel"))) for _ in range(ROUNDS)]
    user, kernel = (median(costs) for costs in zip(*rounds))
    print_table(f"Nanoseconds per stepped instruction, median of {ROUNDS}", [
        ["Code", "Nanoseconds", "Times the user's", "Target"],
        ["User: gzip on the trap engine", f"{user * 1e9:,.0f}", "", ""],
        ["Kernel: pipes, files, mmap, TCP", f"{kernel * 1e9:,.0f}", f"{kernel / user:.2f}",
         f"{TARGET}: {verdict(kernel <= TARGET * user)}"]])


if __name__ == "__main__":
    main()
