# SPDX-License-Identifier: GPL-2.0
"""Find the guest's test programs, and run them many to a boot."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from arches import X86, Arch
from cache import NEWEST
from common import ROOT, HarnessError
from guest import Guest, Outcome

SUITES = ["trace", "safety", "scope"]
OWN_SUITES = {"x86": "kernel"}  # the others' are named as they are
MARKS = re.compile(r"^(?:#|/\*| \*) selftest: (.*?)(?: \*/)?$", re.MULTILINE)
END = re.compile(rb"\n@@ exit (\d+) after (\d+)\n")
PROGRAM_SECONDS = 420
LONG_PROGRAM_SECONDS = 7200
BOOT_SECONDS = 300
QEMU_BUG_TRIES = 5


@dataclass(frozen=True)
class Program:
    source: Path
    marks: tuple[str, ...]
    arguments: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.stem}"

    @property
    def cpu_options(self) -> str:
        return ",".join(mark[4:] for mark in self.marks if mark.startswith("cpu="))

    @property
    def kernel_arguments(self) -> str:
        return " ".join(mark[5:] for mark in self.marks if mark.startswith("boot="))

    @property
    def machine(self) -> tuple[str, str]:
        """Programs that agree in this share a guest."""
        return self.cpu_options, self.kernel_arguments

    def runs_on(self, kernel: str, long_too: bool, as_repeat: bool) -> bool:
        # Both are there for their differences from the main one.
        kernel = "6.1" if kernel == NEWEST else kernel.partition("-")[0]
        if not long_too and ("long" in self.marks or as_repeat and "repeat" not in self.marks):
            return False
        return all(kernel in mark[3:].split(",") for mark in self.marks if mark.startswith("on="))

    def seconds(self, guest: Guest) -> int:
        slow = "long" in self.marks or guest.kernel.name == "debug"
        return LONG_PROGRAM_SECONDS if slow else PROGRAM_SECONDS

    def command(self, guest: Guest) -> str:
        program = (["bash", str(self.source)] if self.source.suffix == ".sh"
                   else [str(guest.kernel.arch.build / "selftests" / self.name)])
        return shlex.join(["run_program", str(self.seconds(guest)), *program, *self.arguments])


@dataclass(frozen=True)
class Run:
    program: Program
    output: str
    status: int | None
    seconds: int


def all_programs(arch: Arch) -> list[Program]:
    found = [Program(source, tuple(" ".join(MARKS.findall(source.read_text())).split()))
             for suite in [*SUITES, OWN_SUITES.get(arch.name, arch.name)]
             for source in sorted((ROOT / "selftests" / suite).glob("*"))
             if source.suffix in (".c", ".sh")]
    return [program for program in found if not arch.foreign or X86.name not in program.marks]


def select(wanted: str, arch: Arch) -> list[Program]:
    """The programs that SUITE, [SUITE/]PROGRAM or [SUITE/]PROGRAM:TEST names."""
    name, _, test = wanted.partition(":")
    arguments = ("-r" if "." in test else "-t", test) if test else ()
    found = [replace(program, arguments=arguments) for program in all_programs(arch)
             if name in (program.name, program.source.stem) or
             name == program.source.parent.name and "long" not in program.marks]
    if not found:
        raise HarnessError(f"no test program '{name}'; there are: " +
                           " ".join(program.name for program in all_programs(arch)))
    return found


def boot(guest: Guest, programs: list[Program], finished: Callable[[Run], None]) -> Outcome:
    """Run the programs in one guest, calling finished for each that was begun."""
    waiting = list(programs)
    pending = b""

    def receive(data: bytes) -> None:
        nonlocal pending
        pending += data
        while end := END.search(pending):
            output, pending = pending[:end.start()], pending[end.end():]
            finished(Run(waiting.pop(0), output.decode(errors="replace"), int(end[1]), int(end[2])))

    script = [". selftests/vm/run_program.sh", *(program.command(guest) for program in programs)]
    guest = replace(guest, timeout=BOOT_SECONDS + sum(each.seconds(guest) for each in programs))
    outcome = guest.run("\n".join(script), receive, receive)
    if waiting:
        finished(Run(waiting[0], pending.decode(errors="replace"), None, 0))
    return outcome


def hit_qemu_bug(guest: Guest, outcome: Outcome) -> bool:
    """With a thread for each CPU, QEMU 7.2 may run a breakpoint that text patching has removed.

    The kernel then finds no breakpoint where the trap came from, which tells
    this from a real one: the byte before the marked one is not int3.
    """
    code = re.search(r"\bint3: [0-9a-f]{4}.*?Code: .*?(\w\w) <", outcome.log, re.DOTALL)
    return (guest.parallel and "int3: " in (outcome.failure or "") and
            code is not None and code[1] != "cc")


def boot_past_qemu_bug(guest: Guest, program: Program, finished: Callable[[Run], None]) -> Outcome:
    for _ in range(QEMU_BUG_TRIES):
        runs: list[Run] = []
        outcome = boot(guest, [program], runs.append)
        if not hit_qemu_bug(guest, outcome):
            break
        print(f"{program.name}: QEMU ran a stale breakpoint", flush=True)
    finished(runs[0])
    return outcome
