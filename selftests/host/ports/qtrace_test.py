# SPDX-License-Identifier: GPL-2.0
"""qtrace, read as qtrace-tools reads it."""

import io
import struct
from typing import NamedTuple

import encoder as e
from case import HERE as READER
from case import Case
from tour import FIXTURES

ALWAYS, EXCEPTION, CONDITIONAL = 0x08, 0x10, 0x80


class Record(NamedTuple):
    ip: int
    word: int
    termination: int = 0
    data: int | None = None


def read(data: bytes) -> list[Record]:
    stream = io.BytesIO(data)

    def take(layout: str) -> tuple[int, ...]:
        return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))

    *header, ip = take("IHHHIQ")
    assert header == [0, 1, 2, 0x6000, 0x07010000], header
    records = []
    while stream.tell() < len(data):
        word, flags, more = take("IHH")
        assert (flags & ~0xe840, more) == (1, 0) and bool(flags & 0x8000) == bool(flags & 0x40)
        termination = take("BBB")[2] if flags & 0x6000 == 0x6000 else 0
        records.append(Record(ip, word, termination, take("Q")[0] if flags & 0x800 else None))
        ip = take("Q")[0] if flags & 0x40 else ip + 4
    return records


def termination_of(word: int) -> int:
    """From the word itself, where the product goes by the module's kinds"""
    opcode = word >> 26
    if opcode == 16 or opcode == 19 and word >> 1 & 0x3ff in (16, 528, 560):
        return ALWAYS if word >> 21 & 0x14 == 0x14 else CONDITIONAL
    return ALWAYS if opcode in (17, 18) else 0


def power(records: bytes) -> bytes:
    return bytes(e.Chunk(e.event(e.START, 0, 0) + records + e.event(e.EXIT, 0), flags=e.ACCESSES,
                         machine=21))


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


class Qtrace(Case):
    def test_recorded_trace(self) -> None:
        trace = FIXTURES / "ppc64le.itrace"
        wanted = []
        for insn in (event for event in self.jsonl(trace) if event["type"] == "insn"):
            word = int.from_bytes(bytes.fromhex(insn["bytes"]), "little")
            wanted.append(Record(int(insn["ip"], 16), word, termination_of(word),
                                 int(insn["mem"][0]["addr"], 16) if insn.get("mem") else None))
        self.assertGreater(len(wanted), 1000)
        self.assertEqual(read(self.itrace("convert", "-f", "qtrace", trace).stdout), wanted)

    def test_prefix_and_gap(self) -> None:
        load = e.Insn(words(0x04000001, 0xe46486a0), sites=((8, False),))
        trace = power(e.block(0, 0x1000, [load]) + e.run(0) + e.signed(0x5000) +
                      e.block(1, 0x2000, [e.Insn(words(0x60000000))]) + e.run(1))
        self.assertEqual(read(self.itrace("convert", "-f", "qtrace", *self.files(trace)).stdout), [
            Record(0x1000, 0x04000001), Record(0x1004, 0xe46486a0, EXCEPTION, 0x5000),
            Record(0x2000, 0x60000000)])

    def test_refusals(self) -> None:
        for trace in (READER / "fixtures/v2-recorded.itrace", FIXTURES / "arm64.itrace"):
            self.refused("is for traces from ppc64le", "convert", "-f", "qtrace", trace)
        for code in (words(0), words(0x04000001), b"\x90"):
            self.refused("no POWER instruction at 0x1000", "convert", "-f", "qtrace",
                         *self.files(power(e.block(0, 0x1000, [e.Insn(code)]) + e.run(0))))
