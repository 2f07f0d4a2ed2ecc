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
    for name in [name for name, row in rows.items() if min(row.values()) <= 0]:
        print(f"\n{name} is left out: a run took no longer than on the short input")
        del rows[name]
    if not rows:
        raise HarnessError("no run was long enough to measure")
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
