# SPDX-License-Identifier: GPL-2.0
"""The recordings that other tests build on hold what the program's comments say."""

import json

from case import Case
from counted import BRANCHES, BY_FUNCTION, STEPS


class Counted(Case):
    def test_counts(self) -> None:
        for recording in (STEPS, BRANCHES):
            rows = json.loads(self.itrace("report", "--json", recording.trace).stdout)
            self.assertEqual({row["sym"]: row["instructions"] for row in rows}, BY_FUNCTION)
