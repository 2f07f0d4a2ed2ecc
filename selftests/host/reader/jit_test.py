# SPDX-License-Identifier: GPL-2.0
"""Names of generated code, from perf maps and jitdump files."""

import os
import random
import struct
from pathlib import Path

import encoder as e
from case import Case

# Above every real pid
PID = (1 << 23) + os.getpid()
CHILD, GRANDCHILD = PID + (1 << 22), PID + (1 << 23)
NOP, CLD, STD = b"\x90", b"\xfc", b"\xfd"
JIT_TABLE = 6


def dump(*records: bytes, order: str = "<", flags: int = 0) -> bytes:
    return struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, PID, 0, flags) + b"".join(records)


def record(kind: int, time: int, body: bytes, order: str = "<") -> bytes:
    return struct.pack(order + "IIQ", kind, 16 + len(body), time) + body


def load(time: int, address: int, name: str, code: bytes = NOP, index: int = 0, pid: int = PID,
         order: str = "<") -> bytes:
    return record(0, time, struct.pack(order + "2I4Q", pid, pid, address, address, len(code), index)
                  + name.encode() + b"\0" + code, order)


def process(records: bytes, pid: int = PID, time: int = 1, path: bytes = b"") -> bytes:
    return bytes(e.Chunk(e.mapping(1, 0x1000, 0x1000, 0, e.identity(path)) + records +
                         e.event(e.EXIT, 0), pid=pid, tid=pid, thread=pid, cpu=time, time=time))


def child(parent: int, pid: int, time: int, records: bytes) -> bytes:
    return process(e.event(e.START, parent, parent) + records, pid, time)


def later(delay: int) -> bytes:
    return e.typed(e.SWITCH, e.number(delay, 1))


