# SPDX-License-Identifier: GPL-2.0
"""Writes the Intel PT packets of a list of instructions, after the processor's manual."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from perf_data import PMU, PerfData

PSB, PSBEND, OVF = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3"
MODE_64, MODE_32 = b"\x99\x01", b"\x99\x02"
TIP, PGE, PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
CYC_BIT, TSC_BIT = 1 << 1, 1 << 10
# The core runs as fast as the time stamp counter, which counts nanoseconds.
RATIO = 10
PREFIXES = bytes([0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3, *range(0x40, 0x50)])


class Insn(NamedTuple):
    ip: int
    code: bytes
    target: int | None = None  # if it branched

    @property
    def cycles(self) -> int:
        return 1 + self.ip % 7


@cache
def kind_of(code: bytes) -> str:
    opcode, second = code.lstrip(PREFIXES).ljust(2, b"\0")[:2]
    if opcode >> 4 == 7 or 0xe0 <= opcode <= 0xe3 or (opcode == 0x0f and second >> 4 == 8):
        return "conditional"
    if opcode == 0xff:
        return {2: "indirect call", 4: "indirect"}.get(second >> 3 & 7, "")
    if opcode in (0xcd, 0xcf) or (opcode == 0x0f and second in (5, 7)):
        return "far"
    return {0xe8: "call", 0xc2: "return", 0xc3: "return"}.get(opcode, "")


def recording(per_cpu: bool = False, timed: bool = False, config: int = CYC_BIT | TSC_BIT,
              snapshot: bool = False) -> PerfData:
    info = [PMU, 0, 1, 0, 1, TSC_BIT, 1 << 11, 2 * per_cpu, snapshot, per_cpu, 1 << 9, 15 << 14,
            0, 0, CYC_BIT, RATIO, 0]
    return PerfData(1, info, config, per_cpu, timed or per_cpu)


class Core:
    """Unless it traces the kernel, a far transfer turns tracing off."""

    def __init__(self, config: int = CYC_BIT | TSC_BIT, period: int = 2048, threshold: int = 1,
                 kernel: bool = False) -> None:
        self.config, self.period, self.threshold, self.kernel = config, period, threshold, kernel
        self.mode = MODE_64
        self.out = bytearray()
        self.time = 1_000_000
        self.next_ip: int | None = None  # while tracing is on
        self.last_ip = self.last_psb = 0
        self.outcomes = 1  # the bits of the next TNT, after its stop bit
        self.returns: list[int] = []
        self.cycles = self.instructions = 0  # since the last CYC
        self.counts: list[tuple[int, int]] = []  # those of each one so far

    def flush(self) -> None:
        if self.outcomes > 1:
            self.out.append(self.outcomes << 1)
        self.outcomes = 1

    def count(self, threshold: int) -> None:
        if not self.config & CYC_BIT or self.cycles < threshold:
            return
        self.counts.append((self.cycles, self.instructions))
        rest = self.cycles >> 5
        self.out.append((self.cycles & 31) << 3 | bool(rest) << 2 | 3)
        while rest:
            self.out.append((rest & 127) << 1 | (rest > 127))
            rest >>= 7
        self.cycles = self.instructions = 0

    def address(self, opcode: int, ip: int | None) -> None:
        if ip is None:
            self.out.append(opcode)
            return
        form, size = ((1, 2) if ip >> 16 == self.last_ip >> 16 else
                      (2, 4) if ip >> 32 == self.last_ip >> 32 else (3, 6))
        self.out += bytes([form << 5 | opcode]) + ip.to_bytes(8, "little")[:size]
        self.last_ip = ip

    def packet(self, opcode: int, ip: int | None) -> None:
        self.flush()
        self.count(self.threshold if opcode == TIP else 1)
        self.address(opcode, ip)

    def outcome(self, taken: bool) -> None:
        if self.outcomes == 1:
            self.count(self.threshold)
        self.outcomes = self.outcomes << 1 | taken
        if self.outcomes >= 1 << 6:
            self.flush()

    def stamp(self) -> None:
        if self.config & TSC_BIT:
            self.out += b"\x19" + self.time.to_bytes(7, "little")

    def synchronize(self) -> None:
        self.flush()
        self.last_psb, self.last_ip, self.returns = len(self.out), 0, []
        self.out += PSB
        self.stamp()
        self.out += bytes([2, 3, RATIO, 0])
        if self.next_ip is not None:
            self.out += self.mode
            self.address(FUP, self.next_ip)
        self.out += PSBEND

    def idle(self, until: int) -> None:
        """The cycles that pass while tracing is off are counted too."""
        self.time = until
        if not self.out:
            self.synchronize()
        self.stamp()
        if self.config & CYC_BIT:
            self.out.append(1 << 3 | 3)

    def interrupt(self, handler: int | None = None) -> None:
        if self.next_ip is not None:
            self.packet(FUP, self.next_ip)
            self.address(PGD if handler is None else TIP, handler)
        self.next_ip = handler

    def overflow(self, ip: int) -> None:
        """What ran until it got there is lost."""
        self.flush()
        self.out += OVF
        self.last_ip, self.returns, self.next_ip = 0, [], ip
        self.cycles = self.instructions = 0
        self.address(FUP, ip)

    def enable(self, ip: int) -> None:
        self.interrupt()
        self.idle(self.time + 100)
        self.out += self.mode
        self.address(PGE, ip)
        self.next_ip = ip

    def branch(self, kind: str, end: int, target: int | None) -> None:
        if kind == "conditional":
            self.outcome(target is not None)
        elif kind == "return" and self.returns and self.returns.pop() == target:
            self.outcome(True)
        elif kind == "far" and (not self.kernel or target is None):
            self.packet(PGD, None)
            self.next_ip = None
        elif kind != "call":
            self.packet(TIP, target)
        if kind == "indirect call" or (kind == "call" and target != end):
            self.returns = [*self.returns[-63:], end]

    def run(self, insns: Iterable[Insn]) -> None:
        for insn in insns:
            if insn.ip != self.next_ip:
                self.enable(insn.ip)
            if len(self.out) - self.last_psb >= self.period:
                self.synchronize()
            end = insn.ip + len(insn.code)
            self.next_ip = insn.target or end
            self.time += insn.cycles
            self.cycles += insn.cycles
            self.instructions += 1
            if kind := kind_of(insn.code):
                self.branch(kind, end, insn.target)
