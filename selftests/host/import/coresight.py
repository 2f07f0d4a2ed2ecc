# SPDX-License-Identifier: GPL-2.0
"""Writes the ETMv4 and ETE packets of programs/counted.S, after Arm's specification."""

import subprocess
from functools import cache
from pathlib import Path

from perf_data import PMU, Mapping, PerfData, build_id_of
from traced import FOLDER, PROGRAMS

START = 0x400000
LOOP, AFTER_CALL, AFTER_LOOP, END, LEAF = START + 4, START + 8, START + 16, START + 24, START + 24
ROUNDS, THRESHOLD = 100, 4
ASYNC, TRACE_ON, OVERFLOW = bytes(11) + b"\x80", b"\x04", b"\x00\x05"
TAKEN, NOT_TAKEN = b"\xf7", b"\xf6"
# It says that cycles are counted, and from which threshold.
TRACE_INFO = bytes([0x01, 0x09, 0x01, THRESHOLD])
CONFIG_CYCLES = 1 << 12


@cache
def counted() -> Mapping:
    path = Path(FOLDER.name, "counted").resolve()
    subprocess.run(["aarch64-linux-gnu-as", "-o", f"{path}.o", "-"], check=True,
                   input=(PROGRAMS / "counted.S").read_bytes())
    subprocess.run(["aarch64-linux-gnu-ld", "--build-id", f"-Ttext={START:#x}", "-o", path,
                    f"{path}.o"], check=True)
    offset = path.read_bytes().index(bytes.fromhex("930c80d2"))  # mov x19, #100
    return Mapping(START, START + 0x1000, offset, str(path), build_id_of(path))


def recording(per_cpu: bool, ete: bool = False, cpus: int = 2) -> PerfData:
    info = [1, PMU << 32 | cpus, 0]
    for cpu in range(cpus):
        # Cycles and context ids; a Cortex-A57's or a Neoverse N2's ids; time stamps of the kernel's
        registers = ([0x51, 0x10 + 2 * cpu, 0x2801cea1, 0x4100fff0, 0xd0001088, 0, 0, 0x47705a13, 1]
                     if ete else [0x51, 0x10 + 2 * cpu, 0x28000ea1, 0x4100f403, 0x488, 0, 0xcc, 1])
        info += [0x5050505050505050 if ete else 0x4040404040404040, cpu, len(registers), *registers]
    return PerfData(3, info, CONFIG_CYCLES, per_cpu, per_cpu)


def address(ip: int) -> bytes:
    return bytes([0x9d, ip >> 2 & 0x7f, ip >> 9 & 0x7f]) + (ip >> 16).to_bytes(6, "little")


def begin(ip: int, tid: int) -> bytes:
    """In 64-bit, non-secure user mode"""
    return ASYNC + TRACE_INFO + TRACE_ON + b"\x81\xb0" + tid.to_bytes(4, "little") + address(ip)


def cycles(count: int) -> bytes:
    return bytes([0x0e, count - THRESHOLD])


def timestamp(ticks: int) -> bytes:
    return b"\x02" + bytes(ticks >> shift & 0x7f | 0x80 for shift in range(0, 56, 7)) + b"\0"


def rounds(first: int, end: int) -> bytes:
    """The call and return take 10 cycles, and the rest of a round 6."""
    return b"".join(TAKEN + TAKEN + cycles(10) + address(AFTER_CALL) +
                    (TAKEN if round < ROUNDS - 1 else NOT_TAKEN) + cycles(6)
                    for round in range(first, end))


def exception(number: int, return_ip: int) -> bytes:
    return bytes([0x06, number << 1 | 1]) + address(return_ip)


SYSTEM_CALL, INTERRUPT = exception(2, END) + cycles(7), exception(14, LOOP)


def frames(*sources: tuple[int, bytes]) -> bytes:
    """As a sink's formatter writes them. Each frame names its source, or none for padding."""
    out = bytearray()
    for trace_id, data in sources:
        for at in range(0, len(data), 14):
            part = data[at:at + 14]
            frame, flags = bytearray(bytes([trace_id << 1 | 1]) + part), 0
            for even in range(2, len(frame), 2):
                flags |= (frame[even] & 1) << even // 2
                frame[even] &= 0xfe
            if len(frame) < 15 and len(frame) % 2:
                # An id can only take an even place, so it comes early, and is delayed by a byte.
                place = len(frame) - 1
                last = frame[place] | flags >> place // 2 & 1
                frame[place:] = bytes([1, last])
                flags |= 1 << place // 2
            elif len(frame) < 15:
                frame.append(1)
            out += frame.ljust(15, b"\0") + bytes([flags])
    return bytes(out)
