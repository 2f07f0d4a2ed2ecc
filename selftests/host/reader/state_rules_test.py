# SPDX-License-Identifier: GPL-2.0
"""The history's rules, one at a time, where random traces do not reach."""

import errno
from collections.abc import Callable
from typing import Any

import encoder as e
import library as lib
import script as s
from case import Case, output_of
from library import History

DATA, RW = 0x10000, s.R | s.W
SEEN, UNKNOWN = [*b"a"], [None]


class Scripted(Case):
    def setUp(self) -> None:
        super().setUp()
        self.begin()

    def begin(self, flags: int = e.ACCESSES | e.VALUES) -> None:
        self.trace = s.Script(flags)
        self.trace.turn()
        self.trace.list_regions((DATA, DATA + 0x2000, RW, s.ANONYMOUS))

    def history(self) -> Any:
        for tid in list(self.trace.sequences):
            self.trace.turn(tid)
            self.trace.end()
        return self.enterContext(History(self.files(*self.trace.streams()), 2))


class Memory(Scripted):
    def survives(self, *records: bytes) -> bool:
        self.trace.store(DATA, b"a")
        self.trace.write(*records)
        position = self.trace.step()
        answer = self.history().memory(7, position, DATA, 1)
        self.assertIn(answer, (SEEN, UNKNOWN))
        self.begin()
        return bool(answer == SEEN)

    def test_what_makes_it_unknown(self) -> None:
        for records in ([e.event(e.SKIPPED, 3)], [e.event(e.LOST, 3)],
                        [e.event(e.WINDOW, 0, 1), e.event(e.WINDOW, 1, 2)],
                        [e.memory(e.VOLATILE, DATA, 1)], [e.memory(e.VOLATILE, 0, 0)],
                        [e.memory(99, DATA, 1)]):
            self.assertFalse(self.survives(*records), records)
        self.assertTrue(self.survives(e.memory(e.VOLATILE, DATA + 1, 8),
                                      e.region(s.FIRST, RW | s.LAST, DATA, 0x2000)))

    def test_unlisted_accesses(self) -> None:
        for code, before, answer in ((s.XSAVE, b"", UNKNOWN), (b"\x0f\xae\x2f", b"", SEEN),
                                     (s.XSAVE, e.memory(e.PERHAPS, DATA + 64, 832), SEEN)):
            self.begin()
            self.trace.store(DATA, b"a")
            self.trace.write(before)
            self.assertEqual(self.history_after_step(code).memory(7, 2, DATA, 1), answer)

    def history_after_step(self, code: bytes) -> Any:
        self.trace.step(code=code, flags=2)
        return self.history()

    def test_the_end_is_just_after_the_last_instruction(self) -> None:
        self.trace.store(DATA, b"a")
        self.trace.write(e.event(e.WINDOW, 0, 1))
        self.assertEqual(self.history().memory(7, 1, DATA, 1), SEEN)

    def test_sealed_memory_outlasts_a_gap(self) -> None:
        self.trace.store(DATA, b"a")
        self.trace.store(DATA + 0x1000, b"a")
        self.trace.call(s.MPROTECT, DATA, 0x1000, s.R)
        self.trace.step()
        self.trace.write(e.event(e.SKIPPED, 3))
        position = self.trace.step()
        history = self.history()
        self.assertEqual(history.mappings(7, position),
                         [(DATA, DATA + 0x1000, s.R), (DATA + 0x1000, DATA + 0x2000, RW)])
        self.assertEqual([history.memory(7, position, at, 1) for at in (DATA, DATA + 0x1000)],
                         [SEEN, UNKNOWN])

    def test_heap_and_wiped_memory(self) -> None:
        self.trace.call(s.BRK, 0, result=0x20010)
        self.trace.call(s.BRK, 0x23000, result=0x23000)
        self.trace.store(0x21fff, b"aa")
        self.trace.call(s.MADVISE, 0x22000, 0x1000, 18)
        self.trace.write(e.event(e.FORK, 8, 8))
        self.trace.step()
        self.trace.turn(8, 8)
        self.trace.step()
        self.trace.end()
        del self.trace.sequences[8]
        history = self.history()
        self.assertEqual(history.memory(7, 2, 0x21ffe, 4), [*b"\0aa\0"])
        self.assertEqual(history.memory(8, 2, 0x21ffe, 4), [*b"\0a\0\0"])

    def test_a_copy_that_reads_what_it_wrote(self) -> None:
        self.trace.store(DATA, b"ab")
        self.trace.registers()
        self.trace.step((DATA, 100, False, b""), (DATA + 1, 100, True, b""), code=s.MOVSB)
        self.assertEqual(self.history().memory(7, 2, DATA, 3), [*b"a", None, None])

    def test_code_of_a_file_that_is_gone(self) -> None:
        self.trace.list_regions((s.CODE, s.CODE + 0x1000, s.R | s.X | s.PRISTINE,
                                 e.identity(b"/gone", b"id", 0x1000)))
        self.trace.step(ip=s.CODE + 3, code=b"\x90")
        self.trace.step()
        history = self.history()
        self.assertEqual(history.memory(7, 0, s.CODE, 5), [*s.MOVE, 0x90, None])
        self.assertEqual(history.loads(), [(b"/gone", 7, 0, 3)])

    def test_a_file_that_has_changed(self) -> None:
        path = self.folder / "data"
        path.write_bytes(b"a")
        for age, answer in (0, [*b"a\0"]), (1, [None, None]):
            self.begin()
            self.trace.write(e.region(s.MAPPED, s.R | s.PRISTINE, 0x20000, 0x2000, 0,
                                      e.identity(bytes(path), b"", 1,
                                                 path.stat().st_mtime_ns - age)))
            history = self.history()
            self.assertEqual(history.memory(7, 0, 0x20000, 2), answer)
            self.assertEqual(history.memory(7, 0, 0x21000, 1), UNKNOWN)

    def test_a_list_that_lacks_the_build_id(self) -> None:
        """The file has been built again, so only the build id of its MAP finds it."""
        path = self.folder / "program"
        (self.folder / "program.c").write_text("int variable = 1; int main(void) {}")
        output_of("gcc", "-Wl,--build-id=0x12345678", "-o", path, self.folder / "program.c")
        listed, mapped = (e.identity(bytes(path), build_id, path.stat().st_size, 1)
                          for build_id in (b"", bytes.fromhex("12345678")))
        self.trace.list_regions((DATA, DATA + 0x1000, s.R | s.PRISTINE, listed),
                                (DATA + 0x1000, DATA + 0x2000, s.R | s.X | s.PRISTINE, listed))
        self.trace.step()
        self.trace.write(e.mapping(1, DATA + 0x1000, 0x1000, 0, mapped))
        self.assertEqual(self.history().memory(7, 0, DATA, 4), [*b"\x7fELF"])
        self.refused("no such store", "dump", "--who-wrote=variable",
                     *self.files(*self.trace.streams()))

    def test_the_end_as_a_core_file_has_it(self) -> None:
        self.trace.step()
        self.trace.store(DATA + 1, b"a")
        history = self.history()
        history.end_with(7, 9)
        self.assertEqual(history.memory(7, 0, DATA, 2), [9, None])
        self.assertEqual(history.memory(7, 2, DATA, 2), [9, *b"a"])

    def test_a_crash_keeps_its_memory_though_another_process_ran_last(self) -> None:
        written = e.memory(e.BY_KERNEL, DATA, 1, b"b")
        for after_stop, pid, wanted in (b"", 20, SEEN), (b"", 7, UNKNOWN), (written, 20, UNKNOWN):
            self.begin()
            self.trace.store(DATA, b"a")
            self.trace.turn(8)
            self.trace.write(e.event(e.STOP))
            self.trace.turn(7)
            self.trace.write(after_stop)
            self.trace.turn(pid, pid=pid)
            position = self.trace.step()
            self.trace.step()
            history = self.history()
            self.assertEqual(history.memory(7, position, DATA, 1), wanted)
            self.assertEqual(history.memory(7, position + 1, DATA, 1), UNKNOWN)

    def test_a_core_file_serves_though_another_process_ran_last(self) -> None:
        for runs_on, wanted in (False, [9]), (True, UNKNOWN):
            self.begin()
            self.trace.step()
            self.trace.turn(8)
            self.trace.write(e.event(e.STOP))
            self.trace.turn(7)
            if runs_on:
                self.trace.step()
            self.trace.write(e.event(e.STOP))
            self.trace.turn(20, pid=20)
            self.trace.step()
            history = self.history()
            history.end_with(7, 9)
            self.assertEqual(history.memory(7, 0, DATA, 1), wanted)

    def test_more_contents_than_are_held_at_once(self) -> None:
        for number in range(4500):
            if not number % 15:
                self.trace.turn()
            self.trace.write(e.memory(e.BY_KERNEL, DATA + 4096 * number, 4096, b"a" * 4096))
        self.assertEqual(self.history().memory(7, 0, DATA + 4096 * 4499 - 1, 2), SEEN * 2)

    def test_a_ring_begins_with_its_last_cpu(self) -> None:
        self.begin(e.ACCESSES | e.VALUES | e.OVERWRITE)
        self.trace.store(DATA, b"a")
        self.trace.step()
        self.trace.turn(8, cpu=1)
        self.trace.cpu.chunks[0].span = 5
        self.trace.store(DATA + 1, b"a")
        history = self.history()
        self.assertEqual(history.memory(7, 1, DATA, 1), UNKNOWN)
        self.assertEqual(history.memory(7, 3, DATA, 2), UNKNOWN + SEEN)

    def test_a_thread_that_is_outside_the_windows(self) -> None:
        self.trace.turn(8, cpu=1)
        self.trace.turn()
        self.trace.store(DATA, b"aa")
        self.trace.step()
        self.trace.load(DATA, b"a")
        self.trace.turn(8, cpu=1)
        self.trace.write(e.event(e.WINDOW, 1, 1))
        self.trace.step()
        self.assertEqual(self.history().memory(7, 1, DATA, 2), SEEN + UNKNOWN)

    def test_a_thread_that_starts_when_the_others_have_ended(self) -> None:
        self.trace.store(DATA, b"a")
        self.trace.step()
        self.trace.step()
        self.trace.end()
        del self.trace.sequences[7]
        self.trace.turn(8, parent=7)
        position = self.trace.step()
        self.assertEqual(self.history().memory(7, position, DATA, 1), SEEN)

    def test_refusals(self) -> None:
        self.trace.step()
        history = self.history()
        self.begin(0)
        self.trace.step()
        refusals: list[tuple[int, Callable[[], object]]] = [
            (errno.ESRCH, lambda: history.memory(8, 0, DATA, 1)),
            (errno.ERANGE, lambda: history.threads(2)),
            (errno.ENODATA, lambda: self.history().memory(7, 0, DATA, 1)),
            (errno.ENODATA, lambda: History(self.files(e.whole_thread(b""))))]
        for number, question in refusals:
            with self.assertRaises(OSError) as caught:
                question()
            self.assertEqual(caught.exception.errno, number)


