# SPDX-License-Identifier: GPL-2.0
"""itrace diff --windows, where a trace has all of a window and where it has not."""

import json

import encoder as e
from case import Case
from script import Script

SAME, DIFFERENT, UNSETTLED = 0, 1, 2
CLOSES, OPENS, RESUMES, REPEATED = range(4)
GAP = e.event(e.LOST, 1) + e.event(e.RESUME, 0x1000)


class Windows(Case):
    def setUp(self) -> None:
        super().setUp()
        self.trace = Script()
        self.trace.turn()

    def window(self, number: int, *ips: int, begin: int = OPENS, end: bytes | None = None) -> None:
        self.trace.write(e.event(e.WINDOW, begin, number))
        for ip in ips:
            self.trace.step(ip=ip)
        self.trace.write(e.event(e.WINDOW, CLOSES, number) if end is None else end)

    def diff(self, status: int, windows: str, *options: str, says: str = "") -> str:
        done = self.itrace("diff", "--windows", windows, *options, "-", status=status,
                           input=b"".join(self.trace.streams()))
        self.assertIn(says, self.warnings)
        return done.stdout.decode()

    def both(self, status: int, windows: str, says: str = "") -> None:
        self.diff(status, windows, says=says)
        self.diff(status, windows, "--counts", says=says)

    def test_in_one_thread_and_in_two(self) -> None:
        self.window(1, 1, 2, 3)
        self.window(2, 1, 2)
        self.trace.write(e.event(e.STOP))
        self.trace.turn(8, cpu=1)
        self.window(3, 1, 2, 3, end=e.event(e.EXIT, 0))
        self.both(SAME, "1,3")
        self.both(SAME, " 2, 2")
        self.both(DIFFERENT, "2 1")
        self.assertRegex(self.diff(DIFFERENT, "3,2"), "(?s)after 2 instructions.*A is window 3 of "
                         "-, thread 7/8.*B is window 2 of -, thread 7/7.*B ran no more.*position 6")
        [row] = json.loads(self.diff(DIFFERENT, "2,3", "--counts", "--json", "--by=object"))
        self.assertEqual((row["a"], row["b"]), (2, 3))

    def test_coroutine_that_moves(self) -> None:
        self.window(1, 1, 2, 3)
        self.window(2, 1)
        self.window(3, 1, 2)
        self.trace.turn(8, cpu=1)
        self.window(2, 2, 3, begin=RESUMES)
        self.window(3, 4, 5, begin=RESUMES)
        self.both(SAME, "1,2")
        self.both(DIFFERENT, "2,3")

    def test_only_its_own_gaps_count(self) -> None:
        self.window(1, 1, 2)
        self.window(2, 1, 2, end=GAP + e.event(e.WINDOW, CLOSES, 2))
        self.window(3, 1, 2)
        self.window(4, 1, 3)
        self.both(SAME, "1,3")
        self.both(UNSETTLED, "1,2", says="gaps")
        self.diff(DIFFERENT, "2,4")

    def test_ends_that_are_missing(self) -> None:
        self.window(1, 1, 2, begin=REPEATED)
        self.window(2, 1, 2, begin=RESUMES)
        self.window(3, 1, 2)
        self.window(4, 1, 2, end=e.event(e.STOP))
        self.trace.turn(8)
        self.window(5, 1, end=b"")
        for number in 1, 2:
            self.both(UNSETTLED, f"3,{number}", says=f"the start of window {number} of -")
        for number in 4, 5:
            self.both(UNSETTLED, f"3,{number}", says=f"window {number} of -")
        self.both(UNSETTLED, "3,6", says="has no window 6")

    def test_far_into_a_trace(self) -> None:
        for number in range(1, 41):
            self.trace.turn(7 + number % 3, new_span=True)
            self.window(number, *range(1, 5 + (number == 38)))
            self.trace.write(e.typed(999, bytes(60000)))
        self.both(SAME, "39,20")
        self.assertRegex(self.diff(DIFFERENT, "38,40"), "(?s)thread 7/9.*thread 7/8.*position 151")

    def test_two_traces_and_mistakes(self) -> None:
        self.window(1, 1)
        first = b"".join(self.trace.streams())
        self.window(2, 1)
        paths = self.files(first, b"".join(self.trace.streams()))
        self.itrace("diff", "--windows=1,2", *paths)
        self.refused("cpu0 has no window 2", "diff", "--windows=2,1", *paths, status=2)
        for options in "--windows=1", "--windows=1,2,3", "--windows=0,1", "--window=1":
            self.refused("--windows", "diff", options, paths[1], status=2)
