# SPDX-License-Identifier: GPL-2.0
"""What diff, dump and convert say of a question that the trace cannot settle."""

import json

import encoder as e
from case import Case
from lockstep_test import CALL, LOAD, REALIGN, RETURN, each_once, walk

SAME, DIFFERENT, UNSETTLED = 0, 1, 2
FULL, CHILD = 1, 3
START, EXIT = e.event(e.START, 0, 0), e.event(e.EXIT, 0)
STORE = e.Insn(b"\x88\x07", ((1, True),))
GATHER, MASKED_STORE = e.Insn(b"\xc4\xe2\x6d\x90\x04\x88"), e.Insn(b"\xc4\xe2\x7d\x8e\x07")
XSAVE_ON_STACK = e.Insn(b"\x0f\xae\x64\x24\x40")
STACK, PAGES = 0x7ffc00001008, 0x7f0000000000
READ, WRITE, NANOSLEEP = 0, 1, 35


def unlisted(block_id: int, insn: e.Insn) -> bytes:
    return e.block(block_id, 0x2000, [insn]) + e.typed(e.STEP, e.number(block_id, 2, 0))


def syscall(number: int, *args: int) -> bytes:
    return (e.typed(e.SYSCALL, e.number(0) + e.signed(number) +
                    e.number(0, *args, *[0] * (6 - len(args)))) + e.event(e.SYSRET, 0))


def program(functions: dict[bytes, tuple[bytes, int]], path: bytes = b"/gone/p",
            named: bool = True) -> bytes:
    """A recorded file. Each function is one instruction, which runs so many times."""
    file = e.identity(path, b"build" + b"".join(functions))
    records = e.mapping(1, 0x10000, 0x1000, 0, file)
    for i, (code, runs) in enumerate(functions.values()):
        records += e.block(i, 0x10100 + 16 * i, [e.Insn(code)], 1) + runs * e.run(i)
    table = [(0x100 + 16 * i, 16, name) for i, name in enumerate(functions)]
    symbols = [(e.SYMBOLS, 0, e.object_symbols(file, table, 0x1000))] if named else []
    return b"".join(e.recorded([(e.CHUNKS, 1, e.whole_thread(records)), *symbols]))


class Diffing(Case):
    def diff(self, status: int, a: bytes, b: bytes, *options: str, says: str = "") -> bytes:
        output = self.itrace("diff", *options, *self.files(a, b), status=status).stdout
        self.assertIn(says, self.warnings)
        return output


