# SPDX-License-Identifier: GPL-2.0
"""Threads that call nameless functions and move between CPUs, with stamps, written in true order.

Each block's first instruction stores its own position.
"""

import random
from dataclasses import dataclass, field

import encoder as e
from encoder import Chunk, Insn

NEVER = 2**64 - 1
FUNCTIONS, DEPTH_MAX = 5, 4
STORE = Insn(b"\x48\x89\x07", ((8, True),))
# By offset in the function: a conditional jump to the last, a call, a loop, a return
BRANCHES = {0: Insn(b"\x74\x0a", kind=2), 5: Insn(b"\xff\xd0", ((8, True),), 5),
            10: Insn(b"\x75\xf6", kind=2), 15: Insn(b"\xf3\xc3", ((8, False),), 6)}


@dataclass
class Thread:
    number: int
    ip: int = 0x1000
    returns: list[int] = field(default_factory=list)
    sequence: int = 0
    cpu: int = -1
    span: int = -1
    tag: int = 0
    window: int = 0
    call: int | None = None
    position: int = 0
    stretch: list[int] = field(default_factory=list)     # its beginning and end


@dataclass(eq=False)
class Cpu:
    chunks: list[Chunk] = field(default_factory=list)
    stamp: int = 0
    blocks: dict[int, list[int]] = field(default_factory=dict)  # id, target, addresses, values


@dataclass
class Expected:
    position: int
    kind: str
    tid: int
    bounds: list[int]
    window: int


