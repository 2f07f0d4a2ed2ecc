# SPDX-License-Identifier: GPL-2.0
"""In the guest: take the named measures of each program, one program after another."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import results
from common import note
from programs import Program
from results import Run
from tracers import TRACE, Job, cachegrind, lackey, program_job, ptrace, record, stat

# Addresses must repeat, and so must the CPU's number, which CPUID gives away. malloc's thread
# cache leaves a random key in the heap, on which memchr() branches when it reads ahead.
REPEATABLE = ("env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0",
              "setarch", "--addr-no-randomize", "taskset", "--cpu-list", "0")
NOTHING = Job(["true"])
AT_ONCE = Path("/sys/module/itrace/parameters/compile_at_once")


def repeatably(engine: str) -> Callable[[Job], Run]:
    return lambda job: record(job, "--engine", engine, under=REPEATABLE)


def compiled_at_once(job: Job) -> Run:
    AT_ONCE.write_text("Y")
    run = repeatably("fast")(job)
    AT_ONCE.write_text("N")
    return run


# The input and the tracer. "before" is always taken, as it reads the symbols into the page cache.
MEASURES: dict[str, tuple[str, Callable[[Job], Run]]] = {
    "before": ("short", repeatably("interpret")),
    "trap": ("short", repeatably("trap")),
    "at-once": ("short", compiled_at_once),
    "after": ("short", repeatably("interpret")),
    "trap-start": ("short", lambda job: repeatably("trap")(NOTHING)),
    "step": ("full", record),
    "step-short": ("short", record),
    "stat": ("full", stat),
    "stat-short": ("short", stat),
    "cachegrind": ("full", cachegrind),
    "cachegrind-short": ("short", cachegrind),
    "lackey": ("full", lackey),
    "ptrace": ("full", ptrace),
}


def measure(program: Program, wanted: set[str]) -> None:
    jobs = {size: program_job(program, size) for size in ("short", "full")}
    for name, (size, tracer) in MEASURES.items():
        if name not in wanted or (name in ("at-once", "after") and not program.repeats):
            continue
        run = tracer(jobs[size])
        note(f"{program.name}, {name}: {run.instructions:,} instructions in {run.seconds:.1f} s")
        results.save(program, name, run)
        if TRACE.exists():
            shutil.copyfile(TRACE, results.path(program, f"{name}.itrace"))
            TRACE.unlink()


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    wanted = {"before", *sys.argv[1:]}
    if "cachegrind" in wanted:
        cachegrind(NOTHING)  # into the page cache
    for program in results.chosen():
        measure(program, wanted)


if __name__ == "__main__":
    main()