class Unsettled(Diffing):
    def test_unknown_accesses(self) -> None:
        def run(address: int) -> bytes:
            return e.whole_thread(unlisted(0, GATHER) + each_once([(LOAD, address)], 1))

        self.diff(SAME, run(8), run(8))
        self.diff(UNSETTLED, run(8), run(8), "--data", says="vpgatherdd")
        self.diff(DIFFERENT, run(8), run(9), "--data")

    def test_accesses_that_only_one_side_lacks(self) -> None:
        listed = e.whole_thread(each_once([(LOAD, 8)], code=0x2000))
        lacking = e.whole_thread(unlisted(0, LOAD))
        for sides in (listed, lacking), (lacking, listed):
            self.diff(UNSETTLED, *sides, "--data", says="were not recorded")

    def test_first_access_to_a_page(self) -> None:
        def run(stack: int, address: int, code: int = 0x1000) -> bytes:
            return e.whole_thread(each_once([(CALL, stack), (LOAD, address)], code=code))

        first = run(STACK, PAGES)
        self.diff(UNSETTLED, first, run(STACK + 0x5010, PAGES + 0x3000), "--data",
                  says=f"{PAGES:#x} in A and {PAGES + 0x3000:#x} in B")
        self.diff(SAME, first, run(STACK + 0x5010, PAGES + 0x3000, code=0x4000), "--data")
        # Without ASLR
        self.diff(SAME, first, first, "--data")
        self.diff(DIFFERENT, first, run(STACK, PAGES + 0x3000), "--data")

    def test_table_in_a_callers_frame(self) -> None:
        def run(stack: int, index: int) -> bytes:
            return walk([(CALL, stack), (LOAD, stack + 8 + index)])

        self.diff(DIFFERENT, run(STACK, 0), run(STACK, 0x1000), "--data")
        # That the distance between the runs is whole pages makes it look like an argument.
        self.diff(UNSETTLED, run(STACK, 0), run(STACK + 0x5010, 0xff0), "--data")

    def test_frame_realigned_from_an_unknown_pointer(self) -> None:
        def run(stack: int, calls: bool) -> bytes:
            frame = (stack - 256) & -64
            return walk([(CALL, stack), (e.Insn(b"\x48\x29\xc4"), 0), (REALIGN, 0), (LOAD, frame),
                         *[(CALL, frame - 8), (RETURN, frame - 8)][:2 * calls], (RETURN, stack)])

        self.diff(UNSETTLED, run(STACK, False), run(STACK + 0x5010, False), "--data")
        self.diff(SAME, run(STACK, True), run(STACK + 0x5010, True), "--data")

    def test_empty_side(self) -> None:
        full, empty = e.whole_thread(e.visits([0x1000])), e.whole_thread(b"")
        for options in "", "--data", "--counts", "--counts --threshold=5":
            self.diff(UNSETTLED, full, empty, *options.split(), says="cpu1 has no instructions")
            self.diff(UNSETTLED, empty, full, *options.split(), says="cpu0 has no instructions")
            self.diff(UNSETTLED, empty, empty, *options.split(), says="no instructions")

    def test_tracing_that_stopped_early(self) -> None:
        longer = e.whole_thread(e.visits([0x1000, 0x1001]))
        stopped = bytes(e.Chunk(START + e.visits([0x1000]) + e.event(e.STOP)))
        self.diff(UNSETTLED, longer, stopped, says="cpu1 ends before its thread does")
        self.diff(UNSETTLED, stopped, longer, says="cpu0 ends before its thread does")
        self.diff(SAME, stopped, stopped)
        self.diff(DIFFERENT, longer, e.whole_thread(e.visits([0x1000])))

    def test_child_that_was_not_followed(self) -> None:
        def run(lost: bytes, *children: int) -> bytes:
            return e.whole_thread(e.visits([0x1000]) + lost) + b"".join(
                bytes(e.Chunk(e.event(e.START, 7, 7) + e.visits([0x2000 + tid]) + EXIT, tid=tid,
                              thread=tid, cpu=tid, time=tid)) for tid in children)

        self.diff(DIFFERENT, run(b"", 8, 9), run(b"", 9))
        self.diff(UNSETTLED, run(b"", 8, 9), run(e.event(e.LOST, CHILD), 9), says="gaps")

    def test_kernel_that_was_not_recorded(self) -> None:
        run = e.whole_thread(e.visits([0x1000]) + syscall(READ))
        for options in "", "--counts":
            self.diff(SAME, run, run, *options.split())
            self.diff(UNSETTLED, run, run, "-k", *options.split(), says="record with --kernel")

    def test_callee_that_a_filter_left_out(self) -> None:
        file = e.identity(b"/gone/p", b"build")
        records = (e.mapping(1, 0x1000, 0x1000, 0, file) + e.block(0, 0x1100, [CALL], 1) +
                   e.run(0, 3) + e.signed(0x500) + e.signed(STACK) + e.signed(0) +
                   e.event(e.SKIPPED, 9) + e.visits([0x1105], 1, first_id=1))
        run = b"".join(e.recorded([
            (e.CHUNKS, 1, e.whole_thread(records)),
            (e.SYMBOLS, 0, e.object_symbols(file, [(0x100, 16, b"f")], 0x1000))]))
        self.diff(SAME, run, run, "--sym=f", says="lacks 9 instructions")
        self.diff(UNSETTLED, run, run, "--function=f", says="left out what f+0x0 calls")


NOP, CLC = b"\x90", b"\xf8"


class Names(Diffing):
    def test_symbols_on_one_side(self) -> None:
        functions = {b"f": (NOP, 3), b"g": (CLC, 2)}
        named, bare = program(functions), program(functions, named=False)
        for options in "", "--sym=g", "--counts":
            self.diff(SAME, named, bare, *options.split())
            self.diff(SAME, bare, named, *options.split())
        # Symbols serve only for the very same file, and not for a copy.
        copy = program(functions, b"/elsewhere/p", named=False)
        self.diff(SAME, named, copy)
        self.diff(DIFFERENT, named, program({b"f": (NOP, 2), b"g": (CLC, 3)}, b"/q", named=False))
        self.diff(UNSETTLED, named, copy, "--counts", says="cpu1 has no symbols for /elsewhere/p")

    def test_rename(self) -> None:
        old = program({b"main": (NOP, 100), b"old": (CLC, 100)})

        def new(code: bytes, runs: int) -> bytes:
            return program({b"new": (code, runs), b"main": (NOP, 100)})

        gate = "--counts", "--threshold=5"
        self.diff(SAME, old, new(CLC, 100), "--counts", says="new has the code of old")
        self.diff(SAME, old, new(CLC, 105), *gate)
        self.diff(DIFFERENT, old, new(NOP, 100), *gate)
        self.assertEqual(json.loads(self.diff(DIFFERENT, old, new(CLC, 111), *gate, "--json")),
                         [{"sym": "new", "renamed_from": "old", "a": 100, "b": 111, "change": 11,
                           "over_threshold": True}])

    def test_what_cannot_be_a_rename(self) -> None:
        for a, b in (({b"f": (NOP, 5), b"g": (NOP, 0)}, {b"f": (NOP, 0), b"g": (NOP, 5)}),
                     ({b"f@plt": (NOP, 5)}, {b"g@plt": (NOP, 5)})):
            self.diff(DIFFERENT, program(a), program(b), "--counts")
            self.assertEqual(self.warnings, "")


