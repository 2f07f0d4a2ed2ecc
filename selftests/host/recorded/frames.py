# SPDX-License-Identifier: GPL-2.0
"""Stacks as the folded format and the report give them."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from case import Case


class FramesCase(Case):
    def folded(self, trace: Path, *options: str) -> Counter[str]:
        stacks: Counter[str] = Counter()
        text = self.itrace("convert", "-f", "folded", *options, trace).stdout.decode()
        for line in text.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[stack] += int(count)
        return stacks

    def from_main(self, trace: Path, *options: str, leaf: str = "") -> Counter[str]:
        """Without the C library's start-up. With a leaf, the callers of that."""
        found: Counter[str] = Counter()
        for stack, count in self.folded(trace, *options).items():
            names = stack.split(";")
            if leaf and names.pop() != leaf:
                continue
            if leaf or "main" in names:
                found[";".join(names[names.index("main") if "main" in names else 0:])] += count
        return found

    def rows(self, trace: Path, *options: str) -> Any:
        return json.loads(self.itrace("report", "--json", *options, trace).stdout)
