# SPDX-License-Identifier: GPL-2.0
"""In the guest: the throughput of two counted threads of a process against one's."""

import os
import tempfile
from collections.abc import Callable
from statistics import median

import results
from common import SELFTESTS
from table import Target, print_table
from tracers import Job, stat

SORTS = 2000
UNTRACED_TIMES = 5
ROUNDS = 7


def on_cpus(count: int, rounds: int) -> Job:
    return Job([str(SELFTESTS / "workloads/sorting_threads"), str(count), str(rounds)])


def compare(name: str, seconds: Callable[[Job], float], sorts: int) -> tuple[float, list[str]]:
    """The start is taken off, since it would make any two runs look alike."""
    rounds = []
    for _ in range(ROUNDS):
        start = seconds(on_cpus(1, 0))
        rounds.append([seconds(on_cpus(count, sorts)) - start for count in (1, 2)])
    gains = [2 * one / two for one, two in rounds]
    return median(gains), [name, *(f"{median(times):.2f}" for times in zip(*rounds)),
                           f"{median(gains):.2f}", f"{min(gains):.2f} to {max(gains):.2f}"]


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    sorts = results.shrunk(SORTS)
    stat(on_cpus(2, 0))
    _, untraced = compare("Untraced, on more input", Job.seconds, sorts * UNTRACED_TIMES)
    gain, counted = compare("itrace stat", lambda job: stat(job).seconds, sorts)
    print_table(f"One thread, and two on two CPUs: medians of {ROUNDS} rounds. The untraced "
                "row is what the machine allows",
                [["Run", "One, s", "Two, s", "Throughput", "Range"], untraced, counted])
    results.save_targets("parallel", [
        Target("Two counted threads' throughput over one's", gain, at_least=1.7)])


if __name__ == "__main__":
    main()
