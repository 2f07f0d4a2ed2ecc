# SPDX-License-Identifier: GPL-2.0
"""Fill the fuzzer's corpus. fuzz.c says what a seed's first byte means."""

import struct
import sys
import tempfile
from pathlib import Path

import encoder as e
from case import HERE
from crowd import Crowd
from model import Model
from registers_test import tour, with_callers, with_late_mappings
from stack_test import (CALL, INDIRECT_JUMP, JUMP, LEFT, MAIN, MAP, RETURN, RIGHT, SYMBOLS, THUNK,
                        Flow)
from world import World

# In steps of which the first byte goes from one job to the next, and how many there are
JOB, JOBS = 6, 17


def parts(*contents: tuple[int, bytes]) -> bytes:
    return b"".join(struct.pack("<BH", kind, len(data)) + data for kind, data in contents)


def calls() -> bytes:
    """Something of all that moves a call stack, with a child that inherits it"""
    go = Flow().go
    sigreturn = e.event(e.SYSCALL, 2 * 15, 0, 0, 0, 0, 0, 0, 0)
    parent = (MAP + go(MAIN, CALL, THUNK) + go(THUNK, INDIRECT_JUMP, LEFT) + go(LEFT, JUMP, LEFT) +
              go(LEFT + 1, CALL, RIGHT) + e.event(e.SIGNAL, 10, 0, 0x800) +
              go(0x800, RETURN, 0x900) + sigreturn + e.event(e.FORK, 8, 8) +
              go(RIGHT, INDIRECT_JUMP, MAIN + 1) + go(MAIN + 1, RETURN, 0x2000) +
              go(0x2000, CALL, 0x2010) + e.visits([0x9000], flags=e.IS_KERNEL, first_id=8))
    child = e.event(e.START, 7, 7) + go(RIGHT, INDIRECT_JUMP, LEFT + 2)
    return parts((e.SYMBOLS, SYMBOLS), (e.CHUNKS, bytes(e.Chunk(parent)) + bytes(
        e.Chunk(child, pid=8, tid=8, thread=2, time=2, span_index=1))))


def foreign(machine: int, *words: int) -> bytes:
    """A loop of a push and a conditional branch"""
    push, branch = (struct.pack("<I", word) for word in words)
    records = e.block(0, 0x1000, [e.Insn(push, sites=((8, True),)), e.Insn(branch, kind=2)])
    records += e.run(0, 3) + e.signed(-8) + e.signed(0x7000) + e.run(0, 2) + e.signed(-16)
    return parts((e.CHUNKS, bytes(e.Chunk(records, flags=e.ACCESSES, machine=machine))))


def summarized(crowd: Crowd) -> bytes:
    """Each chunk in a section of its own, after its summary"""
    sections, before = [], 0
    for chunk in (chunk for cpu in crowd.cpus for chunk in cpu.chunks):
        summary = e.number(before, chunk.group, chunk.cpu, len(bytes(chunk)), chunk.instructions,
                           chunk.span, chunk.span_index, chunk.stamp or 0, 0, chunk.time, 0)
        sections += [(0, summary), (e.CHUNKS, bytes(chunk))]
        before += chunk.instructions
    return parts(*sections, (e.END, e.number(before)))


def stamped() -> list[bytes]:
    crowds = [Crowd(seed, stretches=25, cpus=1 + seed % 3, threads=3, calm=0.6)
              for seed in range(9)]
    return ([b"\0" + b"".join(crowd.streams()) for crowd in crowds] +
            [b"\1" + summarized(crowd) for crowd in crowds] +
            [b"\2" + crowd.streams()[0] for crowd in crowds])


def worlds() -> list[bytes]:
    """Threads and processes that store, map, fork and read"""
    with tempfile.TemporaryDirectory() as folder:
        return [b"\0" + b"".join(World(seed, Path(folder), steps=15).streams())
                for seed in range(8)]


def seeds() -> list[bytes]:
    raw = [b"".join(Model(seed, chunks=5, cpus=2, records=5, flags=seed % 8).streams())
           for seed in range(16)]
    program = e.identity(b"/nowhere/app", b"\x01\x02\x03")
    named = e.whole_thread(e.mapping(1, 0x1000, 0x1000, 0, program) + e.visits([0x1010], 1) +
                           e.visits([0x9000, 0xa000], flags=e.IS_KERNEL, first_id=1) +
                           e.event(e.WINDOW, 1, 1) + e.event(e.SKIPPED, 5) + e.event(e.TAG, 3) +
                           e.marker(b"a:b", [1, -1], 2) + e.watched(b"v:s", 9) + e.run(0))
    kernel = (e.string(b"[kernel]") + e.symbol_table([(0x9000, 8, b"f")]) +
              e.string(b"[m]") + e.symbol_table([(0xa000, 8, b"g")]))
    sections = parts((e.BEGIN, b""), (e.KERNEL, kernel), (e.KERNEL, kernel), (e.CHUNKS, named),
                     (e.SYMBOLS, e.object_symbols(program, [(16, 8, b"main")], 99)),
                     (e.END, b""))
    return (stamped() + worlds() +
            [bytes([way]) + data for way in (0, 2, 3) for data in [*raw, named]] +
            [b"\1" + parts((e.CHUNKS, data)) for data in raw] + [b"\4" + sections] +
            [bytes([JOB * job + 1]) + data for job in range(1, JOBS)
             for data in (calls(), sections, parts((e.CHUNKS, raw[3])),
                          foreign(183, 0xf81f0ffe, 0x54ffffe1),
                          foreign(21, 0xf821fff1, 0x4082fffc))] +
            [bytes([way]) + data for way in (0, 3, JOB)
             for data in (tour(), with_callers(), with_late_mappings(0))] +
            [b"\0" + path.read_bytes() for path in (HERE / "fixtures").glob("*.itrace")])


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
