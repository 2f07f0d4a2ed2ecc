# SPDX-License-Identifier: GPL-2.0
"""In the guest: whether compiling slows down programs that have little hot code."""

import os
import tempfile
from pathlib import Path
from statistics import median

import results
from programs import PROGRAMS, c_source
from table import Target, print_table
from tracers import Job, record

ENGINES = ("interpret", "fast")


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    cc1 = next(program for program in PROGRAMS if program.name == "cc1")
    Path("source").write_bytes(c_source(cc1.full_size))
    jobs = {"ls": (Job(["ls", "-l", "/usr/share/common-licenses"]), 9),
            "cc1": (Job(cc1.command, Path("source")), 3)}
    rows, targets = [["Program", "interpret, s", "fast, s", "Compiled"]], []
    for name, (job, rounds) in jobs.items():
        job = job.checked()
        record(job)  # reads the symbols into the page cache
        runs = [[record(job, "--engine", engine) for engine in ENGINES] for _ in range(rounds)]
        interpreted, fast = (median(run.seconds for run in column) for column in zip(*runs))
        rows.append([name, f"{interpreted:.2f}", f"{fast:.2f}",
                     f"{runs[0][1].compiled / runs[0][1].instructions:.0%}"])
        targets.append(Target(f"{name}, fast over interpret", fast / interpreted, at_most=1))
    print_table("Recording cold code: medians", rows)
    results.save_targets("cold", targets)


if __name__ == "__main__":
    main()
