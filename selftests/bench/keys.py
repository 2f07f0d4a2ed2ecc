# SPDX-License-Identifier: GPL-2.0
"""Without a guest: the CPU time of report's keys that need the program's state."""

import tempfile
from pathlib import Path

import results
from common import make
from reading import cpu_seconds, record
from table import Target, print_table

LENGTH = 100_000_000
# The subject is "itrace dump", which has these variables.
KEYS = "reg:r15", "var:optind", "local:argc", "alloc"


def report() -> list[Target]:
    make("native")
    with tempfile.TemporaryDirectory() as name:
        trace = record(Path(name), results.shrunk(LENGTH))
        plain = cpu_seconds(trace, "report")
        seconds = {key: cpu_seconds(trace, "report", "--by", key) for key in KEYS}

    print_table("report's keys", [
        ["Command", "CPU seconds", "Times a plain report"], ["report", f"{plain:.2f}", "1.0"],
        *([f"report --by {key}", f"{spent:.2f}", f"{spent / plain:.1f}"]
          for key, spent in seconds.items())])
    return [Target(f"report --by {key} over a plain report", spent / plain, at_most=4)
            for key, spent in seconds.items()]
