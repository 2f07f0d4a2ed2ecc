# SPDX-License-Identifier: GPL-2.0
"""In the guest: what the module costs a process that is not traced."""

import os
import subprocess
from pathlib import Path
from statistics import median, quantiles

from table import print_table

BYSTANDER = Path(os.environ["ITRACE_WORKLOADS"]).parent / "bench/bystander"
ROUNDS = 15
BASELINE = "No module"


def measure() -> list[float]:
    return [float(figure) for figure in subprocess.check_output([BYSTANDER]).split()]


def one_round() -> dict[str, list[float]]:
    """The traced process sleeps, so that only the cost of the hooks shows."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sleeper:
        subprocess.run(["rmmod", "itrace"], check=True)
        figures = {BASELINE: measure(), "No module, again": measure()}
        subprocess.run(["insmod", os.environ["ITRACE_MODULE"]], check=True)
        figures["Module idle"] = measure()
        Path("/sys/kernel/itrace/enable").write_text(str(sleeper.pid))
        figures["Another process traced"] = measure()
        Path("/sys/kernel/itrace/disable").write_text("all")
    return figures


def summary(rounds: list[dict[str, list[float]]], state: str, operation: int) -> list[str]:
    """Each figure is compared with the baseline of its own round."""
    changes = [each[state][operation] / each[BASELINE][operation] - 1 for each in rounds]
    low, middle, high = quantiles(changes)
    return [f"{median(each[state][operation] for each in rounds):,.0f}",
            "" if state == BASELINE else f"{middle:+.1%} ({low:+.1%} to {high:+.1%})"]


def main() -> None:
    rounds = [one_round() for _ in range(ROUNDS)]
    print_table(f"Cost to untraced processes: medians (and quartiles) of {ROUNDS} rounds", [
        ["State", "System call, ns", "Change", "Context switch, ns", "Change"],
        *([state, *summary(rounds, state, 0), *summary(rounds, state, 1)] for state in rounds[0])])


if __name__ == "__main__":
    main()
