# SPDX-License-Identifier: GPL-2.0
"""champsim and dinero, read as their simulators read them, and bbv, beside Valgrind's."""

import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import encoder
from consumer import SQUEEZED, ConsumerCase
from counted import BRANCHES, COUNTED, STEPS, TOTAL
from recording import record

TRUE = record("true-steps", Path("/usr/bin/true"))
SP, FLAGS, IP = 6, 25, 26
Reference = tuple[str, int, int]


@dataclass(frozen=True)
class Record:
    ip: int
    is_branch: bool
    taken: bool
    written: set[int]
    read: set[int]
    stores: list[int]
    loads: list[int]

    def kind(self) -> str:
        """What ChampSim infers from the registers"""
        if IP not in self.written:
            return "none"
        others = bool(self.read - {SP, FLAGS, IP})
        special = self.read & {SP, FLAGS, IP}
        if SP not in special:
            if FLAGS not in special and not others:
                return "jump"
            if not special:
                return "indirect jump"
            return "conditional" if IP in special and SP not in self.written else "other"
        if SP not in self.written or special == {SP, FLAGS, IP}:
            return "other"
        return "return" if IP not in special else "indirect call" if others else "call"


def read_champsim(path: Path) -> list[Record]:
    return [Record(ip, is_branch, taken, set(written) - {0}, set(read) - {0},
                   [at for at in memory[:2] if at], [at for at in memory[2:] if at])
            for ip, is_branch, taken, written, read, *memory
            in struct.iter_unpack("<Q??2s4s6Q", path.read_bytes())]


def read_dinero(path: Path) -> list[Reference]:
    references = [(kind, int(address, 16), int(size, 16))
                  for kind, address, size in map(str.split, path.read_text().splitlines())]
    assert all(kind in ("r", "w", "i") and 0 < size < 1 << 16 for kind, _, size in references)
    return references


def read_vectors(path: Path) -> list[dict[int, int]]:
    vectors = [line[1:].split() for line in path.read_text().splitlines() if line[:1] == "T"]
    return [{int(number): int(count) for _, number, count in (pair.split(":") for pair in vector)}
            for vector in vectors]


class ChampSim(ConsumerCase):
    def test_known_program(self) -> None:
        records = read_champsim(self.convert("champsim", STEPS.trace))
        self.assertEqual(Counter((each.kind(), each.taken) for each in records if each.is_branch), {
            ("conditional", True): 9 + 750 + 990, ("conditional", False): 1 + 250 + 10,
            ("jump", True): 11, ("indirect jump", True): 1, ("call", True): 20,
            ("indirect call", True): 1, ("return", True): 21})
        self.assertEqual(len(records), TOTAL)
        # lea table, %rsi; xor %ecx, %ecx; add (%rsi,%rcx,8), %rdx; test; jnz; mov %rdx, (...)
        lea, xor, add, test, jump, store = records[2:8]
        self.assertEqual(add.read, lea.written | (xor.written | add.written) - {FLAGS})
        self.assertEqual((test.written, jump.read), ({FLAGS}, {FLAGS, IP}))
        self.assertEqual((store.read, store.written, store.stores), (add.read, set(), add.loads))

    def test_real_program(self) -> None:
        records = read_champsim(self.convert("champsim", TRUE.trace))
        insns = [event for event in self.jsonl(TRUE.trace) if event["type"] == "insn"]
        for each, insn in zip(records, insns, strict=True):
            loads, stores = ([int(access["addr"], 16) for access in insn["mem"]
                              if access["op"] == op] for op in "rw")
            self.assertEqual((each.ip, each.taken, each.loads, each.stores, each.is_branch),
                             (int(insn["ip"], 16), "target" in insn, loads, stores,
                              each.kind() != "none"))
        # A jump through a slot reads no register of its own, and is indirect all the same.
        self.assertEqual({each.kind() for each, insn in zip(records, insns)
                          if insn["bytes"].startswith("ff25")}, {"indirect jump"})
        self.assertNotIn("other", {each.kind() for each in records})

    def test_one_thread(self) -> None:
        files = self.files(bytes(encoder.Chunk(encoder.visits([0x10, 0x20]))), bytes(encoder.Chunk(
            encoder.visits([0x30]), cpu=1, tid=8, thread=2, time=2)))
        data = self.convert("champsim", *files)
        self.assertIn("--tid 8", self.warnings)
        self.assertEqual([each.ip for each in read_champsim(data)], [0x10, 0x20])
        data = self.convert("champsim", files[0], files[1], "--tid", "8")
        self.assertEqual([each.ip for each in read_champsim(data)], [0x30])


