# SPDX-License-Identifier: GPL-2.0
"""Writes traces from sysfs-docs/reference/format.md alone. It shares nothing with the product."""

import re
import struct
import subprocess
import zlib
from dataclasses import dataclass, field

ACCESSES, VALUES, OVERWRITE, OVERRUN = 1, 2, 4, 8
(MAP, BLOCK, PARTIAL, STEP, COMM, START, STOP, EXIT, FORK, EXEC, SYSCALL, SYSRET, SIGNAL, FAULT,
 RESUME, SWITCH, LOST, PASSED, WINDOW, SKIPPED, MARKER, TAG, VALUE) = range(1, 24)
STAMP, REGISTERS = 24, 25
RESULT, RESULT_REGISTER, RESULT_FLAGS = 256, 16, 32
MEMORY, REGION = 26, 27
BY_CALL, PERHAPS, BY_SIGNAL, BY_KERNEL, STACK_COPY, VOLATILE = range(6)
BEGIN, CHUNKS, SYMBOLS, END, KERNEL = range(1, 6)
IS_32BIT, IS_KERNEL = 1, 2
HEADER = struct.Struct("<4sHHIHHIIIIIIQQII")
SECTION = struct.Struct("<II6sHIIIIQI")


def number(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def signed(value: int, bits: int = 64) -> bytes:
    value %= 1 << bits
    return number(2 * value if value < 1 << (bits - 1) else 2 * ((1 << bits) - value) - 1)


def string(data: bytes) -> bytes:
    return number(len(data)) + data


def typed(kind: int, payload: bytes) -> bytes:
    return number(kind << 2) + string(payload)


def event(kind: int, *numbers: int) -> bytes:
    """A record whose time is that of its chunk."""
    return typed(kind, number(0, *numbers))


def marker(name: bytes, args: list[int], is_signed: int = 0, unreadable: int = 0) -> bytes:
    return typed(MARKER, number(0, 0x1000, is_signed, unreadable, len(args)) +
                 b"".join(map(signed, args)) + string(name))


def watched(name: bytes, value: int, stored: bool = False, size: int = 4) -> bytes:
    return typed(VALUE, number(0, 0x4000, size, value, stored) + string(name))


def identity(path: bytes, build_id: bytes = b"", size: int = 0, mtime: int = 0) -> bytes:
    return number(size, mtime) + string(build_id) + string(path)


def mapping(slot: int, start: int, size: int, offset: int, of: bytes) -> bytes:
    return typed(MAP, number(slot, start, size, offset) + of)


def memory(cause: int, address: int, size: int, contents: bytes = b"") -> bytes:
    return typed(MEMORY, number(cause, address, size) + string(contents))


def register_list(values: dict[int, int]) -> bytes:
    return number(sum(1 << each for each in values), *(values[each] for each in sorted(values)))


def registers(values: dict[int, int], repeated: bool = False) -> bytes:
    return typed(REGISTERS, number(repeated) + register_list(values))


def region(cause: int, flags: int, start: int, size: int, offset: int = 0,
           of: bytes = identity(b"")) -> bytes:
    return typed(REGION, number(cause, flags, start, size, offset) + of)


@dataclass(frozen=True)
class Insn:
    code: bytes = b"\x90"
    sites: tuple[tuple[int, bool], ...] = ()    # size, and whether it is a store
    kind: int = 0
    result: int = 0


def block(block_id: int, address: int, insns: list[Insn], slot: int = 0, flags: int = 0) -> bytes:
    payload = number(block_id, slot, address, flags, len(insns))
    for insn in insns:
        sites = [size << 1 | store for size, store in insn.sites]
        sites += [RESULT | insn.result] if insn.result else []
        payload += number(insn.kind) + string(insn.code) + number(len(sites), *sites)
    return typed(BLOCK, payload)


def run(block_id: int, form: int = 1) -> bytes:
    """A run's first number depends on the run before it, so Chunk fills it in at this mark."""
    return b"<run %d of form %d>" % (block_id, form)


def number_runs(records: bytes) -> bytes:
    expected = 0

    def head(mark: re.Match[bytes]) -> bytes:
        nonlocal expected
        steps, expected = int(mark[1]) - expected, int(mark[1]) + 1
        return number((2 * steps if steps >= 0 else -2 * steps - 1) << 2 | int(mark[2]))

    return re.sub(rb"<run (\d+) of form (\d)>", head, records)


def visits(addresses: list[int], slot: int = 0, flags: int = 0, first_id: int = 0) -> bytes:
    """A nop at each address."""
    return b"".join(block(i, address, [Insn()], slot, flags) + run(i)
                    for i, address in enumerate(addresses, first_id))


@dataclass
class Chunk:
    records: bytes
    cpu: int = 0
    pid: int = 7
    tid: int = 7
    thread: int = 1
    sequence: int = 0
    time: int = 1
    span: int = 0
    span_index: int = 0
    flags: int = ACCESSES | VALUES
    group: int = 0xabcd
    version: int = 2
    machine: int = 62
    header_padding: bytes = field(default=b"")
    stamp: int | None = None        # with it, the header is the longer one of version 3
    instructions: int = 0

    def __bytes__(self) -> bytes:
        records = number_runs(self.records)
        version, rest = self.version, self.header_padding
        if self.stamp is not None:
            version, rest = 3, struct.pack("<QII", self.stamp, self.instructions, 0) + rest
        header_size = HEADER.size + len(rest)
        return HEADER.pack(b"\x89ITC", version, header_size, header_size + len(records),
                           self.flags, self.machine, self.cpu, self.group, self.pid, self.tid,
                           self.thread, self.sequence, self.time, 3 * self.time, self.span,
                           self.span_index) + rest + records


def whole_thread(records: bytes, time: int = 1) -> bytes:
    return bytes(Chunk(event(START, 0, 0) + records + event(EXIT, 0), time=time))


def symbol_table(symbols: list[tuple[int, int, bytes]],
                 segments: tuple[tuple[int, int, int], ...] = ()) -> bytes:
    out = number(len(segments), *(value for segment in segments for value in segment))
    out += number(len(symbols))
    end = 0
    for address, length, name in symbols:
        out += number(address - end, length) + string(name + b"\0")
        end = address + length
    return out


def object_symbols(of: bytes, functions: list[tuple[int, int, bytes]], size: int) -> bytes:
    """A SYMBOLS section of a file that is one segment at address 0, and has no variables."""
    return of + symbol_table(functions, ((0, size, 0),)) + symbol_table([])


def recorded(parts: list[tuple[int, int, bytes]], version: int = 1) -> list[bytes]:
    """The sections of a file whose parts are given as type, time and contents."""
    sections = []
    for index, (kind, time, data) in enumerate([(BEGIN, 0, b""), *parts, (END, 0, b"")]):
        frame = data and subprocess.run(["zstd", "-c", "--check"], input=data, check=True,
                                        stdout=subprocess.PIPE).stdout
        header = SECTION.pack(0x184d2a59, 40 + (0 if kind == CHUNKS else len(frame)), b"itrace",
                              version, kind, index, len(frame), len(data), time, 0)
        sections.append(header + struct.pack("<I", zlib.crc32(header)) + frame)
    return sections
