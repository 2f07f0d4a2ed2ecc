# SPDX-License-Identifier: GPL-2.0
"""A register's history goes through the frame of a signal."""

import json
from typing import Any

from recording import Program, record
from subjects import Asking, line_of

TRAVELS = Program("travels", "gcc -O2 -g -static travels.c")
GENERAL, VECTOR, CHANGED = RUNS = [record(f"travels-{way}", TRAVELS, f"interrupt {way}")
                                   for way in range(3)]


class Signals(Asking):
    def test_through_a_signal(self) -> None:
        for recording, comment, kinds in ((GENERAL, "made", ["signal-restore", "signal-save"]),
                                          (VECTOR, "made", []),
                                          (CHANGED, "interferes", ["signal-restore"])):
            def lines(*arguments: str) -> list[Any]:
                text = self.text("dump", "--json", *arguments, recording.trace)
                return [json.loads(line) for line in text.splitlines()]

            [arrival] = lines("--last", "--sym", "arrive")
            steps = lines("--at", str(arrival["pos"]), "--origin", "value")
            self.assertEqual("{file}:{line}".format(**steps[-1]), line_of("travels.c", comment))
            self.assertEqual([step["kind"] for step in steps if "signal" in step["kind"]], kinds)