class Dinero(ConsumerCase):
    def test_equals_lackey(self) -> None:
        self.tool("valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=log", COUNTED.path)
        letters = {"I": "i", "L": "r", "S": "w", "M": "rw"}
        theirs = [(letter, int(address, 16), int(size)) for kind, address, size in
                  re.findall(r"^ ?([ILSM]) +(\w+),(\d+)$", (self.folder / "log").read_text(), re.M)
                  for letter in letters[kind]]

        def placed(references: list[Reference]) -> list[Reference]:
            """From the first instruction, or from the first push"""
            bases = references[0][1], next(at for kind, at, _ in references if kind == "w")
            return [(kind, min((at - base for base in bases), key=abs), size)
                    for kind, at, size in references]

        self.assertGreater(len(theirs), TOTAL)
        self.assertEqual(placed(read_dinero(self.convert("dinero", STEPS.trace))), placed(theirs))

    def test_long_access(self) -> None:
        rep = encoder.block(0, 0x1000, [encoder.Insn(b"\xf3\xaa")]) + encoder.typed(
            encoder.STEP, encoder.number(0, 0, 1, 100_000 << 2 | 1) + encoder.signed(0x7ff0))
        _, *stores = read_dinero(self.convert("dinero", *self.files(encoder.whole_thread(rep))))
        self.assertEqual([at + i for _, at, size in stores for i in range(size)],
                         list(range(0x7ff0, 0x7ff0 + 100_000)))

    def test_branch_trace_refused(self) -> None:
        for name in ("dinero", "champsim"):
            self.refused("--mode step", "convert", "-f", name, BRANCHES.trace)


class Bbv(ConsumerCase):
    def test_equals_valgrind(self) -> None:
        self.tool("valgrind", "--tool=exp-bbv", "--interval-size=333", "--bb-out-file=vectors",
                  "--pc-out-file=places", COUNTED.path)
        places = {int(number): int(address, 16) for number, address in
                  re.findall(r"F:(\d+):(\w+)", (self.folder / "places").read_text())}
        bias = places[1] - self.disassemble(COUNTED)[0].address
        theirs = [{places[number] - bias: count for number, count in vector.items()}
                  for vector in read_vectors(self.folder / "vectors")]
        self.assertEqual(len(theirs), TOTAL // 333)
        for recording in (STEPS, BRANCHES):
            # Valgrind's first interval is an instruction too long, and it drops the last.
            data = self.convert("bbv", recording.trace, "-O", "interval=333", "--skip", "1")
            places = {int(number): int(address, 16) for number, address in
                      re.findall(r"^# (\d+) (\w+) ", data.read_text(), re.M)}
            ours = [{places[number]: count for number, count in vector.items()}
                    for vector in read_vectors(data)]
            self.assertEqual(ours[1:-1], theirs[1:])
            self.assertEqual(sum(ours[-1].values()), (TOTAL - 1) % 333)

    def test_real_program(self) -> None:
        vectors = read_vectors(self.convert("bbv", SQUEEZED.trace, "-O", "interval=100k"))
        whole, rest = divmod(self.info(SQUEEZED.trace.read_bytes())["instructions"], 100_000)
        self.assertEqual([sum(vector.values()) for vector in vectors],
                         [100_000] * whole + [rest] * (rest > 0))
        numbers = {number for vector in vectors for number in vector}
        self.assertEqual(numbers, set(range(1, len(numbers) + 1)))
        self.refused("interval", "convert", "-f", "bbv", "-O", "interval=0", STEPS.trace)