class Doubts(Scripted):
    def doubts(self) -> Any:
        doubts = self.history().doubts(DATA, self.trace.position)
        self.begin()
        return doubts

    def test_none(self) -> None:
        self.trace.write(e.event(e.SKIPPED, 3))
        self.trace.call(s.IOCTL, writes=e.memory(e.PERHAPS, 0, 0))
        self.trace.store(DATA, b"aa")
        self.trace.call(s.IOCTL, writes=e.memory(e.PERHAPS, DATA + 1, 1))
        self.trace.load(DATA, b"ab")
        self.assertIsNone(self.doubts())

    def test_each_kind(self) -> None:
        for records, name, wanted in ((e.event(e.SKIPPED, 3), "unrecorded", lib.SKIPPED),
                                      (e.event(e.LOST, 2), "unrecorded", lib.GAP),
                                      (e.event(e.WINDOW, 0, 1), "unrecorded", lib.WINDOW),
                                      (e.memory(e.VOLATILE, 0, 0), "unrecorded", lib.STOP),
                                      (e.memory(e.VOLATILE, DATA, 8), "shared", True)):
            self.trace.store(DATA, b"a")
            self.trace.write(records)
            self.assertEqual(getattr(self.doubts(), name), wanted)
        self.trace.store(DATA, b"a")
        self.trace.call(s.IOCTL, writes=e.memory(e.PERHAPS, 0, 0))
        self.trace.load(DATA, b"b")
        doubts = self.doubts()
        self.assertEqual((doubts.perhaps.number, doubts.disagreeing.position), (s.IOCTL, 1))
        self.trace.store(DATA, b"a")
        self.trace.call(s.MUNMAP, DATA, 0x1000)
        self.assertEqual(self.doubts().remapped.number, s.MUNMAP)

    def race(self, stamped: bool = False, loaded: bytes = b"", earlier: bytes = b"x") -> Any:
        self.trace.store(DATA, earlier)
        self.trace.store(DATA, b"a")
        for _ in range(5):
            self.trace.step()
        if stamped:
            self.trace.stretch()
            self.trace.step()
        self.trace.turn(8, cpu=1)
        if loaded:
            self.trace.load(DATA, loaded)
        self.trace.store(DATA, b"b")
        doubts = self.doubts()
        return doubts and (doubts.unordered.tid, doubts.unordered.position)

    def test_order(self) -> None:
        self.assertEqual(self.race(), (7, 1))
        self.assertIsNone(self.race(stamped=True))
        self.assertIsNone(self.race(loaded=b"a"))
        self.assertEqual(self.race(loaded=b"x"), (7, 1))
        self.assertEqual(self.race(loaded=b"a", earlier=b"a"), (7, 1))

    def test_a_rival_after_the_position(self) -> None:
        self.trace.store(DATA, b"a")
        self.trace.turn(8, cpu=1)
        for _ in range(5):
            self.trace.step()
        position = self.trace.store(DATA, b"b")
        self.assertEqual(self.history().doubts(DATA, 1).unordered.position, position)
