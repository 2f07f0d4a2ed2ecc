# SPDX-License-Identifier: GPL-2.0
"""Find the guest's test programs, and run them many to a boot."""

import re
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from arches import X86, Arch
from cache import CLOUD, NEWEST
from common import ROOT, HarnessError
from guest import Guest, Outcome

SUITES = ["trace", "safety", "scope"]
OWN_SUITES = {"x86": "kernel"}  # the others' are named as they are
MARKS = re.compile(r"^(?:#|/\*| \*) selftest: (.*?)(?: \*/)?$", re.MULTILINE)
END = re.compile(rb"\n@@ exit (\d+)\n")
PROGRAM_SECONDS = 420
LONG_PROGRAM_SECONDS = 7200
BOOT_SECONDS = 300


@dataclass(frozen=True)
class Program:
    source: Path
    marks: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    at_once: bool = False  # whether the module compiles code the first time that it runs
    brief: bool = False  # without its long tests, and unless it looks for races, cheaply emulated

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.stem}"

    @property
    def title(self) -> str:
        return f"{self.name} at once" if self.at_once else self.name

    def _values(self, key: str) -> list[str]:
        return [mark.partition("=")[2] for mark in self.marks if mark.startswith(f"{key}=")]

    @property
    def model(self) -> str:
        return "".join(self._values("model"))

    def machine(self, usual_model: str) -> tuple[str, str, str, bool]:
        """Programs that agree in this share a guest."""
        return (self.model or usual_model, ",".join(self._values("cpu")),
                " ".join(self._values("boot")), not self.brief or "races" in self.marks)

    def fitted(self, guest: Guest) -> Guest:
        model, options, arguments, parallel = self.machine(guest.cpu_model)
        return replace(guest, cpu_model=model, cpu_options=options, kernel_arguments=arguments,
                       parallel=parallel)

    def runs_on(self, kernel: str) -> bool:
        # All three are there for their differences from the main one.
        kernel = "6.1" if kernel in (NEWEST, CLOUD) else kernel.partition("-")[0]
        return all(kernel in kernels.split(",") for kernels in self._values("on"))

    def seconds(self, guest: Guest) -> int:
        slow = ("long" in self.marks or guest.kernel.name == "debug" or
                guest.under_bochs and not self.model)
        return LONG_PROGRAM_SECONDS if slow else PROGRAM_SECONDS

    def _exclusions(self) -> tuple[str, ...]:
        names = [name for names in self._values("long") for name in names.split(",") if self.brief]
        if self.at_once:
            names.append("trap")  # that engine compiles nothing
        # Each names a test or a variant, and the other option is without effect.
        return tuple(word for name in names for word in ("-T", name, "-V", name))

    def command(self, guest: Guest) -> str:
        program = (["bash", str(self.source)] if self.source.suffix == ".sh"
                   else [str(guest.kernel.arch.build / "selftests" / self.name)])
        arguments = self.arguments or self._exclusions()
        return shlex.join([*(["at_once"] if self.at_once else []), "run_program",
                           str(self.seconds(guest)), *program, *arguments])


@dataclass(frozen=True)
class Run:
    program: Program
    output: str
    status: int | None
    seconds: float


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
    started = 0.0  # by this machine's clock, since Bochs keeps a time of its own

    def receive(data: bytes) -> None:
        nonlocal pending, started
        if data and not started:
            started = time.monotonic()
        pending += data
        while end := END.search(pending):
            output, pending = pending[:end.start()], pending[end.end():]
            seconds = time.monotonic() - started
            started += seconds
            finished(Run(waiting.pop(0), output.decode(errors="replace").lstrip(), int(end[1]),
                         seconds))

    script = [". selftests/vm/run_program.sh; echo", *(each.command(guest) for each in programs)]
    guest = replace(guest, timeout=BOOT_SECONDS + sum(each.seconds(guest) for each in programs))
    outcome = guest.run("\n".join(script), receive, receive)
    if waiting:
        finished(Run(waiting[0], pending.decode(errors="replace"), None, 0))
    return outcome
