# SPDX-License-Identifier: GPL-2.0
"""gdb among threads that change at any instruction, as a real recording only sometimes has them."""

import random
import re

from gdb_case import DebuggerCase
from script import ANONYMOUS, CODE, R, W, Script

TIDS, LOOP, DATA = (7, 8, 9), 5, 0x10000
BREAKPOINTS = [CODE + 16], [CODE + 16, CODE + 32], [CODE + 16, CODE + 32, CODE + 48]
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
    """Each thread goes round one loop, of which neighbouring instructions have breakpoints."""

    def setUp(self) -> None:
        super().setUp()
        draw, trace, counts = random.Random(25), Script(), dict.fromkeys(TIDS, 0)
        self.steps = []
        for tid in [*TIDS, *draw.choices(TIDS, k=60), *TIDS]:
            trace.turn(tid)
            for _ in range(draw.randint(1, 3)):
                ip = CODE + 16 * (counts[tid] % LOOP)
                counts[tid] += 1
                self.steps.append((tid, ip, trace.step(ip=ip)))
        self.trace = self.files(*trace.streams())

    def listing(self, start: int, addresses: list[int], *commands: str) -> list[str]:
        listings = [f"python Listing('*{address}')" for address in addresses]
        return self.in_gdb(["--at", str(start), *self.trace],
                           [LISTING, *listings, *commands])[-len(commands):]

    def test_each_hit_comes_once_at_its_position(self) -> None:
        for addresses in BREAKPOINTS:
            forwards, backwards = self.listing(0, addresses, "continue", "reverse-continue")
            wanted = [step for step in self.steps if step[1] in addresses]
            self.assertEqual(hits(forwards), wanted)
            # A thread that is stepped from one breakpoint onto another is seen there at once.
            self.assertCountEqual(hits(backwards), wanted)
            if len(addresses) == 1:
                self.assertEqual(hits(backwards), wanted[::-1])

    def test_steps_are_not_led_astray_by_other_threads_hits(self) -> None:
        """One of those takes the position to before the stepping thread's birth."""
        tid = self.steps[-1][0]
        own = [position for thread, _, position in self.steps if thread == tid]
        wanted = own[-4::-3]
        for addresses in BREAKPOINTS:
            outputs = self.listing(own[-1], addresses,
                                   *["reverse-stepi 3", "monitor position"] * len(wanted))
            self.assertEqual([*map(int, outputs[1::2])], wanted)


class PassedOver(DebuggerCase):
    """Thread 7 is stepped back from one breakpoint to another at its start, across thread 8."""

    def dialogue(self, ending: str) -> None:
        trace = Script()
        trace.turn(8)
        trace.list_regions((DATA, DATA + 4096, R | W, ANONYMOUS))
        trace.step(ip=CODE + 80)
        trace.store(DATA, b"\1")
        trace.store(DATA, b"\2")
        trace.turn(7)
        trace.step(ip=CODE + 16)
        trace.turn(8)
        trace.step(ip=CODE + 64)
        trace.store(DATA, b"\3")
        trace.store(DATA, b"\4")
        trace.turn(7)
        trace.step(ip=CODE + 32)
        trace.step(ip=CODE + 48)
        self.expect(["--at", "8", *self.files(*trace.streams())], f"""
            break *{CODE + 16}
            break *{CODE + 64}
            break *{CODE + 32} if 0
            reverse-continue => Breakpoint 1
            monitor position => ^3$
            print/d *(char *){DATA} => = 2""" + ending)

    def test_a_hit_is_kept_while_nothing_moves(self) -> None:
        self.dialogue("""
            reverse-stepi => No more reverse
            reverse-continue => Breakpoint 2
            monitor position => ^4$""")

    def test_a_new_watchpoint_looks_only_backwards(self) -> None:
        self.dialogue(f"""
            delete
            watch *(char *){DATA}
            reverse-continue => Old value = 2.*New value = 1
            monitor position => ^2$""")
