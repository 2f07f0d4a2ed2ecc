# SPDX-License-Identifier: GPL-2.0
"""Each call has the cycles that the reports give its function."""

import json

from importing import ImportCase
from intel_pt import Core
from traced import nest


class Calls(ImportCase):
    def test_cycles(self) -> None:
        subject, core = nest(), Core()
        self.load(subject.per_thread(core))
        inclusive = {row["sym"]: row["inclusive_cycles"]
                     for row in self.json_of("report", "--inclusive")}
        calls = [json.loads(line) for line in self.itrace("calls", "--json").stdout.splitlines()]
        self.assertIn(f"in {len(core.counts)} counts", self.warnings)
        self.assertEqual({name: sum(call["cycles"] for call in calls if call["function"] == name)
                          for name in ("_start", "outer", "inner")}, inclusive)
        cycles = sum(insn.cycles for insn in subject.insns)
        self.assertRegex(self.itrace("calls").stdout.decode(),
                         rf"instructions +cycles +ipc +call\n.* {len(subject.insns)} +{cycles} +"
                         rf"{len(subject.insns) / cycles:.2f}  _start")
