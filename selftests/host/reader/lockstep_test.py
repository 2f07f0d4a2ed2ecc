# SPDX-License-Identifier: GPL-2.0
"""itrace diff on threads that the two traces interleave in opposite ways."""

import encoder as e
from case import Case

LONG = e.block(0, 0x1000, [e.Insn()] * 32) + 30000 * e.run(0)


def trace(order: list[int], first_tid: int, stray: int = -1, gap: bool = False) -> bytes:
    """A parent makes three children, which run in this order. One may stray at its end."""
    forks = b"".join(e.event(e.FORK, first_tid, first_tid + 3 - child) for child in range(3))
    chunks = [e.Chunk(e.event(e.START, 0, 0) + forks + e.event(e.EXIT, 0), pid=first_tid,
                      tid=first_tid)]
    for time, child in enumerate(order, 2):
        records = (e.event(e.START, first_tid, first_tid) + LONG +
                   (e.event(e.LOST, 1) if gap else b"") +
                   e.visits([0x2000 + child, 0x3000 + (child == stray)], first_id=1))
        chunks.append(e.Chunk(records + e.event(e.EXIT, 0), pid=first_tid, thread=2 + child,
                              tid=first_tid + 3 - child, time=time, span=time - 1))
    return b"".join(map(bytes, chunks))


class Lockstep(Case):
    def diff(self, other: bytes, status: int) -> str:
        return self.itrace("diff", *self.files(trace([0, 1, 2], 10), other),
                           status=status).stdout.decode()

    def test_same(self) -> None:
        self.diff(trace([2, 1, 0], 50), 0)
        self.assertIn(f"{3 * 960002} instructions in 3 threads", self.warnings)

    def test_each_thread_is_compared_to_its_end(self) -> None:
        for stray in range(3):
            self.assertRegex(self.diff(trace([2, 1, 0], 50, stray), 1),
                             rf"after 960001 instructions.\n.*10/{13 - stray} \n.*50/{53 - stray} ")

    def test_missing_thread(self) -> None:
        self.assertIn("has no such thread", self.diff(trace([1, 0], 50), 1))

    def test_gap_is_trouble(self) -> None:
        self.diff(trace([2, 1, 0], 50, stray=1, gap=True), 2)
        self.assertIn("has gaps", self.warnings)


CALL, RETURN = e.Insn(b"\xe8\0\0\0\0", ((8, True),), 4), e.Insn(b"\xc3", ((8, False),), 6)
LOAD, REALIGN = e.Insn(b"\x8a\x07", ((1, False),)), e.Insn(b"\x48\x83\xe4\xc0")
EXEC = e.typed(e.EXEC, e.number(0) + e.string(b"/p"))


def each_once(steps: list[tuple[e.Insn, int]], first_id: int = 0, code: int = 0x1000) -> bytes:
    """From each instruction and the address that it touches, or 0"""
    return b"".join(e.block(i, code + 16 * i, [insn]) + e.run(i) +
                    (e.signed(address) + e.signed(0) if address else b"")
                    for i, (insn, address) in enumerate(steps, first_id))


def walk(steps: list[tuple[e.Insn, int]], before: bytes = b"") -> bytes:
    return e.whole_thread(before + each_once(steps))


def stack_walk(top: int, index: int, realigns: bool) -> bytes:
    """Calls a function that looks into a table in its frame, and then one in its caller's."""
    table = (top - 512) & (-64 if realigns else -1)
    return walk([(CALL, top), (REALIGN if realigns else e.Insn(), 0), (LOAD, table),
                 (LOAD, table + index % 256), (RETURN, top), (LOAD, top + 8 + index // 256)])


class Stacks(Case):
    def test_every_alignment(self) -> None:
        top = 0x7ffc00001008
        for shift in 0x5400, 0x5410, 0x5420, 0x5430:
            for realigns in False, True:
                first = stack_walk(top, 64 + 64 * 256, realigns)
                self.itrace("diff", "--data", *self.files(
                    first, stack_walk(top + shift, 64 + 64 * 256, realigns)))
                for change in 256 * 16, 256 * -16, 256 * 48, 1, 64, 16, -48:
                    other = stack_walk(top + shift, 64 + 64 * 256 + change, realigns)
                    self.itrace("diff", "--data", *self.files(first, other), status=1)

    def test_frame_and_argument_before_the_first_call(self) -> None:
        def run(top: int, argument: int, order: int) -> bytes:
            return walk([(LOAD, top + 40), (LOAD, argument)][::order] + [(CALL, top)], EXEC)

        top, argument = 0x7ffc00001798, 0x7ffc00001d3b
        for order in 1, -1:
            for shift in 0x5000, 0x5010:
                for pages in 5, 6:
                    for change in 0, 1:
                        other = run(top + shift, argument + 4096 * pages + change, order)
                        self.itrace("diff", "--data",
                                    *self.files(run(top, argument, order), other), status=change)
