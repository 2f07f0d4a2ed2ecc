# SPDX-License-Identifier: GPL-2.0
"""In the guest: what waiting for a function's one call costs a program."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from table import print_table, verdict

INSTRUCTIONS = 1_000_000_000
COMMAND = [str(Path(os.environ["ITRACE_WORKLOADS"]) / "scenes"), "late", str(INSTRUCTIONS)]
ROUNDS = 9
TARGET = 1.1


def seconds(*prefix: str) -> float:
    """The program times itself, from the first of those instructions to after the call."""
    return float(subprocess.check_output([*prefix, *COMMAND]))


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    rounds = [(seconds(), seconds("itrace", "record", "--function", "target", "--"))
              for _ in range(ROUNDS)]
    info = json.loads(subprocess.check_output(["itrace", "info", "--json"]))
    if info["windows"] != 1 or not info["recorded"] or info["lost"]:
        raise SystemExit(f"the call was not traced: {info}")
    ratio = median(traced / untraced for untraced, traced in rounds)
    print_table(f"One call after {INSTRUCTIONS:,} instructions: medians of {ROUNDS} rounds", [
        ["Recording", "Untraced, s", "Traced, s", "Ratio", "Target"],
        ["--function", *(f"{median(times):.3f}" for times in zip(*rounds)), f"{ratio:.2f}",
         f"{TARGET}: {verdict(ratio <= TARGET)}"]])


if __name__ == "__main__":
    main()
