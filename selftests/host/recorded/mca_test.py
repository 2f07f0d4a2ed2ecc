# SPDX-License-Identifier: GPL-2.0
"""The mca format, read by llvm-mca; and the descriptions of instructions that it rests on."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from case import BUILD, HERE
from consumer import SQUEEZE, SQUEEZED, ConsumerCase
from counted import BRANCHES, COUNTED, STEPS
from recording import SOURCES

MCA = ["llvm-mca", "-mcpu=icelake-server", "-iterations=1", "-all-views=false", "-summary-view"]
IP, SP, FLAGS = "1", "2", "3"


def paths_in(assembly: Path) -> list[tuple[str, int, list[int]]]:
    """Function, trips and addresses"""
    return [(name, int(trips), [int(at, 16) for at in re.findall(r"# (0x\w+)$", body, re.M)])
            for name, trips, body in re.findall(r"BEGIN \d+: (.*?), (\d+) trips(.*?)MCA-END",
                                                assembly.read_text(), re.S)]


class Mca(ConsumerCase):
    def analysed(self, assembly: Path) -> list[int]:
        text = self.tool(*MCA, assembly)
        self.assertNotIn("error", self.warnings)
        return [int(count) for count in re.findall(r"^Instructions: +(\d+)", text, re.M)]

    def test_known_paths(self) -> None:
        at = [insn.address for insn in self.disassemble(COUNTED)]
        for recording in (STEPS, BRANCHES):
            assembly = self.convert("mca", recording.trace)
            # A loop's last trip leaves it, and so closes no path.
            self.assertEqual(paths_in(assembly), [("hot", 740, at[14:17] + at[18:21]),
                                                  ("hot", 250, at[14:21]), ("_start", 9, at[1:4])])
            self.assertEqual(self.analysed(assembly), [6, 7, 3])
        self.assertEqual(self.analysed(self.convert("mca", STEPS.trace, "-O", "paths=1")), [6])

    def test_real_program(self) -> None:
        assembly = self.convert("mca", SQUEEZED.trace, "-O", "paths=300")
        paths = paths_in(assembly)
        self.assertEqual(len(paths), 300)
        self.assertEqual(self.analysed(assembly), [len(addresses) for *_, addresses in paths])

        # By objdump, each instruction of a path leads to the next.
        code = {insn.address: insn for insn in self.disassemble(SQUEEZE)}
        paths = paths_in(self.convert("mca", SQUEEZED.trace, "-O", "paths=300", "--object",
                                      SQUEEZE.path))
        self.assertIn("longest_match", [name for name, *_ in paths[:3]])
        claimed: Counter[int] = Counter()
        for _, trips, addresses in paths:
            for address, following in zip(addresses, addresses[1:] + addresses[:1]):
                claimed[address] += trips
                if following != address + code[address].length:
                    self.assertRegex(code[address].text, rf"j\w+ +({following:x} |\*)")

        # The paths account for most of what ran, and for nothing that did not.
        ran: Counter[int] = Counter()
        for first, last, count in self.runs(SQUEEZED.trace):
            ran.update({at: count for at in range(first, last + 1) if at in code})
        self.assertLessEqual(claimed, ran)
        self.assertGreater(claimed.total(), 0.7 * ran.total())

    def test_no_loop(self) -> None:
        self.assertEqual(self.convert("mca", STEPS.trace, "--count", "5").read_text(), "")
        self.assertIn("no loop ran", self.warnings)


class Describe(ConsumerCase):
    def describe(self, codes: list[str]) -> list[list[str]]:
        top = HERE.parents[2]
        subprocess.run(["gcc", "-o", self.folder / "describe", SOURCES / "describe.c",
                        f"-I{top}/userspace/lib/include", f"-I{top}/uapi", BUILD / "libitrace.a",
                        *"-liberty -lZydis -ldw -lelf -llzma -lzstd -lz -lseccomp".split()],
                       check=True)
        text = self.tool("./describe", input="".join(f"{code}\n" for code in codes).encode())
        return [line.split("\t") for line in text.splitlines()]

    def test_categories_and_targets(self) -> None:
        wanted = {
            "4889c7": "mov move 0", "55": "push stack 0", "488d0437": "lea integer 0",
            "0fafc7": "imul multiply 0", "48f7f1": "div divide 0", "f20f58c1": "addsd float 0",
            "660f3a0bc109": "roundsd float 0", "c5fe58c1": "vaddss float 0",
            "660f383dc1": "pmaxsd vector 0", "c4e27d18c1": "vbroadcastss vector 0",
            "c5fc58c1": "vaddps vector 0", "dec1": "faddp float 0", "f348ab": "stosq string 0",
            "f0ff07": "inc atomic 0", "8707": "xchg atomic 0", "87d8": "xchg move 0",
            "75fe": "jnz jump 0x1000", "e8fb000000": "call call 0x1100", "ffd0": "call call 0",
            "c3": "ret return 0", "0f05": "syscall system 0", "f30f1efa": "endbr64 nop 0"}
        self.assertEqual([" ".join(row[:3]) for row in self.describe(list(wanted))],
                         list(wanted.values()))
        self.assertEqual(self.describe(["06", "9090"]),
                         [["the instruction at 0x1000 cannot be decoded"]] * 2)

    def test_registers(self) -> None:
        # mov %bh, %al; add (%rbx,%rcx), %rax; cmovz %ecx, %eax; push %rax; nopl (%rax); jnz
        move, add, select, push, nop, jump = [
            (set(row[3].split()), set(row[4].split()))
            for row in self.describe(["88f8", "4803040b", "0f44c1", "50", "0f1f00", "75fe"])]
        (rbx,), (rax,) = move
        (rcx,) = add[0] - {rax, rbx}
        self.assertEqual(add, ({rax, rbx, rcx}, {rax, FLAGS}))
        self.assertEqual(select, ({rax, rcx, FLAGS}, {rax}))
        self.assertEqual(push, ({rax, SP}, {SP}))
        self.assertEqual(nop, (set(), set()))
        self.assertEqual((jump[0] - {IP}, jump[1]), ({FLAGS}, {IP}))

    def test_assembly_of_the_c_library(self) -> None:
        """One of each form of instruction, with the prefixes that LLVM trips on"""
        forms = {"bnd": "f2ffe0", "notrack": "3effe0", "data16": "66662e0f1f840000000000",
                 "repz": "f3c3", "tls": "666648e800000000", "xlat": "d7"}
        libraries = [f"/usr/lib/x86_64-linux-gnu/{name}" for name in ("libc.so.6", "libmvec.so.1")]
        for code, text in re.findall(r":\t(.*)\t(.*)", self.tool("objdump", "-d", "--insn-width=15",
                                                                 *libraries)):
            # objdump joins fwait to the instruction after it.
            if not code.startswith("9b "):
                forms[re.sub(r"0x\w+|\w+ <.*|#.*|\d+", "", text)] = code.replace(" ", "")
        lines = [row[5] for row in self.describe(list(forms.values()))]
        self.assertGreater(len(lines), 5000)
        listing = self.tool("llvm-mc", "--show-encoding", input="\n".join(
            [".intel_syntax noprefix", "there:", *lines]).encode())
        self.assertEqual(listing.count("encoding:"), len(lines))
