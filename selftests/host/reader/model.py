# SPDX-License-Identifier: GPL-2.0
"""Random threads on random CPUs: their chunks, and the jsonl that these must give."""

import random
from dataclasses import dataclass, field
from typing import Any

import encoder as e
from encoder import Chunk, Insn

Event = dict[str, Any]
Access = tuple[int, int, bool, int | None]      # address, size, store, value


@dataclass
class Block:
    address: int
    insns: list[Insn]
    flags: int
    target: int
    previous: dict[int, tuple[int, int]] = field(default_factory=dict)


@dataclass
class Cpu:
    span: int = -1
    span_index: int = 0
    blocks: list[Block] = field(default_factory=list)


class Model:
    def __init__(self, seed: int, chunks: int = 40, cpus: int = 3, threads: int = 4,
                 records: int = 12, flags: int = e.ACCESSES | e.VALUES) -> None:
        self.random = random.Random(seed)
        self.flags = flags
        self.chunks: list[Chunk] = []
        self.events: list[list[Event]] = []     # by chunk
        self.totals = dict.fromkeys(
            ["instructions", "kernel_instructions", "branches", "loads", "stores"], 0)
        self.cpus = [Cpu() for _ in range(cpus)]
        self.step_address = 0
        order = [self.random.randrange(threads) for _ in range(chunks)]
        for position, thread in enumerate(order):
            self.add_chunk(thread, order[:position].count(thread),
                           thread not in order[position + 1:], records)

    def stream(self, cpu: int) -> bytes:
        return b"".join(bytes(chunk) for chunk in self.chunks if chunk.cpu == cpu)

    def streams(self) -> list[bytes]:
        return [self.stream(cpu) for cpu in range(len(self.cpus))]

    def expected(self, chunks: int | None = None) -> list[Event]:
        return [event for events in self.events[:chunks] for event in events]

    def add_chunk(self, thread: int, sequence: int, last: bool, records: int) -> None:
        number = self.random.randrange(len(self.cpus))
        cpu = self.cpus[number]
        if cpu.span < 0 or self.random.random() < 0.2:
            cpu = self.cpus[number] = Cpu(span=cpu.span + 1)
        self.chunks.append(Chunk(b"", number, 100 + thread // 2 * 2, 100 + thread, thread + 1,
                                 sequence, 1000 * (len(self.chunks) + 1), cpu.span,
                                 cpu.span_index, self.flags))
        self.events.append([])
        cpu.span_index += 1
        self.step_address = 0
        if not sequence:
            self.add_timed(e.START, e.number(0, 0), type="start")
        for _ in range(self.random.randint(1, records)):
            self.random.choice([self.add_run] * 4 + [self.add_step, self.add_other])(cpu)
        if last:
            self.add_timed(e.EXIT, e.number(thread << 8), type="exit", code=thread)

    def write(self, data: bytes) -> None:
        self.chunks[-1].records += data

    def expect(self, **fields: Any) -> None:
        self.events[-1].append({"pid": self.chunks[-1].pid, "tid": self.chunks[-1].tid, **fields})

    def add_timed(self, kind: int, payload: bytes, **fields: Any) -> None:
        chunk, delay = self.chunks[-1], self.random.randrange(1000)
        later_fields = self.random.randbytes(self.random.choice([0, 0, 3]))
        # A system call's next field says whether it is only repeated.
        later_fields = b"\0" + later_fields if later_fields else b""
        self.write(e.typed(kind, e.number(delay) + payload + later_fields))
        self.expect(cpu=chunk.cpu, time=chunk.time + delay, **fields)

    def word(self, bits: int = 64) -> int:
        return self.random.getrandbits(self.random.choice([min(7, bits), bits]))

    def add_other(self, _: Cpu) -> None:
        a, b = self.word(), self.word()
        choice = self.random.randrange(8)
        if choice == 0:
            self.write(e.typed(self.random.randrange(100, 9000), self.random.randbytes(a % 9)))
        elif choice == 1:
            self.add_timed(e.SYSCALL, e.signed(1) + e.number(0, a, b, 0, 1, 2, 3), type="syscall",
                           nr=1, name="write", args=[hex(x) for x in (a, b, 0, 1, 2, 3)])
            self.add_timed(e.SYSRET, e.signed(-9), type="sysret", nr=1, name="write", result=-9)
        elif choice == 2:
            self.add_timed(e.FAULT, e.number(a, b), type="fault", ip=hex(a), addr=hex(b))
        elif choice == 3:
            self.add_timed(e.SIGNAL, e.number(11) + e.signed(-6) + e.number(a), type="signal",
                           signal=11, name="SIGSEGV", code=-6, handler=hex(a))
        elif choice == 4:
            self.add_timed(e.FORK, e.number(8, 9), type="fork", child_pid=8, child_tid=9)
        elif choice == 5:
            self.add_timed(e.RESUME, e.number(a), type="resume", ip=hex(a))
        elif choice == 6:
            self.add_timed(e.PASSED, e.number(4), type="passed", reason="interrupt")
        else:
            self.add_timed(e.SWITCH, e.number(a & 1), type="switch", runnable=bool(a & 1))

    def random_insn(self) -> Insn:
        sites = tuple((self.random.choice([1, 2, 4, 8, 8, 10, 16, 64]), self.random.random() < 0.4)
                      for _ in range(self.random.choice([0, 0, 1, 2])))
        return Insn(self.random.randbytes(self.random.randint(1, 15)), sites)

    def pick_block(self, cpu: Cpu) -> tuple[int, Block]:
        if not cpu.blocks or self.random.random() < 0.3:
            insns = [self.random_insn() for _ in range(self.random.randint(1, 5))]
            address, flags = self.word(63), self.random.choice([0, 0, e.IS_32BIT, e.IS_KERNEL])
            self.write(e.block(len(cpu.blocks), address, insns, flags=flags))
            cpu.blocks.append(Block(address, insns, flags,
                                    address + sum(len(insn.code) for insn in insns)))
        block_id = self.random.randrange(len(cpu.blocks))
        return block_id, cpu.blocks[block_id]

    def expect_insn(self, block: Block, index: int, accesses: list[Access], target: int | None,
                    unknown: bool = False) -> None:
        ip = block.address + sum(len(insn.code) for insn in block.insns[:index])
        kernel = block.flags == e.IS_KERNEL
        place: Event = {"kernel": kernel, **({"object": "[kernel]"} if kernel else {})}
        self.totals["kernel_instructions" if kernel else "instructions"] += 1
        self.totals["branches"] += target is not None
        if not self.flags & e.ACCESSES:
            if target is not None:
                self.expect(type="branch", to=hex(target), **{"from": hex(ip)}, **place)
            return
        mem = []
        for address, size, store, value in accesses:
            self.totals["stores" if store else "loads"] += 1
            mem.append({"op": "rw"[store], "addr": hex(address), "size": size,
                        **({} if value is None else {"value": hex(value)})})
        if target is not None:
            place["target"] = hex(target)
        if unknown:
            place["mem_unknown"] = True
        self.expect(type="insn", ip=hex(ip), bytes=block.insns[index].code.hex(), mem=mem, **place)

    def use_site(self, block: Block, site: int, size: int, store: bool) -> tuple[bytes, Access]:
        old_address, old_value = block.previous.get(site, (0, 0))
        address, value = self.word(), self.word(8 * size)
        block.previous[site] = address, value
        data = e.signed(address - old_address)
        if not self.flags & e.VALUES:
            return data, (address, size, store, None)
        data += (e.signed(value - old_value, 8 * size) if size <= 8 else
                 value.to_bytes(size, "little"))
        return data, (address, size, store, value)

    def add_run(self, cpu: Cpu) -> None:
        block_id, block = self.pick_block(cpu)
        form = self.random.randrange(4)
        count = len(block.insns) if form else self.random.randint(1, len(block.insns))
        data = b""
        if form == 3:
            target = self.word()
            data, block.target = e.signed(target - block.target), target
        for index, insn in enumerate(block.insns[:count]):
            first = sum(len(earlier.sites) for earlier in block.insns[:index])
            used = [self.use_site(block, site, *kind) for site, kind in enumerate(insn.sites, first)
                    if self.flags & e.ACCESSES]
            data += b"".join(encoded for encoded, _ in used)
            self.expect_insn(block, index, [access for _, access in used],
                             block.target if form > 1 and index == count - 1 else None)
        self.write(e.run(block_id, form) + data if form else
                   e.typed(e.PARTIAL, e.number(block_id, count) + data))

    def add_step(self, cpu: Cpu) -> None:
        block_id, block = self.pick_block(cpu)
        flags, count = self.random.randrange(8), self.random.randrange(4) * (self.flags & 1)
        target = self.word() if flags & 1 else None
        data = e.number(block_id, flags)
        if target is not None:
            data += e.signed(target - block.address - len(block.insns[0].code))
        data += e.number(count)
        accesses: list[Access] = []
        for _ in range(count):
            address, store = self.word(), self.random.random() < 0.5
            size = self.random.choice([1, 3, 8, 33, 64, 1 << 40])
            value = self.word(8 * size) if size <= 64 and self.flags & e.VALUES else None
            data += e.number(size << 2 | (value is not None) << 1 | store)
            data += e.signed(address - self.step_address)
            data += b"" if value is None else value.to_bytes(size, "little")
            self.step_address = address
            accesses.append((address, size, store, value))
        self.write(e.typed(e.STEP, data))
        self.expect_insn(block, 0, accesses, target, bool(flags & 2))
