# SPDX-License-Identifier: GPL-2.0
"""Traces that are more than a format can hold at once."""

from consumer import SQUEEZE, TEXT, ConsumerCase
from coverage_test import WANDER
from mca_test import paths_in
from recording import record

WANDERED = record("wander-far", WANDER, "far", "--mode branch")
ACCESSES = record("squeeze-steps", SQUEEZE, f"< {TEXT}", "--no-values")


class Bounds(ConsumerCase):
    def test_late_loop_among_too_many_paths(self) -> None:
        name, trips, _ = paths_in(self.convert("mca", WANDERED.trace))[0]
        self.assertIn("too many paths", self.warnings)
        self.assertEqual((name, trips), ("spin", 2 * 49 + 69_999))

    def test_perf_loses_no_access(self) -> None:
        data = self.convert("perf", ACCESSES.trace, "-O", "mem")
        periods = self.tool("perf", "script", "-i", data, "-F", "period").split()
        self.assertGreater(len(periods), 1 << 17)
        info = self.info(ACCESSES.trace.read_bytes())
        self.assertEqual(sum(map(int, periods)), info["loads"] + info["stores"])
