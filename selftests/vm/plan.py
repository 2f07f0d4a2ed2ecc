# SPDX-License-Identifier: GPL-2.0
"""Which test programs run on which kernel and processor."""

from dataclasses import dataclass

from arches import ARM64, PPC64LE, X86, Arch
from cache import CLOUD, NEWEST
from machine import INTEL
from suite import Program

MAIN_KERNEL = "6.12"


@dataclass(frozen=True)
class Setup:
    arch: Arch
    kernel: str
    cpu: str = ""
    only: tuple[str, ...] = ()  # the marks or folders of the programs that it is there for
    drivers: bool = False  # whether the tests that drive a guest from outside run too
    at_once: bool = False  # whether code is compiled the first time that it runs
    brief: bool = False  # see Program

    def wants(self, program: Program) -> bool:
        traits = {*program.marks, program.source.parent.name}
        return (program.runs_on(self.kernel) and not (self.brief and "long" in traits) and
                (not self.only or not traits.isdisjoint(self.only)))


CHECK = [
    Setup(X86, MAIN_KERNEL, brief=True),
    Setup(X86, "6.1", only=("oldest",), brief=True),
    Setup(X86, MAIN_KERNEL, only=("at_once",), at_once=True, brief=True),
]

NEAR_THE_KERNEL = ("repeat", "safety", "kernel")

# The long tests run once, and the other rows repeat short ones.
CHECK_ALL = [
    Setup(X86, MAIN_KERNEL, drivers=True),
    Setup(X86, MAIN_KERNEL, INTEL, only=(INTEL,)),
    Setup(X86, MAIN_KERNEL, only=("at_once", "safety"), at_once=True, brief=True),
    Setup(X86, "6.1", only=NEAR_THE_KERNEL, drivers=True, brief=True),
    Setup(X86, NEWEST, drivers=True, brief=True),
    Setup(X86, CLOUD, only=("repeat",), brief=True),
    Setup(X86, "debug", only=NEAR_THE_KERNEL, brief=True),
    Setup(ARM64, MAIN_KERNEL, brief=True),
    # It has no atomic instructions but reservation loops.
    Setup(ARM64, "6.1", "cortex-a57", only=("oldest", ARM64.name), brief=True),
    Setup(PPC64LE, MAIN_KERNEL, brief=True),
    Setup(PPC64LE, "6.1", only=("oldest", "pages", PPC64LE.name), brief=True),
    Setup(PPC64LE, "6.12-64k", only=("pages",), brief=True),
]


def setups(arch: Arch, kernels: list[str], cpu: str, everything: bool,
           at_once: bool) -> list[Setup]:
    """For x86 with nothing else named, those of every architecture."""
    if kernels or cpu or at_once:
        only = (INTEL, f"model={INTEL}") if cpu == INTEL else ()
        drivers = everything and not (arch.foreign or cpu or at_once)
        return [Setup(arch, kernel, cpu, only, drivers, at_once, brief=not everything)
                for kernel in kernels or [MAIN_KERNEL]]
    if everything:
        return [setup for setup in CHECK_ALL if arch in (X86, setup.arch)]
    return [Setup(arch, MAIN_KERNEL, brief=True)] if arch.foreign else CHECK
