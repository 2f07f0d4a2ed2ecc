# SPDX-License-Identifier: GPL-2.0
"""The three engines must give the same trace of each program's short input."""

import subprocess

import results
from common import HarnessError
from table import Target, print_table

MEASURES = ["trap", "at-once", "before", "after"]
# More would leave too much of a trace unchecked.
UNSTABLE_SHARE = 0.04


def report() -> list[Target]:
    rows = [["Program", "Instructions", "Compiled", "Values", "New in each run", "Traces"]]
    failed = []
    for program in (each for each in results.chosen() if each.repeats):
        done = subprocess.run([results.HELPERS / "same",
                               *(results.whole_trace(program, name) for name in MEASURES)],
                              stdout=subprocess.PIPE, check=False)
        if done.returncode:
            rows.append([program.name, "", "", "", "", "DIFFER"])
        else:
            instructions, values, unstable = map(int, done.stdout.split())
            fast = results.load(program, "at-once")
            rows.append([program.name, f"{instructions:,}",
                         f"{fast.compiled / fast.instructions:.1%}", f"{values:,}",
                         f"{unstable / values:.2%}",
                         "same" if unstable < UNSTABLE_SHARE * values else "UNSTABLE"])
        if rows[-1][-1] != "same":
            failed.append(program.name)
    print_table("The other engines' traces against the trap engine's: code, accesses and "
                "values", rows)
    if failed:
        raise HarnessError(f"the engines do not agree on {', '.join(failed)}; "
                           f"the traces are in {results.FOLDER}")
    return [Target("Programs on which the engines' traces differ", len(failed), at_most=0)]
