# SPDX-License-Identifier: GPL-2.0
"""Judge a test program by its TAP output and its exit status."""

import re
from dataclasses import dataclass, field

PLAN = re.compile(r"1\.\.(\d+)")
RESULT = re.compile(r"(not )?ok\b *\d* *-? *(.*)")
NOT_RUN = re.compile(r"# *(SKIP|TODO|XFAIL)", re.IGNORECASE)


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped


def judge(name: str, output: str, status: int | None) -> Tally:
    """Count a program's results. A status of None means that it never ended.

    One that breaks off, or fails without saying where, has one more failure.
    """
    tally = Tally()
    planned = None
    for line in output.splitlines():
        if plan := PLAN.match(line):
            planned = (planned or 0) + int(plan[1])
        elif result := RESULT.match(line):
            if result[1]:
                tally.failed.append(f"{name}: {result[2]}")
            elif NOT_RUN.search(line):
                tally.skipped.append(f"{name}: {result[2]}")
            else:
                tally.passed += 1
    reported = tally.passed + len(tally.failed) + len(tally.skipped)
    ending = "never ended" if status is None else f"exited with status {status}"
    if not planned:
        tally.failed.append(f"{name}: planned no tests and {ending}")
    elif reported != planned:
        tally.failed.append(f"{name}: reported {reported} of {planned} tests and {ending}")
    elif status != 0 and not tally.failed:
        tally.failed.append(f"{name}: {ending}")
    return tally