class Jit(Case):
    def write(self, name: str, data: bytes) -> Path:
        path = Path("/tmp", name)
        self.addCleanup(path.unlink, missing_ok=True)
        path.write_bytes(data)
        return path

    def names(self, trace: bytes) -> list[str | None]:
        """The same from the raw stream and from a recorded file"""
        raw, warnings = self.symbols(trace), self.warnings
        self.assertEqual((self.symbols(self.pack(trace)), self.warnings), (raw, warnings))
        return raw

    def test_recording_holds_the_names(self) -> None:
        visits = e.visits([0x1000, 0x1020], 1)
        trace = process(visits) + process(visits, CHILD, 2)
        early = self.pack(trace)
        path = self.write(f"perf-{PID}.map", b"1000 20 first\n0x1020 0x10 with spaces, too")
        recording = self.pack(trace)
        self.assertEqual(self.symbols(early), [None] * 4)
        path.unlink()
        self.assertEqual(self.symbols(recording), ["first", "with spaces, too", None, None])

    def test_dump_of_an_earlier_process_is_not_used(self) -> None:
        trace = process(e.visits([0x1000], 1), os.getpid())
        path = self.write(f"jit-{os.getpid()}.dump", dump(load(0, 0x1000, "a")))
        self.assertEqual(self.symbols(self.pack(trace)), ["a"])
        os.utime(path, (1, 1))
        self.assertEqual(self.symbols(self.pack(trace)), [None])

    def test_parent_that_only_proc_tells_of(self) -> None:
        self.write(f"perf-{os.getpid()}.map", b"1000 1 inherited")
        reading, writing = os.pipe()
        pid = os.fork()
        if not pid:
            os.close(writing)
            os._exit(len(os.read(reading, 1)))
        self.addCleanup(os.waitpid, pid, 0)
        for end in reading, writing:
            self.addCleanup(os.close, end)
        self.assertEqual(self.symbols(self.pack(process(e.visits([0x1000], 1), pid))),
                         ["inherited"])

    def test_section_of_earlier_releases(self) -> None:
        table = e.symbol_table([(0x1000, 8, b"old")])
        parts = [(e.CHUNKS, 1, process(e.visits([0x1007, 0x1008], 1))), (JIT_TABLE, PID, table)]
        self.assertEqual(self.symbols(b"".join(e.recorded(parts))), ["old", None])

    def test_last_line_over_an_address_names_it(self) -> None:
        chance = random.Random(1)
        lines = [(0x1000 + chance.randrange(200), chance.choice((0, 1, 3, 9, 40)), f"f{n}")
                 for n in range(40)]
        self.write(f"perf-{PID}.map", "".join(f"{a:x} {b:x} {c}\n" for a, b, c in lines).encode())
        addresses = list(range(0x1000, 0x1100))
        self.assertEqual(self.names(process(e.visits(addresses, 1))), [
            next((name for start, size, name in reversed(lines) if 0 <= at - start < size), None)
            for at in addresses])

    def test_encodings_and_line_ends(self) -> None:
        for encoding in "utf-8", "utf-16-le", "utf-16-be":
            self.write(f"perf-{PID}.map",
                       "\ufeff1000 1 \xe9\r\n\r\n\ufeff1001 1 b\n".encode(encoding))
            self.assertEqual(self.names(process(e.visits([0x1000, 0x1001], 1))), ["\xe9", "b"])
            self.assertEqual(self.warnings, "")

    def test_damaged_map(self) -> None:
        self.write(f"perf-{PID}.map", b"1000 1 a\nnonsense\n\0\0\n1001 -1 b\n1002 1 c\n1001 8")
        self.assertEqual(self.names(process(e.visits([0x1000, 0x1001, 0x1002], 1))),
                         ["a", None, "c"])
        self.assertRegex(self.warnings, r"\.map: lines .* left out: 4, from line 2 on")

    def test_shared_memory(self) -> None:
        path = self.write(f"perf-{PID}.map", b"1000 1 JS:*f /a@b.js:3\n1001 1 JS:~f /a@b.js:3\n")
        for memory in b"/dev/shm/code", b"/memfd:code (deleted)", b"/var/tmp/ffi12 (deleted)":
            trace = process(e.visits([0x1000, 0x1001], 1), path=memory)
            self.assertEqual(self.names(trace), ["JS:*f /a@b.js:3", "JS:~f /a@b.js:3"])
        self.assertEqual(self.itrace("dump", "--sym", "JS:*f /a@b.js:3", "--object", path,
                                     *self.files(trace)).stdout.count(b"nop"), 1)

    def test_children_inherit_until_they_exec(self) -> None:
        self.write(f"perf-{PID}.map", b"1000 2 parent's\n")
        self.write(f"perf-{CHILD}.map", b"1001 1 own\n")
        again = e.typed(e.EXEC, e.number(0) + e.string(b"/bin/true")) + e.run(0)
        trace = (child(PID, CHILD, 1, b"") +
                 child(CHILD, GRANDCHILD, 2, e.visits([0x1000, 0x1001], 1) + again))
        self.assertEqual(self.names(trace), ["parent's", "own", None])

    def test_address_that_is_used_again(self) -> None:
        self.write(f"perf-{PID}.map", b"1000 2 mapped\n")
        trace = process(e.visits([0x1000, 0x1001], 1) + later(50) + e.run(0) + later(99) +
                        e.run(0), time=100)
        for order in "<>":
            self.write(f"jit-{PID}.dump", dump(
                load(10, 0x1000, "dead", order=order), load(90, 0x1000, "first", order=order),
                record(2, 170, bytes(16), order), load(180, 0x1000, "second", order=order),
                load(900, 0x1000, "unused", order=order), order=order))
            self.assertEqual(self.names(trace), ["first", "mapped", "first", "second"])
        rows = self.report("function", trace)
        self.assertEqual({row["function"]: row["instructions"] for row in rows},
                         {"first": 2, "mapped": 1, "second": 1})

    def test_code_tells_what_the_time_cannot(self) -> None:
        self.write(f"jit-{PID}.dump", dump(
            load(10, 0x1000, "first", CLD + NOP), load(20, 0x1000, "never", NOP + NOP),
            load(30, 0x1000, "second", STD + NOP)))
        first, second, patched = (e.block(n, 0x1000, [e.Insn(code)], 1) + e.run(n)
                                  for n, code in ((0, CLD), (2, STD), (3, b"\xf8")))
        trace = process(first + e.visits([0x1001], 1, first_id=1) + second + e.run(1) + patched)
        self.assertEqual(self.names(trace), ["first"] * 2 + ["second"] * 3)

    def test_moves_and_the_time_stamp_counter(self) -> None:
        move = record(1, 280, struct.pack("<2I5Q", PID, PID, 0x1010, 0x1000, 0x1010, 1, 7))
        self.write(f"jit-{PID}.dump", dump(load(5, 0x1000, "mover", index=7),
                                           load(6, 0x1010, "before"), move,
                                           load(310, 0x1010, "after"), flags=1))
        self.assertEqual(self.names(process(e.visits([0x1010], 1), time=100)), ["mover"])

    def test_child_has_its_parent_s_code_as_of_the_fork(self) -> None:
        self.write(f"jit-{PID}.dump", dump(load(10, 0x1000, "before"), load(60, 0x1000, "after"),
                                           load(70, 0x1000, "another's", pid=GRANDCHILD)))
        visit = e.visits([0x1000], 1)
        trace = child(PID, CHILD, 50, later(40) + visit) + process(visit, time=100)
        self.assertEqual(self.names(trace), ["before", "after"])

    def test_damaged_dump(self) -> None:
        whole = dump(load(0, 0x1000, "a"), load(0, 0x1001, "b"))
        trace = process(e.visits([0x1000, 0x1001], 1))
        for data, wanted, warning in ((whole[:-3], ["a", None], "not used from byte 99 on"),
                                      (whole[1:], [None, None], "no jitdump header")):
            self.write(f"jit-{PID}.dump", data)
            self.assertEqual(self.names(trace), wanted)
            self.assertIn(warning, self.warnings)
        chance = random.Random(1)
        for _ in range(40):
            changed = bytearray(whole)
            for _ in range(3):
                changed[chance.randrange(8, len(whole))] = chance.choice(b"\0\1\x10\xff")
            self.write(f"jit-{PID}.dump", changed)
            self.assertEqual(len(self.symbols(trace)), 2)
