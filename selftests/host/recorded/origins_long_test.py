# SPDX-License-Identifier: GPL-2.0
"""A value is traced to its store even where the trace has two threads in another order."""

import json

from recording import Program, record
from subjects import Asking

RACE = record("racers", Program("racers", "gcc -O2 -g -static racers.c"))


class Races(Asking):
    def test_value_tells_which_store_a_load_saw(self) -> None:
        def lines(*arguments: str) -> list[dict[str, str]]:
            text = self.text("dump", "--json", *arguments, RACE.trace)
            return [json.loads(line) for line in text.splitlines()]

        for arrival in lines("--last=60", "--sym", "arrive")[::6]:
            steps = lines("--at", str(arrival["pos"]), "--origin", "%rdi")
            stores = [step for step in steps if step["kind"] == "store"]
            self.assertEqual([store["function"] for store in stores], ["store"])
            [insn] = lines("--at", str(stores[0]["pos"]))
            self.assertIn(f"'value': '{steps[0]['value']}'", str(insn["mem"]))
