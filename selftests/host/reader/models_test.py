# SPDX-License-Identifier: GPL-2.0
"""The caches, the branch predictor and the sharing out of time, on traces made to measure."""

import json
import random
from collections import Counter, OrderedDict
from dataclasses import dataclass
from typing import Any

import encoder as e
from case import Case

KERNEL_BASE = 0xffff888000000000
CONDITIONAL, INDIRECT = 2, 3


@dataclass(frozen=True)
class Access:
    address: int
    size: int
    store: bool = False


def step(accesses: list[Access], previous: int) -> bytes:
    payload = e.number(0, 0, len(accesses))
    for access in accesses:
        payload += e.number(access.size << 2 | access.store) + e.signed(access.address - previous)
        previous = access.address
    return e.typed(e.STEP, payload)


def chunk(index: int, records: bytes, pid: int = 7, sequence: int = 0, time: int = 0) -> bytes:
    return bytes(e.Chunk(records, pid=pid, tid=pid, thread=pid, sequence=sequence, span=index,
                         time=time or index + 1, flags=e.ACCESSES))


class Cache:
    """The plainest LRU cache, which walks every line."""

    def __init__(self, size: int, ways: int, line: int) -> None:
        self.ways, self.line = ways, line
        self.sets: list[OrderedDict[tuple[int, int], None]] = [
            OrderedDict() for _ in range(size // ways // line)]

    def misses(self, pid: int, address: int, size: int) -> list[int]:
        missed = []
        for line in range(address // self.line, (address + size - 1) // self.line + 1):
            held, tag = self.sets[line % len(self.sets)], (0 if address >> 63 else pid, line)
            if tag not in held:
                missed.append(line * self.line)
            held[tag] = None
            held.move_to_end(tag)
            if len(held) > self.ways:
                held.popitem(last=False)
        return missed


class Models(Case):
    def rows(self, trace: bytes, *options: str) -> Any:
        return json.loads(self.itrace("report", "--json", *options, *self.files(trace)).stdout)

    def test_against_a_plain_model(self) -> None:
        noise = random.Random(3)
        for d1, ll in ((512, 2, 32), (3072, 4, 64)), ((768, 2, 128), (2048, 8, 32)):
            first, code, last = Cache(*d1), Cache(64, 1, 64), Cache(*ll)
            wanted: Counter[tuple[int, str]] = Counter()
            trace, sequences = b"", Counter[int]()
            for index in range(30):
                pid, previous = noise.choice([7, 8]), 0
                records = e.block(0, 0x1000, [e.Insn()])
                for _ in range(100):
                    address = noise.choice([0x100000, KERNEL_BASE]) + noise.randrange(4000)
                    size = noise.choice([1, 8, 8, 32, 64] * 20 + [300, 60001])
                    accesses = [Access(address, size, store) for store in
                                noise.choice([[False], [True], [False, True]])]
                    records += step(accesses, previous)
                    previous = address
                    for start in code.misses(pid, 0x1000, 1):
                        last.misses(pid, start, 64)
                    for access in accesses:
                        near = first.misses(pid, address, size)
                        far = sum(len(last.misses(pid, start, first.line)) for start in near)
                        limit = 1 if size <= first.line else size
                        wanted[pid, "d1_misses"] += min(len(near), limit)
                        wanted[pid, "d1_store_misses"] += min(len(near), limit) * access.store
                        wanted[pid, "ll_misses"] += min(far, limit)
                trace += chunk(index, records, pid, sequences[pid])
                sequences[pid] += 1
            rows = self.rows(trace, "--by=pid", "--I1=64,1,64", "--D1=%d,%d,%d" % d1,
                             "--LL=%d,%d,%d" % ll)
            self.assertEqual({(pid, field): row[field] for row in rows for pid, field in wanted
                              if row["pid"] == pid}, wanted)

    def test_a_range_of_any_size(self) -> None:
        huge, end = Access(1 << 20, 1 << 46, True), (1 << 20) + (1 << 46)
        trace = chunk(0, e.block(0, 0x1000, [e.Insn()]) +
                      step([huge, Access(end - 64, 8), Access(1 << 20, 8)], 0))
        [row] = self.rows(trace, "--D1", "32k, 8, 64", "--LL=1MiB,16,64")
        self.assertEqual((row["d1_misses"], row["ll_misses"]), ((1 << 40) + 1, (1 << 40) + 1))

    def test_mistakes(self) -> None:
        for message, *options in (
                ["SIZE,WAYS,LINE", "--D1=32K,8"], ["power of two", "--D1=32K,8,48"],
                ["multiple of", "--LL=1000,8,64"], ["64M lines", "--LL=64G,8,64"],
                ["WAYS must", "--I1=32K,0,64"], ["no d1_misses", "--sort=d1_misses"],
                ["columns are", "--sort=x"], ["one of", "--loops", "--html"],
                ["no callees", "--inclusive", "--by=data"]):
            self.refused(message, "report", *options, status=2)

    def mispredictions(self, kind: int, runs: bytes) -> int:
        trace = chunk(0, e.block(0, 0x1000, [e.Insn(kind=kind)]) + runs)
        [row] = self.rows(trace, "--cache")
        self.assertEqual(row["predictions"], 6000)
        return int(row["mispredictions"])

    def test_predictor(self) -> None:
        noise = random.Random(4)
        self.assertLess(self.mispredictions(CONDITIONAL, 1000 * (5 * e.run(0, 2) + e.run(0))), 40)
        chance = b"".join(e.run(0, noise.choice([1, 2])) for _ in range(6000))
        self.assertAlmostEqual(self.mispredictions(CONDITIONAL, chance), 3000, delta=200)
        in_turn = 3000 * (e.run(0, 3) + e.signed(0x50) + e.run(0, 3) + e.signed(-0x50))
        self.assertLess(self.mispredictions(INDIRECT, in_turn), 10)

    def test_time(self) -> None:
        def at(time: int, kind: int, *numbers: int) -> bytes:
            return e.typed(kind, e.number(time, *numbers))

        nop = e.block(0, 0x1000, [e.Insn()])
        sleep = e.number(600) + e.signed(35) + e.number(*[0] * 7)
        trace = (
            chunk(0, nop + e.run(0) + at(0, e.TAG, 1) + 3 * e.run(0), time=1000) +
            chunk(1, nop + e.run(0) + at(70, e.EXIT, 0), pid=8, time=1100) +
            chunk(2, nop + 2 * e.run(0) + e.typed(e.SYSCALL, sleep) + at(650, e.SWITCH, 0),
                  sequence=1, time=1400) +
            chunk(3, nop + at(30, e.SYSRET, 0) + e.run(0) + at(35, e.EXIT, 0), sequence=2,
                  time=9000))
        rows = self.rows(trace, "--time", "--by=pid,tag,syscall")
        self.assertEqual([(row["pid"], row["tag"], row["syscall"], row["time_ns"],
                           row["off_cpu_ns"], row["tsc"]) for row in rows],
                         [(7, 1, "nanosleep", 7030, 6950, 3 * 7030),
                          (7, 1, "[user]", 905, 0, 3 * 905), (7, 0, "[user]", 100, 0, 300),
                          (8, 0, "[user]", 70, 0, 210)])
        self.assertIn("include the tracer's cost", self.warnings)
