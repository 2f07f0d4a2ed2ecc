# SPDX-License-Identifier: GPL-2.0
"""Measure the module in guests, and the readers here."""

import argparse
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cache
import checking
import debugger
import engines
import importer
import interpreter
import keys
import native
import ports
import readers
import reading
import results
import speed
import steppers
import traps
from common import HERE, HarnessError, make, run_main
from guest import Guest
from programs import PROGRAMS
from qemu import hardware_virtualization
from table import Target, print_targets
from vm import unbuffered


def script(name: str, *arguments: str) -> str:
    return shlex.join(["env", f"PYTHONPATH={HERE}", "python3", "-B", f"selftests/bench/{name}.py",
                       *arguments])


def one_cpu(guest: Guest) -> Guest:
    """Fully preemptible, so that a real-time task waits for little but interrupts"""
    return replace(guest, cpus=1, kernel_arguments="preempt=full")


def counting_instructions(guest: Guest) -> Guest:
    return replace(one_cpu(guest), emulated=True, qemu_arguments=("-icount", "shift=0,sleep=off"))


def showing_cpu_time(guest: Guest) -> Guest:
    """Its CPUs take turns, so that neither spins while the other waits for a core."""
    return replace(guest, emulated=True, parallel=False, qemu_arguments=(
        "-virtfs", "local,security_model=none,mount_tag=emulator,path=/proc/self,readonly=on"))


@dataclass(frozen=True)
class Part:
    measures: Sequence[str] = ()  # of the programs; parts share those that they have in common
    command: str = ""  # for the same guest
    own_guests: Sequence[tuple[Callable[[Guest], Guest], str]] = ()  # each with its command
    report: Callable[[], list[Target] | None] = list  # here, once the guests have ended


PARTS = {
    "traps": Part(traps.MEASURES, report=traps.report),
    "speed": Part(speed.MEASURES, report=speed.report),
    "steppers": Part(steppers.MEASURES, report=steppers.report),
    "cold": Part(command=script("cold")),
    "growth": Part(command=script("growth")),
    "parallel": Part(command=script("parallel")),
    "interrupts": Part(own_guests=[(one_cpu, script("interrupts", "time")),
                                   (counting_instructions, script("interrupts", "icount"))]),
    "engines": Part(engines.MEASURES, report=engines.report),
    "native": Part(report=native.report),
    "interpreter": Part(report=interpreter.report),
    "kernel": Part(command=script("kernel")),
    "window": Part(command=script("window")),
    "untraced": Part(command=script("untraced")),
    "memory": Part(command=readers.RECORD, report=readers.measure),
    "import": Part(report=importer.report),
    "reading": Part(report=reading.report),
    "keys": Part(report=keys.report),
    "checking": Part(report=checking.report),
    "debugger": Part(report=debugger.measure),
    "ports": Part(report=ports.report),
}
BY_CPU_TIME = ["traps", "speed", "cold", "growth", "engines"]


def parse_arguments() -> argparse.Namespace:
    names = [program.name for program in PROGRAMS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), default=list(PARTS))
    parser.add_argument("--kernel", default="6.12", choices=cache.KERNELS)
    parser.add_argument("--program", action="append", choices=names, help="instead of all")
    parser.add_argument("--shrink", type=int, default=1, metavar="N",
                        help="divide the programs' inputs by N, for a quick look")
    parser.add_argument("--cpu-time", action="store_true",
                        help="time by the emulator's CPU time, for a machine that is busy")
    parser.add_argument("--keep", action="store_true", help=f"the traces, in {results.FOLDER}")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if options.cpu_time and not set(options.parts) <= set(BY_CPU_TIME):
        parser.error(f"--cpu-time suits only {', '.join(BY_CPU_TIME)}")
    if options.shrink < 1:
        parser.error("--shrink takes a number from 1 up")
    options.program = [each for each in PROGRAMS if each.name in (options.program or names)]
    return options


def run(guest: Guest, command: str) -> None:
    outcome = guest.run(command, unbuffered(sys.stdout.buffer), unbuffered(sys.stderr.buffer))
    if outcome.failure:
        raise HarnessError(f"{outcome.failure}\n{outcome.log}")
    if outcome.status:
        raise HarnessError("a measurement failed")


def main() -> int:
    options = parse_arguments()
    parts = [PARTS[name] for name in options.parts]
    kernel = cache.kernel(options.kernel)
    guest = Guest(kernel, kernel.build_module(), timeout=7200)
    if options.cpu_time:
        guest = showing_cpu_time(guest)
    make("selftests")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    how = "KVM" if not guest.emulated and hardware_virtualization() else "software emulation"
    print(f"Guests: Linux {kernel.name} in QEMU with {how}, on {processor}", flush=True)

    results.write_inputs(options.program, options.shrink)
    commands = [part.command for part in parts if part.command]
    if measures := [measure for part in parts for measure in part.measures]:
        commands.insert(0, script("measure", *measures))
    if options.cpu_time:
        commands.insert(0, f"mkdir {results.EMULATOR} && "
                           f"mount -t 9p -o trans=virtio emulator {results.EMULATOR}")
    if commands:
        run(guest, " && ".join(commands))
    for part in parts:
        for machine, command in part.own_guests:
            run(machine(guest), command)
    targets = []
    try:
        for part in parts:
            targets += part.report() or []
    finally:
        if targets := targets + results.saved_targets():
            print_targets("The fast engine's targets", targets)
    if not options.keep:
        shutil.rmtree(results.FOLDER)
    return 0


if __name__ == "__main__":
    run_main(main)