class Crowd:
    def __init__(self, seed: int, stretches: int = 300, cpus: int = 3, threads: int = 4,
                 runs: int = 6, calm: float = 0.85) -> None:
        """With the chance @calm, a stretch has no event, new chunk or move to another CPU."""
        self.random = random.Random(seed)
        self.calm = calm
        self.cpus = [Cpu() for _ in range(cpus)]
        self.threads = [Thread(number) for number in range(1, threads + 1)]
        self.expected: list[Expected] = []
        self.position = 0
        self.time = self.stamp = 1000
        self.thread, self.cpu = self.threads[0], self.cpus[0]
        for _ in range(stretches):
            self.add_stretch(self.random.choice(self.threads), runs)
        for thread in self.threads:
            self.add_stretch(thread, runs)
            self.write(e.event(e.EXIT, 0))

    def streams(self) -> list[bytes]:
        return [b"".join(map(bytes, cpu.chunks)) for cpu in self.cpus]

    def pad(self) -> None:
        """Fills the chunks up, which makes a long trace at little cost."""
        for chunk in (chunk for cpu in self.cpus for chunk in cpu.chunks):
            chunk.records += e.typed(999, bytes(64000 - len(chunk.records)))

    def rarely(self) -> bool:
        return self.random.random() > self.calm

    def write(self, records: bytes) -> None:
        self.cpu.chunks[-1].records += records

    def expect(self, kind: str, position: int, bounds: list[int] | None = None) -> None:
        self.expected.append(Expected(position, kind, 100 + self.thread.number,
                                      bounds or self.thread.stretch, self.thread.window))

    def syscall(self, *more: int) -> bytes:
        return e.typed(e.SYSCALL, e.number(0, 2 * (self.thread.call or 0), *[0] * 7, *more))

    def add_chunk(self) -> None:
        thread, cpu, number = self.thread, self.cpu, self.cpus.index(self.cpu)
        last = cpu.chunks[-1] if cpu.chunks else Chunk(b"", span=-1)
        span, index = last.span, last.span_index + 1
        if span < 0 or self.random.random() < 0.15:
            span, index, cpu.blocks = span + 1, 0, {}
        self.time += 10
        cpu.chunks.append(Chunk(b"", number, 100, 100 + thread.number, thread.number,
                                thread.sequence, self.time, span, index, stamp=self.stamp))
        if not thread.sequence:
            self.write(e.event(e.START, 0, 0))
            # They are never listed again, and r15 holds the thread's number.
            self.write(e.typed(e.REGISTERS, e.number(0, 2**19 - 1, *[thread.number] * 19)))
        if (thread.cpu, thread.span) != (number, span):
            self.write(e.typed(e.COMM, e.string(b"t%d" % thread.number)))
            self.write(e.event(e.TAG, thread.tag) if thread.tag else b"")
            self.write(e.event(e.WINDOW, 3, thread.window) if thread.window else b"")
            self.write(b"" if thread.call is None else self.syscall(1))
        thread.sequence, thread.cpu, thread.span = thread.sequence + 1, number, span

    def add_stretch(self, thread: Thread, runs: int) -> None:
        moves = thread.cpu < 0 or self.rarely()
        cpu = self.random.choice(self.cpus) if moves else self.cpus[thread.cpu]
        goes_on = (cpu.chunks and cpu.chunks[-1].thread == thread.number and
                   cpu is self.cpus[thread.cpu] and len(cpu.chunks[-1].records) < 40000)
        # Of two equal stamps, the lower CPU's comes first.
        ties = thread is not self.thread and self.cpus.index(cpu) > self.cpus.index(self.cpu)
        if not (ties and not moves and self.rarely()):
            self.stamp += 5
        self.thread, self.cpu = thread, cpu
        lead = self.random.choice([0, 3]) if goes_on else 0
        if goes_on:
            self.write(e.typed(e.STAMP, e.number(self.stamp - cpu.stamp, lead)))
        else:
            self.add_chunk()
        cpu.stamp = self.stamp
        thread.stretch[1:] = [self.stamp - lead]
        thread.stretch = [self.stamp, NEVER]
        if thread.call is not None:
            self.write(e.event(e.SYSRET, 0))
            self.expect("sysret", self.position)
            thread.call = None
        if not lead and thread.position and self.rarely():
            self.write(e.event(e.FAULT, thread.ip, 0))
            self.expect("fault", thread.position)
        self.add_run([self.stamp - lead, self.stamp] if lead else None)
        for _ in range(self.random.randrange(runs)):
            if self.rarely() and self.rarely():
                self.add_chunk()
            self.add_run(None)
        if self.rarely():
            self.add_event()

    def add_event(self) -> None:
        thread, choice = self.thread, self.random.randrange(3)
        if choice == 0:
            thread.tag += 1
            self.write(e.event(e.TAG, thread.tag))
        elif choice == 1:
            self.write(e.event(e.WINDOW, not thread.window, thread.number))
            thread.window = 0 if thread.window else thread.number
        else:
            thread.call = self.random.randrange(1, 9)
            self.write(self.syscall())
            self.expect("syscall", self.position)

    def choose_target(self) -> int | None:
        thread = self.thread
        offset, function = thread.ip % 0x1000, thread.ip & -0x1000
        if offset == 5:
            thread.returns.append(thread.ip + 5)
            return 0x1000 * self.random.randint(2, FUNCTIONS)
        if offset == 15:
            return thread.returns.pop()
        if offset == 10:
            return function + 5 if not thread.returns or self.random.random() < 0.3 else None
        leaf = len(thread.returns) >= self.random.randint(1, DEPTH_MAX)
        return function + 15 if leaf else None

    def add_run(self, atomic: list[int] | None) -> None:
        thread, blocks = self.thread, self.cpu.blocks
        branch = BRANCHES[thread.ip % 0x1000]
        if thread.ip not in blocks:
            self.write(e.block(len(blocks), thread.ip, [STORE, branch]))
            blocks[thread.ip] = [len(blocks), thread.ip + 5, 0, 0, 0, 0]
        state, target = blocks[thread.ip], self.choose_target()
        slot = 0x100000 * thread.number - 8 * (len(thread.returns) + (branch.kind == 6))
        data = [0x800, self.position, slot, 0][:4 if branch.sites else 2]
        self.write(e.run(state[0], 1 if target is None else 3) +
                   (b"" if target is None else e.signed(target - state[1])) +
                   b"".join(e.signed(new - old) for new, old in zip(data, state[2:])))
        state[1:2 + len(data)] = [target or state[1], *data]
        self.cpu.chunks[-1].instructions += 2
        self.expect("insn", self.position, atomic)
        self.expect("insn", self.position + 1)
        thread.position = self.position = self.position + 2
        thread.ip = target or thread.ip + 5
