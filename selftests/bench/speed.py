# SPDX-License-Identifier: GPL-2.0
"""Recording and counting in the guest beside cachegrind, and the size of the files."""

import results
from common import HarnessError
from programs import Program
from results import load
from table import Figures, Target, tabulate

MEASURES = ["step", "step-short", "stat", "stat-short", "cachegrind", "cachegrind-short"]


def figures(program: Program) -> Figures:
    run = load(program, "step")
    return {**{name: load(program, name).beyond(load(program, f"{name}-short")).nanoseconds
               for name in ("step", "stat", "cachegrind")},
            "Compiled, %": 100 * run.compiled / run.instructions,
            "Traps in a million": 1e6 * run.traps / run.instructions}


def report() -> list[Target]:
    rows = {program.name: figures(program) for program in results.chosen()}
    for name, row in list(rows.items()):
        column = min(row, key=row.__getitem__)
        if row[column] <= 0:
            print(f'\n{name} is left out: "{column}" is {row[column]:g}, and the mean is geometric')
            del rows[name]
    if not rows:
        raise HarnessError("every program is left out")
    mean = tabulate("Nanoseconds per instruction, each less its run on the short input", rows, 1)
    for program in results.chosen():
        results.whole_trace(program, "step")
    return [
        Target("In the guest, record over cachegrind", mean["step"] / mean["cachegrind"],
               at_most=1),
        Target("In the guest, stat over cachegrind", mean["stat"] / mean["cachegrind"],
               at_most=0.25),
        Target("Instructions that run compiled, %", mean["Compiled, %"], at_least=95),
    ]
