# SPDX-License-Identifier: GPL-2.0
"""itrace dump --last, where threads on two CPUs store to one address."""

import encoder as e
from case import Case


def storer(tid: int, start: int, end: int) -> bytes:
    """On a CPU of its own, it stores its id as 8 bytes at 0x40."""
    records = (e.block(0, 0x1000, [e.Insn(b"\x48\x89\x07", ((8, True),))]) + e.run(0) +
               e.signed(0x40) + e.signed(tid) + e.typed(e.EXIT, e.number(end - start, 0)))
    return bytes(e.Chunk(records, cpu=tid, tid=tid, thread=tid, time=start))


class Last(Case):
    def test_order_that_is_in_doubt(self) -> None:
        for first_ends, in_doubt in (15, False), (25, True):
            paths = self.files(storer(1, 10, first_ends), storer(2, 20, 30))
            self.assertIn(b"w8 0x40=0x2\n", self.itrace("dump", "--who-wrote=0x47", *paths).stdout)
            self.assertEqual("thread 7/1 has a match" in self.warnings, in_doubt)

    def test_edges(self) -> None:
        paths = self.files(storer(1, 10, 20))
        for address in "0x48", "0x3f", "0x30+16", "30-40":
            self.refused("no such access", "dump", "--address", address, *paths)
        for address in "40", "0x30+17", "0X30-0X41", "0x10, 0x44":
            self.assertIn(b"w8", self.itrace("dump", "--address", address, *paths).stdout)
