# SPDX-License-Identifier: GPL-2.0
"""The fast engine beside the trap engine, Valgrind's lackey and ptrace."""

import results
from programs import Program
from results import load
from table import Figures, Target, tabulate

MEASURES = ["trap", "trap-start", "step", "lackey", "ptrace"]


def nanoseconds(program: Program) -> Figures:
    return {"ptrace": load(program, "ptrace").nanoseconds,
            "lackey": load(program, "lackey").nanoseconds,
            "trap": load(program, "trap").beyond(load(program, "trap-start")).nanoseconds,
            "fast": load(program, "step").nanoseconds}


def report() -> list[Target]:
    time = tabulate("Nanoseconds per instruction. fast is a whole run; the others are without "
                    "their start", {each.name: nanoseconds(each) for each in results.chosen()}, 0)
    return [Target(f"Times as fast as {name}", time[name] / time["fast"], at_least=least)
            for name, least in (("trap", 10), ("lackey", 30), ("ptrace", 500))]