class WhoWrote(Case):
    def doubts(self, before: bytes, after: bytes, others: bytes = b"") -> str:
        store = each_once([(CALL, STACK), (STORE, 0x5040)])
        done = self.itrace("dump", "--who-wrote=0x5040",
                           *self.files(e.whole_thread(before + store + after) + others))
        self.assertIn(b"w1 0x5040", done.stdout)
        return self.warnings

    def test_only_what_follows_the_store_counts(self) -> None:
        window = e.event(e.WINDOW, 0, 1) + e.event(e.WINDOW, 1, 2)
        for words, records in (("gaps", e.event(e.LOST, FULL) + e.event(e.RESUME, 0x1000)),
                               ("9 instructions ran untraced", e.event(e.SKIPPED, 9)),
                               ("outside the recording's windows", window),
                               ("such as read", syscall(READ, 0, 0x5000, 4096))):
            self.assertEqual(self.doubts(records, b""), "")
            self.assertIn(words, self.doubts(b"", records))

    def test_system_calls(self) -> None:
        self.assertEqual(self.doubts(b"", syscall(WRITE, 1, 0x5040, 1)), "")
        calls = [syscall(READ, 0, 0x5000, 4096), syscall(NANOSLEEP, STACK, STACK)]
        for order in 1, -1:
            self.assertIn("(2), such as read", self.doubts(b"", b"".join(calls[::order])))

    def test_other_threads_and_processes(self) -> None:
        for pid in 7, 8:
            other = bytes(e.Chunk(START + syscall(READ) + EXIT, pid=pid, tid=8, thread=2, cpu=1,
                                  time=5))
            self.assertEqual("such as read" in self.doubts(b"", b"", other), pid == 7)
        self.assertIn("gaps", self.doubts(e.event(e.LOST, CHILD), b""))

    def test_unknown_accesses(self) -> None:
        self.assertIn("vpmaskmovd", self.doubts(b"", unlisted(2, MASKED_STORE)))
        self.assertEqual(self.doubts(b"", unlisted(2, GATHER) + unlisted(3, XSAVE_ON_STACK)), "")

    def test_no_store_is_seen(self) -> None:
        self.refused("some may be missing: 9 instructions", "dump", "--who-wrote=0x40",
                     *self.files(e.whole_thread(e.visits([0x1000]) + e.event(e.SKIPPED, 9))))


class Converting(Case):
    def warnings_of(self, format_name: str, after: bytes) -> str:
        self.itrace("convert", "-f", format_name, "-o", "out",
                    *self.files(e.whole_thread(each_once([(LOAD, 8)]) + after)))
        return self.warnings

    def test_gaps(self) -> None:
        for name in "folded", "callgrind", "perf", "dinero", "jsonl":
            self.assertEqual(self.warnings_of(name, b""), "")
            self.assertIn("gaps (1)", self.warnings_of(name, e.event(e.LOST, FULL)))

    def test_unknown_accesses(self) -> None:
        self.assertIn("accesses that were not", self.warnings_of("dinero", unlisted(1, GATHER)))
        self.assertEqual(self.warnings_of("folded", unlisted(1, GATHER)), "")

    def test_coverage_of_a_part(self) -> None:
        self.assertNotIn("never run", self.warnings_of("drcov", b""))
        self.assertIn("filters counts as never", self.warnings_of("drcov", e.event(e.SKIPPED, 9)))
        self.assertIn("windows counts as never", self.warnings_of("drcov", e.event(e.WINDOW, 1, 1)))
