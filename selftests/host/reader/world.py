# SPDX-License-Identifier: GPL-2.0
"""Random processes: their trace, their true memory, and a plain model of what can be known."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import encoder as e
import library as lib
import script as s
from library import NOWHERE

# Each area is two pages, of which only the bytes around their boundary are used.
OLD, HEAP, MOVED, DATA, CONSTANT, SHARED = (0x10000 * number for number in range(1, 7))
SIZE, FIRST_USED, USED = 0x2000, 0xfe0, 0x40
FILE = bytes(random.Random(0).randbytes(0x1010)).ljust(SIZE, b"\0")
RANGED = lib.LOAD | lib.STORE | lib.WRITE | lib.PERHAPS | lib.MAPPING


@dataclass(eq=False)
class Space:
    memory: dict[int, bytes]        # the used bytes of each area that is mapped
    unseen: frozenset[int] = frozenset()    # threads


@dataclass
class Deed:
    what: int           # as in a search; 0 if none finds it
    position: int
    by_insn: bool
    pid: int
    tid: int
    space: Space
    unseen: bool        # code was running unrecorded, just before it
    address: int = 0
    length: int = 0
    value: bytes = b""
    source: tuple[Space, int] | None = None
    barrier: bool = False


@dataclass
class Snapshot:
    """Of a position"""
    deeds: int
    processes: dict[int, tuple[Space, dict[int, bytes], bool]]
    threads: list[tuple[int, int, bool]] = field(default_factory=list)


class World(s.Script):
    def __init__(self, seed: int, folder: Path, steps: int = 400, unrest: float = 0.03) -> None:
        """With the chance @unrest, a step is something that the trace does not show."""
        super().__init__()
        self.random = random.Random(seed)
        path = folder / "data"
        if not path.exists():
            path.write_bytes(FILE[:0x1010])
        self.file = e.identity(bytes(path), b"", 0x1010, path.stat().st_mtime_ns)
        self.deeds: list[Deed] = []
        self.snapshots: list[Snapshot] = []
        self.threads = {7: 7}
        self.spaces: dict[int, Space] = {}
        self.tid = self.last_tid = 7
        self.shared = 0
        self.has_ended = False
        self.switch_to(7, first=True)
        for _ in range(steps):
            if self.random.random() < 0.2:
                self.switch_to(self.random.choice(list(self.threads)))
            self.come_back()
            self.access()
            if self.random.random() < unrest:
                self.random.choice([self.unlisted_call, self.go_unseen, self.perhaps])()
            elif self.random.random() < 0.15:
                self.random.choice([self.read, self.read, self.signal, self.remap, self.remap,
                                    self.copy, self.copy, self.fill, self.spawn, self.leave])()
        for tid in list(self.threads):
            self.switch_to(tid)
            self.come_back()
            self.access()
        self.snapshot()
        for tid in self.threads:
            self.switch_to(tid)
            self.end()
            self.note(lib.EXIT)

    @property
    def pid(self) -> int:
        return self.threads[self.tid]

    @property
    def space(self) -> Space:
        return self.spaces[self.pid]

    def note(self, what: int, address: int = 0, length: int = 0, by_insn: bool = False,
             **more: bytes | bool | tuple[Space, int]) -> None:
        self.deeds.append(Deed(what, self.position - by_insn, by_insn, self.pid, self.tid,
                               self.space, bool(self.space.unseen), address, length,
                               **more))  # type: ignore[arg-type]

    def snapshot(self) -> None:
        self.snapshots.append(Snapshot(
            len(self.deeds),
            {pid: (space, {**space.memory, SHARED: self.shared_bytes()}, bool(space.unseen))
             for pid, space in self.spaces.items() if pid in self.threads.values()},
            [(pid, tid, tid not in self.spaces[pid].unseen) for tid, pid in self.threads.items()]))

    def shared_bytes(self) -> bytes:
        return bytes([self.shared]) * USED

    def switch_to(self, tid: int, first: bool = False) -> None:
        """No two threads run at once."""
        if self.cpus and not self.has_ended:
            self.stretch()
            self.write(e.event(e.SWITCH, 1))
        self.tid, self.has_ended = tid, False
        self.turn(tid, self.pid, self.random.randrange(3), self.random.random() < 0.3)
        if first and self.pid not in self.spaces:
            self.spaces[self.pid] = Space({})
            self.note(lib.START)
            self.load_program()
        elif first:
            self.note(lib.START)

    def end(self) -> None:
        self.stretch()
        super().end()
        self.has_ended = True

    def load_program(self) -> None:
        used = FILE[FIRST_USED:][:USED]
        self.space.memory.update({OLD: self.random.randbytes(USED), DATA: used, CONSTANT: used})
        self.list_regions((OLD, OLD + SIZE, s.R | s.W, s.ANONYMOUS),
                          (DATA, DATA + SIZE, s.R | s.W | s.PRISTINE, self.file),
                          (CONSTANT, CONSTANT + SIZE, s.R | s.PRISTINE, self.file),
                          (SHARED, SHARED + SIZE, s.R | s.W | s.SHARED, s.ANONYMOUS))
        self.note(0, DATA, SIZE, value=FILE)

    def place(self, size: int, writable: bool = True) -> int:
        areas = [area for area in self.space.memory if area != CONSTANT or not writable]
        return self.random.choice(areas) + FIRST_USED + self.random.randint(0, USED - size)

    def peek(self, address: int, size: int) -> bytes:
        return self.space.memory[address & -SIZE][address % SIZE - FIRST_USED:][:size]

    def poke(self, address: int, value: bytes) -> None:
        old, offset = self.space.memory[address & -SIZE], address % SIZE - FIRST_USED
        self.space.memory[address & -SIZE] = old[:offset] + value + old[offset + len(value):]

    def run(self, *accesses: s.Access, code: bytes = s.MOVE) -> None:
        ip = s.CODE + 4 * self.random.randrange(40) + 0x100 * code[1]
        self.snapshot()
        self.step(*accesses, code=code, ip=ip)
        self.note(lib.INSN, ip, len(code), True)

    def access(self) -> None:
        size, choice = self.random.choice([1, 2, 4, 8, 16]), self.random.random()
        if choice < 0.1:
            self.shared = min(255, self.shared + (choice < 0.03))
            address, value, store = SHARED + FIRST_USED, self.shared_bytes()[:size], False
        elif choice < 0.6:
            address, store = self.place(size, writable=False), False
            value = self.peek(address, size)
        else:
            address, value, store = self.place(size), self.random.randbytes(size), True
        self.run((address, size, store, value))
        self.note(lib.STORE if store else lib.LOAD, address, size, True, value=value)
        if store:
            self.poke(address, value)

    def copy(self) -> None:
        source, target = self.place(20, writable=False), self.place(20)
        self.registers(flags=0x602 if target > source else 0x202)
        self.run((source, 20, False, b""), (target, 20, True, b""), code=s.MOVSB)
        self.note(lib.LOAD, source, 20, True)
        self.note(lib.STORE, target, 20, True, source=(self.space, source))
        self.poke(target, self.peek(source, 20))

    def fill(self) -> None:
        target, pattern = self.place(24), self.random.randbytes(8)
        self.registers(int.from_bytes(pattern, "little"))
        self.run((target, 24, True, b""), code=s.STOSD)
        self.note(lib.STORE, target, 24, True, value=pattern[:4] * 6)
        self.poke(target, pattern[:4] * 6)

    def system_call(self, number: int, *arguments: int, result: int = 0, writes: bytes = b"",
                    during: tuple[int, int, int, bytes] | None = None) -> None:
        self.call(number, *arguments, result=result, writes=writes)
        self.note(lib.SYSCALL)
        if during:
            self.note(*during[:3], value=during[3], barrier=during[2] == NOWHERE)
        self.note(lib.SYSRET)

    def read(self) -> None:
        address, value = self.place(12), self.random.randbytes(12)
        told = self.random.choice([value, b""])
        self.system_call(s.READ, writes=e.memory(e.BY_CALL, address, 12, told),
                         during=(lib.WRITE, address, 12, told))
        self.poke(address, value)

    def signal(self) -> None:
        address, value = self.place(9), self.random.randbytes(9)
        self.write(e.event(e.SIGNAL, 10, 0, s.CODE), e.memory(e.BY_SIGNAL, address, 9, value))
        self.note(lib.SIGNAL)
        self.note(lib.WRITE, address, 9, value=value)
        self.poke(address, value)

    def perhaps(self) -> None:
        address = self.place(30)
        self.system_call(s.IOCTL, writes=e.memory(e.PERHAPS, address, 30),
                         during=(lib.PERHAPS, address, 30, b""))
        self.poke(address + 5, self.random.randbytes(10))

    def unlisted_call(self) -> None:
        self.system_call(s.IOCTL, writes=e.memory(e.PERHAPS, 0, 0),
                         during=(lib.PERHAPS, 0, NOWHERE, b""))
        self.poke(self.place(30), self.random.randbytes(30))

    def go_unseen(self) -> None:
        self.write(e.event(e.LOST, 2))
        self.note(lib.GAP, barrier=True)
        self.space.unseen |= {self.tid}
        self.poke(self.place(30), self.random.randbytes(30))

    def come_back(self) -> None:
        if self.tid in self.space.unseen:
            self.poke(self.place(30), self.random.randbytes(30))
            self.write(e.event(e.RESUME, s.CODE))
            self.note(lib.GAP, barrier=True)
            self.space.unseen -= {self.tid}

    def remap(self) -> None:
        memory, choice = self.space.memory, self.random.randrange(3)
        area = HEAP if HEAP in memory else MOVED
        if area not in memory:
            self.system_call(s.MMAP, 0, SIZE - 9, s.R | s.W, 0x22, result=area)
        elif choice == 0:
            self.system_call(s.MADVISE, area, SIZE, 4)
        elif choice == 1:
            self.system_call(s.MUNMAP, area, SIZE, during=(lib.MAPPING, area, SIZE, b""))
            del memory[area]
            return
        else:
            other = HEAP + MOVED - area
            self.system_call(s.MREMAP, area, SIZE, SIZE, 1, result=other)
            self.note(lib.MAPPING, other, SIZE, source=(self.space, area))
            self.note(lib.MAPPING, area, SIZE)
            memory[other] = memory.pop(area)
            return
        self.note(lib.MAPPING, area, SIZE, value=bytes(SIZE))
        memory[area] = bytes(USED)

    def spawn(self) -> None:
        if len(self.threads) > 4:
            return
        self.last_tid += 1
        parent, child, kind = self.space, self.last_tid, self.random.choice("tfv")
        pid = self.pid if kind == "t" else child
        self.write(e.event(e.FORK, pid, child, kind != "f"))
        self.note(lib.FORK)
        self.threads[child] = pid
        self.spaces[pid] = Space(dict(parent.memory)) if kind == "f" else parent
        self.switch_to(child, first=True)
        if kind == "f":
            self.note(0, 0, NOWHERE, source=(parent, 0))
            self.deeds[-1].unseen = bool(parent.unseen)

    def leave(self) -> None:
        if list(self.threads.values()).count(self.pid) == 1 and self.random.random() < 0.3:
            self.write(e.typed(e.EXEC, e.number(0) + e.string(b"/bin/other")))
            self.spaces[self.pid] = Space({})
            self.note(lib.EXEC)
            self.load_program()
        elif len(self.threads) > 1:
            self.end()
            self.note(lib.EXIT)
            del self.threads[self.tid]
            self.switch_to(self.random.choice(list(self.threads)))

    def left_by(self, index: int, address: int) -> int | None:
        deed = self.deeds[index]
        if deed.source:
            space, source = deed.source
            return self.known(space, index - deed.by_insn, deed.unseen,
                              source + address - deed.address)
        return deed.value[address - deed.address] if deed.value else None

    def nearest(self, space: Space, indexes: range, address: int) -> int | None:
        for index in indexes:
            deed = self.deeds[index]
            is_silent = deed.what == lib.INSN or (deed.what == lib.LOAD and not deed.value)
            if deed.space is space and not is_silent and (
                    deed.barrier or 0 <= address - deed.address < deed.length):
                return index
        return None

    def known(self, space: Space, deeds: int, unseen: bool, address: int,
              position: int | None = None) -> int | None:
        """The rules, for one byte after so many deeds"""
        if address & -SIZE == CONSTANT:
            return FILE[address - CONSTANT]
        last = self.nearest(space, range(deeds - 1, -1, -1), address)
        following = self.nearest(space, range(deeds, len(self.deeds)), address)
        before = None if last is None else self.left_by(last, address)
        after = None
        if following is not None and self.deeds[following].what == lib.LOAD:
            after = self.left_by(following, address)
            if self.deeds[following].position == position:
                return after
        if unseen or address & -SIZE == SHARED:
            return before if before == after else None
        return after if before is None else before
