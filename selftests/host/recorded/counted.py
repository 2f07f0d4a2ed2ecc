# SPDX-License-Identifier: GPL-2.0
"""The program whose counts are known, and those counts, from the comments in its source."""

import re
from collections import Counter
from dataclasses import dataclass

from recording import SOURCES, Program, record

SOURCE = SOURCES / "counted.S"
COUNTED = Program("counted", "gcc -g -nostdlib -static-pie -Wl,--build-id,-z,noexecstack counted.S")
STEPS = record("counted-steps", COUNTED)
BRANCHES = record("counted-branches", COUNTED, options="--mode branch")


@dataclass(frozen=True)
class Line:
    number: int
    function: str
    count: int


def read_lines() -> list[Line]:
    lines = []
    function = ""
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1):
        if found := re.match(r"FUNCTION\((\w+)\)", text):
            function = found[1]
        elif found := re.search(r"/\* = (\d+) \*/", text):
            lines.append(Line(number, function, int(found[1])))
    return lines


LINES = read_lines()
BY_FUNCTION = Counter(line.function for line in LINES for _ in range(line.count))
TOTAL = BY_FUNCTION.total()
