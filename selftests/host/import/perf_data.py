# SPDX-License-Identifier: GPL-2.0
"""Writes perf.data files as "perf record" does, around a hardware trace."""

import re
import struct
import subprocess
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

PMU = 8
ANY = 0xffffffff
MMAP2, LOST, COMM, EXIT, FORK, AUX, ITRACE_START, SWITCH, TEXT_POKE, HW_ID = (
    10, 2, 3, 4, 7, 11, 12, 14, 20, 21)
ATTR, BUILD_ID, FINISHED_ROUND, AUXTRACE_INFO, AUXTRACE, TIME_CONV, COMPRESSED = (
    64, 67, 68, 70, 71, 79, 81)
USER, MISC_EXEC, MISC_OUT, MISC_PREEMPT = 2, 1 << 13, 1 << 13, 1 << 14
TRUNCATED, RAW = 1, 0x100


def padded(data: bytes, unit: int = 8) -> bytes:
    return data + bytes(-len(data) % unit)


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def build_id_of(path: str | Path) -> bytes:
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    return bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", notes)))


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    offset: int
    path: str
    build_id: bytes = b""
    inode: int = 0


@dataclass(frozen=True)
class Place:
    """Who wrote a record, where and when"""
    pid: int
    tid: int
    cpu: int = 0
    time: int = 0


class PerfData:
    def __init__(self, kind: int, info: list[int], config: int, per_cpu: bool, timed: bool) -> None:
        self.config, self.per_cpu, self.timed = config, per_cpu, timed
        self.records = [record(AUXTRACE_INFO, words(kind, *info))] if kind else []
        self.build_ids: dict[str, bytes] = {}
        self.buffers: list[int] = []

    def add(self, kind: int, body: bytes, at: Place, misc: int = 0) -> None:
        trailer = (struct.pack("<II", at.pid, at.tid) + words(at.time) * self.timed +
                   words(at.cpu) * self.per_cpu + words(1))
        self.records.append(record(kind, padded(body) + trailer, misc))

    def name(self, at: Place, name: str, execs: bool = False) -> None:
        self.add(COMM, struct.pack("<II", at.pid, at.tid) + name.encode() + b"\0", at,
                 MISC_EXEC * execs)

    def map(self, at: Place, mapping: Mapping) -> None:
        if mapping.build_id:
            self.build_ids[mapping.path] = mapping.build_id
        self.add(MMAP2, struct.pack("<II", at.pid, at.tid) +
                 words(mapping.start, mapping.end - mapping.start, mapping.offset, 0, mapping.inode,
                       0, 2 << 32 | 5) + mapping.path.encode() + b"\0", at, USER)

    def fork(self, parent: Place, pid: int, tid: int) -> None:
        self.add(FORK, struct.pack("<4IQ", pid, parent.pid, tid, parent.tid, parent.time), parent)

    def exit(self, at: Place) -> None:
        self.add(EXIT, struct.pack("<4IQ", at.pid, 1, at.tid, 1, at.time), at)

    def start(self, at: Place) -> None:
        self.add(ITRACE_START, struct.pack("<II", at.pid, at.tid), at)

    def fragment(self, at: Place, start: int, end: int, flags: int = 0) -> None:
        self.add(AUX, words(start, end - start, flags), at)

    def trace(self, at: Place, data: bytes, piece: int = 1 << 20) -> None:
        """Cut into pieces of that size, or if it is 0 at each PSB. Each is padded."""
        buffer = at.cpu if self.per_cpu else at.tid
        self.buffers += [buffer] * (buffer not in self.buffers)
        starts = (range(0, len(data), piece) if piece else
                  [0, *(psb.start() for psb in re.finditer(b"(\x02\x82){8}", data) if psb.start())])
        for done, end in pairwise([*starts, len(data)]):
            part = padded(data[done:end])
            whose = ((at.cpu, at.tid, at.cpu) if self.per_cpu else
                     (self.buffers.index(buffer), at.tid, ANY))
            self.records.append(record(AUXTRACE, words(len(part), done, at.time) +
                                       struct.pack("<4I", *whose, 0)) + part)

    def attributes(self) -> bytes:
        # IP, TID and IDENTIFIER; TIME; CPU
        sample_type = 0x10003 | 4 * self.timed | 0x80 * self.per_cpu
        # mmap, comm, task, sample_id_all, mmap2, comm_exec; exclude_kernel; context_switch
        flags = 0x1842320 | self.per_cpu << 26
        return (struct.pack("<II", PMU, 128) + words(self.config, 1, sample_type, 0, flags)
                ).ljust(128, b"\0")

    def build_id_records(self, kind: int) -> bytes:
        return b"".join(record(kind, struct.pack("<i20sI", -1, id, len(id)) +
                               padded(path.encode() + b"\0", 64), USER | 1 << 15)
                        for path, id in self.build_ids.items())

    def index(self, start: int) -> bytes:
        """Where the pieces of trace are"""
        places = accumulate(map(len, self.records), initial=start)
        entries = [words(place, 48) for place, each in zip(places, self.records)
                   if each[0] == AUXTRACE]
        return words(len(entries)) + b"".join(entries)

    def file(self) -> bytes:
        data = b"".join(self.records) + record(FINISHED_ROUND, b"")
        start = 104 + 8 + 144
        cpu_counts = struct.pack("<II", 4, 4)
        features = {2: self.build_id_records(0), 7: cpu_counts, 18: self.index(start)}
        table, at = b"", start + len(data) + 16 * len(features)
        for contents in features.values():
            table += words(at, len(contents))
            at += len(contents)
        return (b"PERFILE2" + words(104, 144, 112, 144, start, len(data), 0, 0,
                                    sum(1 << bit for bit in features), 0, 0, 0, 1) +
                self.attributes() + words(104, 8) + data + table + b"".join(features.values()))

    def piped(self) -> bytes:
        return (b"PERFILE2" + words(16) + record(ATTR, self.attributes() + words(1)) +
                self.build_id_records(BUILD_ID) + b"".join(self.records))

    def compress(self) -> None:
        """The kernel's records become one stream, as with -z."""
        own = [each for each in self.records if each[0] >= ATTR]
        packed = subprocess.check_output(
            ["zstd", "-c"], input=b"".join(each for each in self.records if each[0] < ATTR))
        self.records = [own[0], *(record(COMPRESSED, packed[at:at + 100])
                                  for at in range(0, len(packed), 100)), *own[1:]]
