# SPDX-License-Identifier: GPL-2.0
"""The model of lines that pass between threads, on traces made to measure."""

import json
import random
from collections import Counter
from typing import Any

import encoder as e
from case import Case
from script import Script

DATA, LINE = 0x10000, 64
THREADS = 7, 8, 9
LOCK_ADD = b"\xf0\x48\x01\x07"


class Coherence(Case):
    def setUp(self) -> None:
        super().setUp()
        self.trace = Script(e.ACCESSES)
        for tid in THREADS:
            self.trace.turn(tid, cpu=tid)

    def stretch(self, tid: int, offset: int, stores: int = 0, loads: int = 0, size: int = 8,
                ends: bool = True, **options: Any) -> None:
        """Unless it ends, it overlaps those that follow, up to its thread's next."""
        self.trace.turn(tid, cpu=tid)
        for is_store in [False] * loads + [True] * stores:
            self.trace.step((DATA + offset, size, is_store, b""), **options)
        if ends:
            self.trace.turn(tid, cpu=tid)
            self.trace.step()

    def lines(self) -> dict[int, tuple[int, int, str]]:
        rows = json.loads(self.itrace("report", "--sharing", "--json",
                                      *self.files(*self.trace.streams())).stdout)
        transfers = [row["transfers"] for row in rows]
        self.assertEqual(transfers, sorted(transfers, reverse=True))
        return {int(row["address"], 16) - DATA: (row["transfers"], row["unordered"], row["kind"])
                for row in rows}

    def test_ordered_accesses_are_counted_exactly(self) -> None:
        chance = random.Random(1)
        wanted: Counter[int] = Counter()
        valid: dict[int, set[int]] = {}     # of the lines that have been stored to
        for _ in range(600):
            tid, offset = chance.choice(THREADS), chance.randrange(3 * LINE)
            stores = chance.randrange(3) == 0
            self.stretch(tid, offset, stores, not stores)
            for line in {offset // LINE * LINE, (offset + 7) // LINE * LINE}:
                wanted[line] += tid not in valid.get(line, {tid})
                if stores:
                    valid[line] = set()
                valid.get(line, set()).add(tid)
        self.assertEqual({line: found[:2] for line, found in self.lines().items()},
                         {line: (count, 0) for line, count in wanted.items() if count >= 10})

    def test_overlapping_stretches_alternate(self) -> None:
        self.stretch(7, 0, stores=50, ends=False)
        self.stretch(8, 8, stores=50)
        self.stretch(7, LINE, stores=30, ends=False)
        self.stretch(8, LINE, loads=90)
        self.assertEqual(self.lines(), {0: (100, 99, "false"), LINE: (30, 29, "true")})

    def test_atomics_do_not(self) -> None:
        for turn in range(20):
            self.stretch(7 + turn % 2, 0, stores=1, loads=1, ends=False, code=LOCK_ADD)
        self.assertEqual(self.lines(), {0: (19, 0, "true")})

    def test_what_is_only_read_or_handed_over_is_left_out(self) -> None:
        self.stretch(7, 0, stores=1)
        self.stretch(7, LINE, stores=200)
        self.stretch(8, LINE, loads=99)
        for tid in THREADS * 5:
            self.stretch(tid, 0, loads=50, ends=False)
        self.assertEqual(self.lines(), {})
        self.stretch(8, LINE, loads=1)
        self.assertEqual(self.lines(), {LINE: (1, 0, "true")})

    def test_a_setting_beside_a_counter_is_false_sharing(self) -> None:
        self.stretch(7, 0, stores=1, size=LINE)
        for _ in range(20):
            self.stretch(7, 0, stores=1)
            self.stretch(8, 8, loads=1)
        self.assertEqual(self.lines(), {0: (20, 0, "false")})

    def test_processes_share_nothing(self) -> None:
        for turn in range(40):
            self.trace.turn(20 + turn % 4, pid=20 + turn % 2, cpu=0)
            self.trace.step((DATA + turn % 4 // 2 * LINE, 8, True, b""))
        self.assertEqual(self.lines(), {})

    def test_a_long_range_takes_no_time(self) -> None:
        for turn in range(12):
            self.stretch(7 + turn % 2, 0, stores=1, size=1 << 40)
        self.assertEqual(set(self.lines()), {0, (1 << 40) - LINE})
