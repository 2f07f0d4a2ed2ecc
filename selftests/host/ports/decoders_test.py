# SPDX-License-Identifier: GPL-2.0
"""The decoders, against GNU binutils on all of libc and against the manuals on chosen cases."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import cross
from arches import ARM64, PPC64LE, Arch
from binding import describe
from case import Case, output_of


@dataclass(frozen=True)
class Port:
    arch: Arch
    machine: int
    gnu_options: list[str]  # of the assemblers
    llvm_option: str
    registers: list[str]  # by number
    unknown: str  # the mnemonics in libc that LLVM 14 lacks, or that are data
    examples: str  # a line each: instruction; category; registers read; registers written


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


COMMON = ["", "ip", "sp", "flags"]
ARM = Port(ARM64, 183, ["-march=armv9.3-a+crypto+memtag+fp16+sme"], "-mattr=+v9.3a,+mte,+sme,+sve2",
           COMMON + numbered("x", 31) + numbered("v", 32) + numbered("p", 16), "", """
    add x0, x1, w2, uxtw 2; integer; x1 x2; x0
    subs wzr, w3, 1; integer; x3; flags
    adcs x0, x1, xzr; integer; x1 flags; x0 flags
    csel x0, x1, x2, eq; integer; x1 x2 flags; x0
    ccmp x1, 3, 0, ne; integer; x1 flags; flags
    and sp, x9, -32; integer; x9; sp
    adrp x4, .; integer; ip; x4
    bfi x0, x1, 4, 8; integer; x0 x1; x0
    movk x5, 0xd1, lsl 16; move; x5; x5
    madd x0, x1, x2, x3; multiply; x1 x2 x3; x0
    umulh x0, x1, x2; multiply; x1 x2; x0
    sdiv w0, w1, w2; divide; x1 x2; x0
    ldr x0, [x1, x2, lsl 3]; move; x1 x2; x0
    ldrb w0, [x1], 1; move; x1; x0 x1
    ldr q0, [x1, 16]!; move; x1; v0 x1
    str x0, [sp, 8]; move; x0 sp;
    ldp x0, x1, [x2]; move; x2; x0 x1
    stp x29, x30, [sp, -16]!; stack; x29 x30 sp; sp
    ldr x30, [sp], 16; stack; sp; x30 sp
    ld1 {v0.16b, v1.16b}, [x0], x2; move; x0 x2; v0 v1 x0
    ld1 {v3.s}[1], [x0]; move; v3 x0; v3
    ldaxr w0, [x1]; atomic; x1; x0
    stlxr w2, x0, [x1]; atomic; x0 x1; x2
    ldaddal x0, x1, [x2]; atomic; x0 x2; x1
    casal x0, x1, [x2]; atomic; x0 x1 x2; x0
    dmb ish; atomic; ;
    fcmp d0, 0.0; float; v0; flags
    scvtf d1, w2; float; x2; v1
    fmla v0.4s, v1.4s, v2.s[1]; vector; v0 v1 v2; v0
    addv s0, v1.4s; vector; v1; v0
    mov v0.d[1], x1; move; v0 x1; v0
    whilelo p1.b, x7, x2; vector; x7 x2; p1 flags
    st1b z0.b, p0, [x0]; move; v0 p0 x0;
    b.ne .; jump; flags ip; ip
    tbz w3, 5, .; jump; x3 ip; ip
    br x17; jump; x17; ip
    bl .; call; ip; x30 ip
    blr x3; call; x3 ip; x30 ip
    ret; return; x30; ip
    paciasp; integer; x30; x30
    svc 0; system; ;
    mrs x0, tpidr_el0; system; ; x0
    dc zva, x3; system; x3;
    prfm pldl1keep, [x1]; nop; x1;
    bti c; nop; ;""")
POWER = Port(PPC64LE, 21, ["-mpower10", "-many"], "-mcpu=pwr10",
             COMMON + numbered("r", 32) + numbered("vs", 64) + numbered("cr", 8) +
             ["lr", "ctr", "ca"], "scv|xscmpgtqp|attn", """
    add 3, 4, 5; integer; r4 r5; r3
    addic. 3, 3, -1; integer; r3; r3 flags ca
    adde 3, 4, 5; integer; r4 r5 ca; r3 ca
    addi 1, 1, 32; integer; sp; sp
    rldimi 3, 4, 8, 0; integer; r3 r4; r3
    cmpdi 9, 0; integer; r9; flags
    cmplw 7, 3, 4; integer; r3 r4; cr7
    cmpb 3, 4, 5; integer; r4 r5; r3
    isel 3, 4, 5, 30; integer; r4 r5 cr7; r3
    cror 6, 2, 30; integer; flags cr1 cr7; cr1
    maddld 3, 4, 5, 6; multiply; r4 r5 r6; r3
    modsw 3, 4, 5; divide; r4 r5; r3
    li 3, 1; move; ; r3
    ld 3, 8(4); move; r4; r3
    lbzu 3, 1(4); move; r4; r3 r4
    ldx 3, 0, 5; move; r5; r3
    stwux 3, 4, 5; move; r3 r4 r5; r4
    pld 3, 100000(4); move; r4; r3
    lxv 34, 16(3); move; r3; vs34
    stvx 2, 3, 4; move; vs34 r3 r4;
    stdu 1, -32(1); stack; sp; sp
    mflr 0; move; lr; r0
    mtctr 12; move; r12; ctr
    mtocrf 8, 11; move; r11; cr4
    mtvsrd 33, 4; move; r4; vs33
    lwarx 3, 0, 4, 1; atomic; r4; r3
    stdcx. 3, 0, 4; atomic; r3 r4; flags
    lwsync; atomic; ;
    fadd 1, 2, 3; float; vs2 vs3; vs1
    fcmpu 1, 2, 3; float; vs2 vs3; cr1
    xvmaddadp 1, 2, 3; vector; vs1 vs2 vs3; vs1
    vcmpequb. 0, 1, 2; vector; vs33 vs34; vs32 cr6
    dcbz 3, 4; string; r3 r4;
    beq 7, .; jump; cr7 ip; ip
    bdnz .; jump; ctr ip; ctr ip
    bctr; jump; ctr; ip
    bcl 20, 31, . + 4; jump; ip; lr ip
    bl .; call; ip; lr ip
    bctrl; call; ctr; lr ip
    bnelr; return; flags lr; ip
    scv 0; system; ;
    dcbt 0, 4; nop; r4;
    nop; nop; ;""")
PORTS = [ARM, POWER]


def listing(port: Port, path: Path) -> list[tuple[int, bytes, str]]:
    """The address, bytes and text of each instruction, by objdump."""
    text = output_of(f"{port.arch.triplet}-objdump", "-dz", "--insn-width=8" if port is POWER else
                     "-w", path).decode()
    return [(int(address, 16), bytes.fromhex(code)[::1 if port is POWER else -1], rest)
            for address, code, rest in re.findall(r"^ *(\w+):\t([\w ]+)\t(.*)", text, re.M)]


class Decoders(Case):
    def assemble(self, port: Port, lines: list[str], assembler: list[str]) -> list[bytes]:
        source, result = self.folder / "code.s", self.folder / "code.o"
        # A prefixed instruction must not cross 64 bytes.
        source.write_text("".join(f".balign 8, 0; {line}\n" for line in lines))
        output_of(*assembler, "-o", result, source)
        return [code for address, code, _ in listing(port, result) if address % 8 == 0]

    def test_examples(self) -> None:
        for port in PORTS:
            rows = [line.split(";") for line in port.examples.strip().splitlines()]
            got, wanted = [], []
            codes = self.assemble(port, [row[0] for row in rows],
                                  [f"{port.arch.triplet}-as", *port.gnu_options])
            for row, code in zip(rows, codes, strict=True):
                what = describe(port.machine, code)
                assert what, row[0]
                wanted.append((row[0], *(sorted(field.split()) for field in row[1:])))
                got.append((row[0], [what.category],
                            *(sorted(port.registers[number] for number in numbers)
                              for numbers in (what.read, what.written))))
            self.assertEqual([row for row in got if row not in wanted], [])

    def check_libc(self, port: Port) -> None:
        """Some of each mnemonic: the target is objdump's, and the text assembles to the same."""
        libc = cross.root(port.arch) / "usr/lib" / port.arch.triplet / "libc.so.6"
        by_name: dict[str, list[tuple[int, bytes, str]]] = {}
        for entry in listing(port, libc):
            by_name.setdefault(entry[2].split()[0], []).append(entry)
        lines, codes = [], []
        for name, entries in by_name.items():
            if re.fullmatch(rf"\.long|udf|{port.unknown}", name):
                continue
            for address, code, text in random.Random(1).sample(entries, min(len(entries), 25)):
                what = describe(port.machine, code, address)
                assert what, text
                if what.target is not None:
                    self.assertRegex(text, rf"\b(0x)?{what.target % 2**64:x}\b")
                    lines.append(what.assembly.replace("there", f". + {what.target - address}"))
                else:
                    self.assertFalse(re.match(r"(b|[ct]b)\S*\s.* <", text), text)
                    lines.append(what.assembly)
                codes.append(code)
        self.assertGreater(len(lines), 3000)
        results = self.assemble(port, lines, ["llvm-mc", f"-triple={port.arch.triplet}",
                                              port.llvm_option, "-filetype=obj"])
        self.assertEqual([(line, code.hex()) for line, code, result in
                          zip(lines, codes, results, strict=True) if code != result][:20], [])

    def test_libc_of_arm64(self) -> None:
        self.check_libc(ARM)

    def test_libc_of_ppc64le_long(self) -> None:
        self.check_libc(POWER)

    def test_random_bytes_are_described_or_refused(self) -> None:
        chance = random.Random(2)
        for port in PORTS:
            answers = [describe(port.machine, chance.randbytes(chance.choice([4] * 8 + [3, 8])))
                       for _ in range(10000)]
            known = [what for what in answers if what]
            self.assertTrue(2000 < len(known) < 9000, len(known))
            self.assertLess(max(max(what.read + what.written, default=0) for what in known),
                            len(port.registers))
