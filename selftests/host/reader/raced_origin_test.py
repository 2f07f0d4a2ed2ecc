# SPDX-License-Identifier: GPL-2.0
"""The history of a value that a load took from a store which the trace puts after it."""

import json

import encoder as e
import script as s
from case import Case

DATA, LOAD = 0x10000, b"\x48\x8b\x07"


class FirstStore(Case):
    def stores_behind(self, number: int) -> list[int]:
        """Nothing has written the zeros before the load. Returns the history's stores."""
        trace, value = s.Script(), number.to_bytes(8, "little")
        trace.turn()
        trace.write(e.typed(e.EXEC, e.number(0) + e.string(b"/racers")))
        trace.list_regions((DATA, DATA + 4096, s.R | s.W | s.PRISTINE, s.ANONYMOUS))
        trace.step(code=b"\x90", ip=s.CODE + 15)
        trace.step((DATA, 8, False, value), code=LOAD, ip=s.CODE + 16)
        trace.step(code=b"\x90", ip=s.CODE + 19)
        trace.turn(8, cpu=1, parent=7)
        trace.store(DATA, value)
        for tid, cpu in (7, 0), (8, 1):
            trace.turn(tid, cpu=cpu)
            trace.end()
        text = self.itrace("dump", "--json", "--at", "2", "--origin", "%rax",
                           *self.files(*trace.streams())).stdout
        return [step["pos"] for step in map(json.loads, text.splitlines())
                if step["kind"] == "store"]

    def test_a_new_value_is_the_other_threads(self) -> None:
        self.assertEqual(self.stores_behind(5), [3])

    def test_the_first_value_is_still_the_programs_own(self) -> None:
        self.assertEqual(self.stores_behind(0), [])
