# SPDX-License-Identifier: GPL-2.0
"""Without a guest: what itrace check costs beside a plain report. It must find no error."""

import os
import subprocess
import tempfile
from pathlib import Path

import results
from common import HarnessError, make
from programs import ENVIRONMENT, PROGRAMS
from reading import ITRACE, NATIVE, ROUNDS
from table import Figures, Target, tabulate


def cpu_seconds(command: str, trace: Path) -> float:
    before = os.times()
    done = subprocess.run([ITRACE, command, trace], capture_output=True, text=True, check=False)
    after = os.times()
    if done.returncode:
        raise HarnessError(f"itrace {command} {trace.name}: {done.stdout}{done.stderr}")
    return (after.children_user + after.children_system -
            before.children_user - before.children_system)


def measure(trace: Path) -> Figures:
    plain, check = (min(cpu_seconds(command, trace) for _ in range(ROUNDS))
                    for command in ("report", "check"))
    return {"report, s": plain, "check, s": check, "Ratio": check / plain}


def report() -> list[Target]:
    make("native")
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for program in PROGRAMS:
            trace = Path(folder, program.name)
            size = max(program.short_size, results.shrunk(program.full_size))
            subprocess.run([NATIVE, "-o", trace, "--", *program.command], check=True,
                           input=program.make_input(size), stdout=subprocess.DEVNULL,
                           env={"PATH": "/usr/bin", **ENVIRONMENT})
            rows[program.name] = measure(trace)
    tabulate("CPU time of finding heap errors", rows, 2)
    return [Target("check over a plain report, at worst",
                   max(row["Ratio"] for row in rows.values()), at_most=4)]
