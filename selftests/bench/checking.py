# SPDX-License-Identifier: GPL-2.0
"""Without a guest: what itrace check costs beside a plain report. It must find no error."""

import subprocess
import tempfile
from pathlib import Path

import results
from common import make
from programs import ENVIRONMENT, PROGRAMS
from reading import NATIVE, cpu_seconds
from table import Figures, Target, tabulate


def measure(trace: Path) -> Figures:
    plain, check = cpu_seconds(trace, "report"), cpu_seconds(trace, "check")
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
