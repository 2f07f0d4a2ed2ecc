# SPDX-License-Identifier: GPL-2.0
"""Writes a trace with state, one step at a time, in the order in which it is to be read."""

from dataclasses import dataclass, field

import encoder as e
from encoder import Chunk, Insn

REGISTERS = 25
READ, MMAP, MPROTECT, MUNMAP, BRK, IOCTL, MREMAP, MADVISE = 0, 9, 10, 11, 12, 16, 25, 28
R, W, X, SHARED, PRISTINE, LAST = 1, 2, 4, 8, 16, 64
FIRST, NEXT, MAPPED = range(3)
MOVE, MOVSB, STOSD, XSAVE = b"\x48\x89\x07", b"\xf3\xa4", b"\xf3\xab", b"\x0f\xae\x27"
CODE = 0x7000
ANONYMOUS = e.identity(b"")
Access = tuple[int, int, bool, bytes]       # address, size, store, any value
Region = tuple[int, int, int, bytes]        # start, end, flags, identity


@dataclass
class Cpu:
    chunks: list[Chunk] = field(default_factory=list)
    blocks: dict[tuple[int, bytes], int] = field(default_factory=dict)
    stamp: int = 0


class Script:
    def __init__(self, flags: int = e.ACCESSES | e.VALUES) -> None:
        self.flags = flags
        self.cpus: dict[int, Cpu] = {}
        self.sequences: dict[int, int] = {}
        self.cpu = Cpu()
        self.position = self.stamp = self.last_address = 0

    def streams(self) -> list[bytes]:
        return [b"".join(map(bytes, cpu.chunks)) for cpu in self.cpus.values()]

    def turn(self, tid: int = 7, pid: int = 7, cpu: int = 0, new_span: bool = False,
             parent: int = 0) -> None:
        """A chunk, with a later stamp. A thread's first has its START."""
        self.cpu = self.cpus.setdefault(cpu, Cpu())
        last = self.cpu.chunks[-1] if self.cpu.chunks else Chunk(b"", span=-1)
        span, index = last.span, last.span_index + 1
        if span < 0 or new_span:
            span, index, self.cpu.blocks = span + 1, 0, {}
        self.stamp += 10
        self.cpu.stamp, self.last_address = self.stamp, 0
        self.sequences[tid] = sequence = self.sequences.get(tid, -1) + 1
        start = b"" if sequence else e.event(e.START, parent, parent)
        self.cpu.chunks.append(Chunk(start, cpu, pid, tid, tid, sequence, self.stamp, span, index,
                                     self.flags, stamp=self.stamp))

    def stretch(self, lead: int = 0) -> None:
        """A later stamp. With a @lead, the next instruction is atomic."""
        self.stamp += 10
        self.write(e.typed(e.STAMP, e.number(self.stamp - self.cpu.stamp, lead)))
        self.cpu.stamp = self.stamp

    def write(self, *records: bytes) -> None:
        self.cpu.chunks[-1].records += b"".join(records)

    def step(self, *accesses: Access, code: bytes = MOVE, ip: int = CODE, flags: int = 0) -> int:
        """Returns its position."""
        blocks = self.cpu.blocks
        if (ip, code) not in blocks:
            self.write(e.block(len(blocks), ip, [Insn(code)]))
            blocks[ip, code] = len(blocks)
        data = e.number(blocks[ip, code], flags, len(accesses))
        for address, size, store, value in accesses:
            data += (e.number(size << 2 | bool(value) << 1 | store) +
                     e.signed(address - self.last_address) + value)
            self.last_address = address
        self.write(e.typed(e.STEP, data))
        self.cpu.chunks[-1].instructions += 1
        self.position += 1
        return self.position - 1

    def store(self, address: int, value: bytes) -> int:
        return self.step((address, len(value), True, value))

    def load(self, address: int, value: bytes) -> int:
        return self.step((address, len(value), False, value))

    def registers(self, rax: int = 0, flags: int = 0x202) -> None:
        self.write(e.typed(REGISTERS, e.number(0, 2**19 - 1, rax, *[0] * 15, flags, 0, 0)))

    def call(self, number: int, *arguments: int, result: int = 0, writes: bytes = b"") -> None:
        self.write(e.event(e.SYSCALL, 2 * number, 0, *(*arguments, *[0] * 6)[:6]), writes,
                   e.typed(e.SYSRET, e.number(0) + e.signed(result)))

    def list_regions(self, *regions: Region) -> None:
        for index, (start, end, flags, of) in enumerate(regions):
            self.write(e.region(NEXT if index else FIRST,
                                flags | LAST * (index == len(regions) - 1), start, end - start, 0,
                                of))

    def end(self) -> None:
        self.write(e.event(e.EXIT, 0))
