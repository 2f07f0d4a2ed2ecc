# SPDX-License-Identifier: GPL-2.0
"""Calls libitrace's history, as a program that links with it would."""

import ctypes as c
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from case import BUILD

LIBRARY = c.CDLL(str(BUILD / "libitrace.so"))
LIBRARY.itrace_error.restype = c.c_char_p
LIBRARY.itrace_position.restype = c.c_uint64
U32, U64, POINTER = c.c_uint32, c.c_uint64, c.c_void_p
NOWHERE = 2**64 - 1
EVERY_INSN, STACKS, REGISTERS, MEMORY = 1, 8, 32, 128
(INSN, LOAD, STORE, WRITE, PERHAPS, MAPPING, GAP, WINDOW, SKIPPED, SYSCALL, SYSRET, SIGNAL, FAULT,
 START, FORK, EXEC, EXIT, STOP) = (1 << bit for bit in range(18))
Interrupted = c.CFUNCTYPE(c.c_bool, POINTER)
ReadEnd = c.CFUNCTYPE(c.c_size_t, POINTER, U64, c.c_size_t, POINTER)


def structure(**fields: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


ReaderOptions = structure(size=c.c_size_t, flags=U64, warn=POINTER, context=POINTER)
Options = structure(size=c.c_size_t, flags=U64, interrupted=Interrupted, context=POINTER,
                    folder=c.c_char_p, segment=U64)
Event = structure(size=c.c_size_t, type=U32, cpu=U32, pid=U32, tid=U32)
Object = structure(size=c.c_size_t, index=c.c_size_t, path=c.c_char_p)
Function = structure(size=c.c_size_t, index=c.c_size_t, name=c.c_char_p)
Frame = structure(size=c.c_size_t, caller=POINTER, function=c.POINTER(Function), kind=U32,
                  depth=U32, resumed=c.c_bool, site=POINTER, site_ip=U64)
Thread = structure(pid=U32, tid=U32, name=c.c_char * 16, recorded=c.c_bool)
Mapping = structure(start=U64, length=U64, offset=U64, object=c.POINTER(Object), flags=U32)
Load = structure(mapping=Mapping, pid=U32, begin=U64, end=U64)
Range = structure(start=U64, length=U64, pid=U32, begin=U64, end=U64)
Hit = structure(size=c.c_size_t, what=U32, pid=U32, tid=U32, by_insn=c.c_bool, position=U64,
                address=U64, length=U64, cause=U32, number=c.c_int64, cursor=U64 * 2)
Search = structure(size=c.c_size_t, what=U32, backwards=c.c_bool, start=U64, after=c.POINTER(Hit),
                   distance=U64, pid=U32, tid=U32, ranges=c.POINTER(Range), range_count=c.c_size_t,
                   addresses=c.POINTER(U64), address_count=c.c_size_t)
Doubts = structure(size=c.c_size_t, unrecorded=U32, shared=c.c_bool, perhaps=Hit, remapped=Hit,
                   disagreeing=Hit, unordered=Hit)
LIBRARY.itrace_stack.restype = POINTER


def sized(kind: Any, **fields: Any) -> Any:
    return kind(size=c.sizeof(kind), **fields)


def call(name: str, *arguments: Any) -> int:
    result: int = getattr(LIBRARY, "itrace_" + name)(
        *(U64(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(-result, LIBRARY.itrace_error().decode())
    return result


def bytes_by(name: str, *arguments: Any, size: int) -> list[int | None]:
    data, known = (c.c_uint8 * size)(), (c.c_bool * size)()
    assert call(name, *arguments, size, data, known) == all(known)
    return [byte if is_known else None for byte, is_known in zip(data, known)]


class Reader:
    def __init__(self, paths: Sequence[Path], flags: int = 0) -> None:
        self.handle = POINTER()
        call("open", c.byref(self.handle), (c.c_char_p * len(paths))(*map(os.fsencode, paths)),
             len(paths), c.byref(sized(ReaderOptions, flags=flags)))

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: Any) -> None:
        LIBRARY.itrace_close(self.handle)

    def events(self) -> Iterator[Any]:
        event = c.POINTER(Event)()
        while call("next", self.handle, c.byref(event)):
            yield event

    def insns(self) -> Iterator[int]:
        """Gives their positions."""
        return (LIBRARY.itrace_position(self.handle) for event in self.events()
                if event[0].type == 1)

    def stack(self) -> list[tuple[bytes, int, int]]:
        frames, address = [], LIBRARY.itrace_stack(self.handle)
        while address:
            frame = Frame.from_address(address)
            frames.append((frame.function[0].name, frame.kind, frame.site_ip))
            address = frame.caller
        return frames

    def stack_at(self, position: int) -> list[tuple[bytes, int, int]]:
        call("seek", self.handle, position)
        assert next(self.insns()) == position
        return self.stack()

    def decoded(self) -> int:
        """How many instructions it has, since it last went to a cut."""
        LIBRARY.itrace_totals.restype = c.POINTER(U64)
        return int(LIBRARY.itrace_totals(self.handle)[1])


class History(Reader):
    def __init__(self, paths: Sequence[Path], segment: int = 0, folder: Path | None = None,
                 flags: int = 0, at_once: bool = False) -> None:
        super().__init__(paths, flags)
        self.history = POINTER()
        self.polls = 0          # there is one for each segment that is decoded
        self.patience = NOWHERE
        self.options = sized(Options, flags=at_once, segment=segment,
                             folder=folder and os.fsencode(folder),
                             interrupted=Interrupted(self.poll))
        self.read_end: Any = None
        call("history_open", c.byref(self.history), self.handle, c.byref(self.options))

    def __exit__(self, *_: Any) -> None:
        LIBRARY.itrace_history_close(self.history)
        super().__exit__()

    def poll(self, _: Any) -> bool:
        self.polls += 1
        return self.polls > self.patience

    def listed(self, name: str, kind: Any, *arguments: int) -> Any:
        items, count = c.POINTER(kind)(), c.c_size_t()
        call(name, self.history, *arguments, c.byref(items), c.byref(count))
        return items[:count.value]

    def threads(self, position: int) -> list[tuple[int, int, bool]]:
        return [(each.pid, each.tid, each.recorded)
                for each in self.listed("threads_at", Thread, position)]

    def mappings(self, pid: int, position: int) -> list[tuple[int, int, int]]:
        return [(each.start, each.start + each.length, each.flags & 15)
                for each in self.listed("mappings_at", Mapping, pid, position)]

    def loads(self) -> list[tuple[bytes, int, int, int]]:
        return [(each.mapping.object[0].path, each.pid, each.begin, each.end)
                for each in self.listed("loads", Load)]

    def around(self, tid: int, position: int) -> tuple[int, int]:
        last, following = U64(), U64()
        call("thread_around", self.history, tid, position, c.byref(last), c.byref(following))
        return last.value, following.value

    def memory(self, pid: int, position: int, address: int, size: int) -> list[int | None]:
        return bytes_by("memory_at", self.history, pid, position, address, size=size)

    def end_with(self, pid: int, byte: int) -> None:
        self.read_end = ReadEnd(lambda _, __, size, data: c.memset(data, byte, size) and size)
        LIBRARY.itrace_history_set_end(self.history, pid, self.read_end, None)

    def hits(self, what: int, start: int, ranges: Sequence[tuple[int, ...]] = (),
             addresses: Sequence[int] = (), **fields: int) -> Iterator[Any]:
        search = sized(Search, what=what, start=start, **fields,
                       ranges=(Range * len(ranges))(*ranges), range_count=len(ranges),
                       addresses=(U64 * len(addresses))(*addresses), address_count=len(addresses))
        while call("search", self.history, c.byref(search), c.byref(hit := sized(Hit))):
            yield hit
            search.after = c.pointer(hit)

    def doubts(self, address: int, position: int) -> Any:
        """Of the last write before the position; None if there are none."""
        hit = next(self.hits(STORE | WRITE, position, [(address, 1)], backwards=True))
        doubts = sized(Doubts)
        return doubts if call("doubt", self.history, c.byref(hit), c.byref(Range(address, 1)),
                              position, c.byref(doubts)) else None
