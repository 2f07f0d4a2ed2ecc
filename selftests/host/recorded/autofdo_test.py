# SPDX-License-Identifier: GPL-2.0
"""The autofdo format, read as create_gcov reads it."""

import re
from collections import Counter
from pathlib import Path

from consumer import ConsumerCase
from counted import BRANCHES, COUNTED, LINES, STEPS
from linked_test import PROGRAMS, RUNS
from optimizers_test import WEIGHED, WEIGHTS

BY_LLD, LLD_RUN = PROGRAMS["retpoline"], RUNS["retpoline"]
del PROGRAMS, RUNS
Counts = Counter[tuple[int, ...]]


def read(path: Path) -> list[Counts]:
    """Runs, instructions and branches"""
    lines = iter(path.read_text().splitlines())
    lists = []
    for form in r"(\w+)-(\w+):(\d+)", r"(\w+):(\d+)", r"(\w+)->(\w+):(\d+)":
        counts: Counts = Counter()
        for _ in range(int(next(lines))):
            found = re.fullmatch(form, next(lines))
            assert found
            *offsets, count = found.groups()
            counts[tuple(int(offset, 16) for offset in offsets)] += int(count)
        lists.append(counts)
    assert not list(lines)
    return lists


class Autofdo(ConsumerCase):
    def offsets(self, program: Path) -> dict[str, tuple[int, int]]:
        """Each function's address and file offset"""
        found = re.findall(r"^(\w+) <(\w+)> \(File Offset: (\w+)\):",
                           self.tool("objdump", "-dF", program), re.M)
        return {name: (int(address, 16), int(offset, 16)) for address, name, offset in found}

    def test_known_counts(self) -> None:
        wanted = {(insn.address,): line.count
                  for insn, line in zip(self.disassemble(COUNTED), LINES) if line.count}
        for recording in STEPS, BRANCHES:
            runs, insns, branches = read(self.convert("autofdo", recording.trace))
            self.assertEqual(insns, wanted)
            self.assertEqual({(at,): sum(count for (first, last), count in runs.items()
                                         if first <= at <= last) for at, in insns}, wanted)
            self.assertEqual(branches.total(), 20 + 1 + 21 + 11 + 1 + 9 + 750 + 990)

    def test_calls_by_file_offset(self) -> None:
        for kind, program in WEIGHTS.items():
            _, insns, branches = read(self.convert("autofdo", WEIGHED[kind].trace))
            self.assertEqual(self.warnings, "")
            offsets = self.offsets(program.path)
            # The C library calls the last.
            for name, calls, entries in (("choose", 1000, 1000), ("rare", 100, 100),
                                         ("common", 900, 900), ("finish", 0, 7)):
                entry = offsets[name][1]
                self.assertEqual((sum(count for (_, to), count in branches.items() if to == entry),
                                  insns[entry, ]), (calls, entries), name)

    def test_segments_that_lie_differently(self) -> None:
        address, offset = self.offsets(BY_LLD.path)["main"]
        self.assertNotEqual(address, offset)
        self.assertEqual(read(self.convert("autofdo", LLD_RUN.trace))[1][offset, ], 1)
        self.assertIn("-O from-base", self.warnings)
        _, insns, _ = read(self.convert("autofdo", LLD_RUN.trace, "-O", "from-base"))
        self.assertEqual(insns[address, ], 1)
        self.assertNotIn("from-base", self.warnings)
