# SPDX-License-Identifier: GPL-2.0
"""Memory that two threads touch at once, in an order that may not be the trace's."""

from collections.abc import Callable

import script as s
from case import Case
from library import History

PLACE, NOP = 0x10040, b"\x90"
Deeds = Callable[[s.Script], object]


def stores(*values: bytes) -> Deeds:
    return lambda trace: [trace.store(PLACE, value) for value in values]


def loads(value: bytes) -> Deeds:
    return lambda trace: trace.load(PLACE, value)


def then(*all_deeds: Deeds) -> Deeds:
    return lambda trace: [deeds(trace) for deeds in all_deeds]


def pause(trace: s.Script) -> None:
    for _ in range(3):
        trace.step(code=NOP)


def new_stretch(trace: s.Script) -> None:
    trace.stretch()
    pause(trace)


class Race(Case):
    def memory(self, first: Deeds, second: Deeds, at: int = -1, lead: int = 0,
               afterwards: Deeds = pause) -> list[int | None]:
        """The first thread's stretch ends 10 after the second's begins, less @lead."""
        trace = s.Script()
        trace.turn()
        trace.list_regions((0x10000, 0x11000, s.R | s.W, s.ANONYMOUS))
        then(pause, first)(trace)
        trace.turn(8, cpu=1, parent=7)
        then(pause, second, pause)(trace)
        position = trace.position + at if at < 0 else at
        trace.cpu = trace.cpus[0]
        trace.stretch(lead)
        pause(trace)
        trace.turn(8, cpu=1)
        afterwards(trace)
        trace.end()
        trace.turn()
        trace.end()
        answers: list[list[int | None]] = []
        for segment in 0, 1, 2, 5:
            with History(self.files(*trace.streams()), segment) as history:
                answers.append(history.memory(7, position, PLACE, 2))
        self.assertEqual(answers, answers[:1] * len(answers))
        return answers[0]

    def test_only_bytes_that_both_stores_agree_on_are_known(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7"), stores(b"\2\7")), [None, 7])

    def test_a_stamp_between_them_orders_them(self) -> None:
        self.assertEqual(self.memory(then(stores(b"\1\7"), new_stretch), stores(b"\2\7")), [2, 7])

    def test_so_does_an_atomic_instruction_whose_stamp_comes_late(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7"), stores(b"\2\7"), lead=10), [2, 7])
        self.assertEqual(self.memory(stores(b"\1\7"), stores(b"\2\7"), lead=9), [None, 7])

    def test_a_later_load_tells_which_won(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7"), stores(b"\2\7"), afterwards=loads(b"\1\7")),
                         [1, 7])

    def test_a_value_is_there_just_after_its_store(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7"), stores(b"\2\7"), at=-3), [2, 7])

    def test_a_load_may_have_come_before_the_store(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7"), loads(b"\0\7")), [None, 7])

    def test_only_a_threads_last_store_counts(self) -> None:
        self.assertEqual(self.memory(stores(b"\1\7", b"\2\7"), loads(b"\2\7")), [2, 7])

    def test_a_load_of_a_racing_store_tells_nothing_of_before(self) -> None:
        self.assertEqual(self.memory(loads(b"\2\7"), stores(b"\2\7"), at=1), [None, None])

    def test_a_load_of_something_else_does(self) -> None:
        self.assertEqual(self.memory(loads(b"\1\7"), stores(b"\2\7"), at=1), [1, 7])

    def test_so_does_a_load_that_is_ordered(self) -> None:
        self.assertEqual(self.memory(loads(b"\2\7"), stores(b"\2\7"), at=1, lead=10), [2, 7])
