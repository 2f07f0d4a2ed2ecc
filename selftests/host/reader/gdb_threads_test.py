# SPDX-License-Identifier: GPL-2.0
"""gdb among threads that change at any instruction, as a real recording only sometimes has them."""

import random
import re

from gdb_case import DebuggerCase
from script import CODE, Script

TIDS, LOOP = (7, 8, 9), 5
# gdb steps each thread past the breakpoint by itself, as for a false condition.
LISTING = """python
class Listing(gdb.Breakpoint):
    def stop(self):
        print("hit", gdb.selected_thread().ptid[1], gdb.selected_frame().pc(),
              gdb.execute("monitor position", to_string=True))
"""


def hits(text: str) -> list[tuple[int, ...]]:
    return [tuple(map(int, hit)) for hit in re.findall(r"hit (\d+) (\d+) (\d+)", text)]


class Interleaved(DebuggerCase):
    def test_each_hit_comes_once_at_its_position(self) -> None:
        """Each thread goes round one loop, of which neighbouring instructions have breakpoints."""
        draw, trace, run = random.Random(1), Script(), []
        counts = dict.fromkeys(TIDS, 0)
        for tid in [*TIDS, *draw.choices(TIDS, k=60), *TIDS]:
            trace.turn(tid)
            for _ in range(draw.randint(1, 3)):
                ip = CODE + 16 * (counts[tid] % LOOP)
                counts[tid] += 1
                run.append((tid, ip, trace.step(ip=ip)))
        files = self.files(*trace.streams())
        for addresses in [CODE + 16], [CODE + 16, CODE + 32], [CODE + 16, CODE + 32, CODE + 48]:
            listings = [f"python Listing('*{address}')" for address in addresses]
            *_, forwards, backwards = self.in_gdb(
                ["--at", "0", *files], [LISTING, *listings, "continue", "reverse-continue"])
            wanted = [step for step in run if step[1] in addresses]
            self.assertEqual(hits(forwards), wanted)
            # A thread that is stepped from one breakpoint onto another is seen there at once.
            self.assertCountEqual(hits(backwards), wanted)
            if len(addresses) == 1:
                self.assertEqual(hits(backwards), wanted[::-1])
