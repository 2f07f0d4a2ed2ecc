# SPDX-License-Identifier: GPL-2.0
"""Step an x86-64 program with ptrace, and work out the windows that events would give it."""

import ctypes
import os
import re
import signal
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

TRACEME, PEEK, CONTINUE, STEP, GET_REGISTERS, DETACH = 0, 2, 7, 9, 12, 17
REGISTERS = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi nr rip cs flags rsp".split()

libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
libc.ptrace.restype = ctypes.c_ulong


@dataclass
class Step:
    offset: int  # in the program's file, or -1
    values: dict[str, int]  # by operand


def code_mapping(pid: int, path: Path) -> tuple[int, int, int]:
    maps = Path(f"/proc/{pid}/maps").read_text()
    [fields] = re.findall(rf"^(\w+)-(\w+) r-xp (\w+) .* {re.escape(str(path))}$", maps, re.M)
    return int(fields[0], 16), int(fields[1], 16), int(fields[2], 16)


def run(path: Path) -> tuple[list[Step], str]:
    """The steps between the two times that the program traps, and its output."""
    steps = []
    frames = subprocess.run(["readelf", "-wf", path], capture_output=True, text=True, check=False)
    slots = {int(slot) for slot in re.findall(r"\(rbp\): (-?\d+); DW_OP_deref", frames.stdout)}
    registers = (ctypes.c_ulong * 27)()
    with subprocess.Popen([path, "trap"], stdout=subprocess.PIPE, text=True,
                          preexec_fn=lambda: libc.ptrace(TRACEME, 0, 0, 0)) as child:
        def resume(request: int) -> int:
            libc.ptrace(request, child.pid, 0, 0)
            status = os.waitpid(child.pid, 0)[1]
            assert os.WIFSTOPPED(status), status
            libc.ptrace(GET_REGISTERS, child.pid, 0, registers)
            return os.WSTOPSIG(status)

        os.waitpid(child.pid, 0)
        while resume(CONTINUE) != signal.SIGTRAP:
            pass
        start, end, offset = code_mapping(child.pid, path)
        trap = registers[REGISTERS.index("rip")]
        while True:
            if resume(STEP) != signal.SIGTRAP:
                continue
            values = {f"8@%{name}": value for name, value in zip(REGISTERS, registers)}
            if (at := values["8@%rip"]) == trap:
                break
            for slot in slots:
                values[f"8@{slot}(%rbp)"] = libc.ptrace(PEEK, child.pid, values["8@%rbp"] + slot, 0)
            steps.append(Step(at - start + offset if start <= at < end else -1, values))
        libc.ptrace(DETACH, child.pid, 0, 0)
        return steps, child.communicate()[0]


def windows(steps: list[Step], lines: list[str]) -> list[list[int]]:
    """The file offsets that ran in each window, by the rules of the events file."""
    events = defaultdict(list)
    for line in sorted(lines, key=lambda line: not line.startswith("leave")):
        verb, place, *rest = line.split()
        events[int(re.split("[+@]", place)[0], 16)].append([verb, *(rest or ["0", "8@%rsp", "8"])])
    found: list[list[int]] = []
    copies: set[int] = set()
    frame = 0
    for step in steps:
        if step.values["8@%rsp"] >= frame:
            copies.clear()
        for verb, copy, operand, offset in events.get(step.offset, []):
            here = step.values[operand] + int(offset)
            number = -1 if verb == "function" else int(copy) % 64
            if verb != "leave" and not copies:
                found.append([])
                frame = here
            if here == frame:
                (copies.discard if verb == "leave" else copies.add)(number)
        if copies:
            found[-1].append(step.offset)
    return found
