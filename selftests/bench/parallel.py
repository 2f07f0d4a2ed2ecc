# SPDX-License-Identifier: GPL-2.0
"""In the guest: the throughput of two counted processes against one's."""

import os
import shlex
import tempfile
from collections.abc import Callable
from statistics import median

import results
from table import Target, print_table
from tracers import Job, gzip_job, stat

INSTRUCTIONS = 120_000_000
UNTRACED_TIMES = 15
ROUNDS = 15


def on_cpus(count: int, job: Job) -> Job:
    command = shlex.join(job.command)
    starts = (f"taskset -c {cpu} {command} > /dev/null & p{cpu}=$!; " for cpu in range(count))
    return Job(["sh", "-c", "".join(starts) + " && ".join(f"wait $p{n}" for n in range(count))])


def compare(name: str, seconds: Callable[[Job], float], job: Job) -> tuple[float, list[str]]:
    """The start is taken off, since it would make any two runs look alike."""
    rounds = []
    for _ in range(ROUNDS):
        start = seconds(on_cpus(1, Job(["true"])))
        rounds.append([seconds(on_cpus(count, job)) - start for count in (1, 2)])
    gains = [2 * one / two for one, two in rounds]
    return median(gains), [name, *(f"{median(times):.2f}" for times in zip(*rounds)),
                           f"{median(gains):.2f}", f"{min(gains):.2f} to {max(gains):.2f}"]


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    instructions = results.shrunk(INSTRUCTIONS)
    stat(on_cpus(2, gzip_job(0)))
    _, untraced = compare("Untraced, on more input", Job.seconds,
                          gzip_job(instructions, UNTRACED_TIMES))
    gain, counted = compare("itrace stat", lambda job: stat(job).seconds, gzip_job(instructions))
    print_table(f"gzip on one CPU, and on each of two: medians of {ROUNDS} rounds. The untraced "
                "row is what the machine allows",
                [["Run", "One, s", "Two, s", "Throughput", "Range"], untraced, counted])
    results.save_targets("parallel", [
        Target("Two counted processes' throughput over one's", gain, at_least=1.7)])


if __name__ == "__main__":
    main()
