# SPDX-License-Identifier: GPL-2.0
"""Reads a drmemtrace file, and asserts what DynamoRIO's reader and invariant checker do."""

import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

READ, WRITE = 0, 1
PLAIN, JUMP, JUMP_INDIRECT, CALL, CALL_INDIRECT, RETURN = 10, 11, 12, 14, 15, 16
THREAD, THREAD_EXIT, PID, HEADER, FOOTER, MARKER = 22, 23, 24, 25, 26, 28
NO_FETCH, SYSENTER, ENCODING, TAKEN, UNTAKEN = 29, 31, 47, 48, 49
INDIRECT = {JUMP_INDIRECT, CALL_INDIRECT, RETURN}
BRANCHES = INDIRECT | {JUMP, CALL, TAKEN, UNTAKEN}

EVENT, XFER, TIME, CPU = range(4)
FILE_TYPE, LINE_SIZE, VERSION, WINDOW, PAGE_SIZE = 9, 10, 12, 14, 18
SYSCALL, BLOCKING, KERNEL_START, KERNEL_END, TARGET, SIGNAL = 25, 26, 27, 28, 29, 40

ARM64, X86_32, X86_64, LACKS_DATA, ENCODINGS, HAS_KERNEL = 8, 0x20, 0x40, 0x100, 0x200, 0x1000
SYSCALL_CODES = {b"\x0f\x05", b"\x01\x00\x00\xd4"}


@dataclass
class Fetch:
    type: int
    ip: int
    length: int
    code: bytes | None
    kernel: bool
    target: int = 0     # of an indirect branch
    repeats: int = 0    # without a fetch
    accesses: list[tuple[int, int, int]] = field(default_factory=list)  # type, address, size

    def leads_to(self, ip: int) -> bool:
        if self.type in INDIRECT:
            return ip == self.target
        if self.type in (PLAIN, UNTAKEN):
            return ip == self.ip + self.length
        if self.type == SYSENTER or not self.code or self.code[0] not in (0xe8, 0xe9, 0xeb):
            return True
        return self.length == 4 or ip == (self.ip + self.length + int.from_bytes(
            self.code[1:], "little", signed=True)) % 2**64


class ThreadFile:
    def __init__(self, path: Path) -> None:
        records = list(struct.iter_unpack("<HHQ", path.read_bytes()))
        self.type, self.tid, self.pid, self.line_size, self.page_size = (
            value for _, _, value in records[2:7])
        assert records[:2] == [(HEADER, 0, 5), (MARKER, VERSION, 5)]
        assert [record[:2] for record in records[2:9]] == [
            (MARKER, FILE_TYPE), (THREAD, 4), (PID, 4), (MARKER, LINE_SIZE), (MARKER, PAGE_SIZE),
            (MARKER, TIME), (MARKER, CPU)]
        assert records[-2:] == [(THREAD_EXIT, 4, self.tid), (FOOTER, 0, 0)]

        self.fetches: list[Fetch] = []
        self.markers: list[tuple[int, int]] = []
        self.since_fetch: list[int] = []            # markers
        self.interrupted: list[tuple[int, Fetch | None]] = []
        self.in_context: Fetch | None = None        # the last fetch at this depth of signals
        self.return_ip = self.time = self.windows = 0
        self.in_kernel = False
        self.read_body(records[7:-2])
        assert self.fetches and not self.in_kernel and not self.lacks_number()

    def read_body(self, records: list[tuple[int, ...]]) -> None:
        codes: dict[int, bytes] = {}
        code, target = b"", 0
        for kind, size, value in records:
            if kind in (READ, WRITE):
                assert size and not self.since_fetch
                self.fetches[-1].accesses.append((kind, value, size))
            elif kind == ENCODING:
                code += value.to_bytes(8, "little")[:size]
            elif kind == NO_FETCH:
                assert (value, size) == (self.fetches[-1].ip, self.fetches[-1].length)
                self.fetches[-1].repeats += 1
            elif (kind, size) == (MARKER, TARGET):
                target = value
            elif kind == MARKER:
                self.mark(size, value)
            else:
                assert kind in BRANCHES or kind in (PLAIN, SYSENTER), kind
                assert bool(target) == (kind in INDIRECT)
                if code:
                    codes[value] = code
                assert not self.type & ENCODINGS or len(codes[value]) == size
                self.fetch(Fetch(kind, value, size, codes.get(value), self.in_kernel, target))
                code, target = b"", 0

    def lacks_number(self) -> bool:
        return self.fetches[-1].code in SYSCALL_CODES and SYSCALL not in self.since_fetch

    def fetch(self, fetch: Fetch) -> None:
        if self.fetches:
            last = self.fetches[-1]
            transfers = [kind for kind in self.since_fetch if kind in (EVENT, XFER)]
            assert transfers or WINDOW in self.since_fetch or last.leads_to(fetch.ip), (last, fetch)
            assert transfers[-1:] != [XFER] or self.return_ip in (0, fetch.ip), fetch
            assert last.type not in BRANCHES or TIME not in self.since_fetch, last
            assert not self.lacks_number(), last
        self.fetches.append(fetch)
        self.in_context = fetch
        self.since_fetch = []

    def mark(self, kind: int, value: int) -> None:
        last = self.in_context
        if kind == EVENT:
            assert value and (not last or WINDOW in self.since_fetch or value == last.ip or
                              last.leads_to(value) or value == self.return_ip), (last, value)
            self.interrupted.append((value, last))
            self.in_context = None
        elif kind == XFER:
            assert value
            self.return_ip, self.in_context = (self.interrupted or [(0, None)]).pop()
        elif kind == TIME:
            assert value >= max(self.time, 1)
            self.time = value
        elif kind == WINDOW:
            assert value == self.windows
            self.windows += 1
        elif kind == SYSCALL:
            assert last and (not last.code or last.code in SYSCALL_CODES)
        elif kind in (KERNEL_START, KERNEL_END):
            assert self.type & HAS_KERNEL and self.in_kernel == (kind == KERNEL_END)
            assert value == self.values(SYSCALL)[-1]
            assert self.in_kernel or self.since_fetch[-1] in (SYSCALL, BLOCKING)
            self.in_kernel = not self.in_kernel
        self.since_fetch.append(kind)
        self.markers.append((kind, value))

    def values(self, kind: int) -> list[int]:
        return [value for each, value in self.markers if each == kind]

    def types(self) -> Counter[int]:
        return Counter(fetch.type for fetch in self.fetches)
