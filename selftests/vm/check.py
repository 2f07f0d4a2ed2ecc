#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run lint, the host's tests and the guests' tests, and count the results."""

import argparse
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cache
import passed
import suite
import tap
from arches import ARCHES, FOREIGN, X86, Arch
from common import BUILD, HERE, ROOT, TOOLS, make, run_main
from guest import Guest

Job = Callable[[], object]
HOST_SUITES = ["ports", "recorded", "x86", "reader"]
FUZZED = ["x86", "reader"]
MAIN_KERNEL = "6.12"
DRIVERS = ["qemu_log", "machine_check"]  # the tests that drive a guest from outside
LOGS = BUILD / "logs"


class Report:
    """Prints a line for each program as it ends, and its output if it failed."""

    def __init__(self, verbose: bool, resumes: bool) -> None:
        self.verbose = verbose
        self.resumes = resumes
        self.total = tap.Tally()
        self.lock = threading.Lock()

    def add(self, name: str, tally: tap.Tally, output: str, seconds: float) -> None:
        with self.lock:
            self.total.add(tally)
            (LOGS / f"{name.replace('/', '-').replace(' ', '-')}.log").write_text(output)
            if tally.failed or self.verbose:
                print(output.rstrip())
            self.show(name, tally, f"{seconds:4.0f} s")

    def show(self, name: str, tally: tap.Tally, time_taken: str) -> None:
        print(f"{'FAIL' if tally.failed else 'ok':4}  {name:40} {tally.passed:4} of "
              f"{tally.passed + len(tally.failed) + len(tally.skipped):<4} {time_taken}",
              flush=True)

    def passed_before(self, name: str, place: Path) -> bool:
        tally = passed.recall(place) if self.resumes else None
        if tally:
            with self.lock:
                self.total.add(tally)
                self.show(name, tally, "earlier")
        return tally is not None

    def summarize(self) -> int:
        print()
        for skipped in self.total.skipped:
            print(f"skipped: {skipped}")
        for failed in self.total.failed:
            print(f"failed: {failed}")
        print(f"{self.total.passed} passed, {len(self.total.failed)} failed")
        return 1 if self.total.failed else 0


def run_on_host(report: Report, name: str, command: list[str],
                prints_tap: bool = True) -> tap.Tally:
    started = time.monotonic()
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
    results = done.stdout if prints_tap else f"1..1\n{'not ' if done.returncode else ''}ok 1 run"
    tally = tap.judge(name, results, done.returncode)
    report.add(name, tally, done.stdout, time.monotonic() - started)
    return tally


def host_make(name: str, *arguments: str) -> list[str]:
    return ["make", "-s", "-C", f"selftests/host/{name}", f"O={BUILD}/host/{name}",
            f"ITRACE_BUILD={TOOLS}", *arguments]


def run_unless_passed(report: Report, name: str, command: list[str], place: Path,
                      prints_tap: bool = True) -> None:
    if not report.passed_before(name, place):
        passed.keep(place, run_on_host(report, name, command, prints_tap))


def fuzz(report: Report, target: str, seconds: int) -> None:
    name = f"fuzz {target}"
    place = passed.key(f"{name} {seconds}")
    run_unless_passed(report, name, host_make(target, "fuzz", f"FUZZ_SECONDS={seconds}"), place,
                      prints_tap=False)


def run_in_guest(report: Report, guest: Guest, programs: list[suite.Program]) -> None:
    """If a program brings the guest down, the rest get a new one."""
    label = guest.label
    places = {program: passed.key(f"{label} {guest.kernel.image.resolve()} {program}")
              for program in programs if report.resumes}
    waiting = [program for program in programs if not report.resumes or
               not report.passed_before(f"{label} {program.name}", places[program])]
    tallies: dict[suite.Program, tap.Tally] = {}

    def finished(run: suite.Run) -> None:
        waiting.remove(run.program)
        name = f"{label} {run.program.name}"
        tallies[run.program] = tap.judge(name, run.output, run.status)
        report.add(name, tallies[run.program], run.output, run.seconds)

    while waiting:
        tallies.clear()
        if guest.parallel:
            outcome = suite.boot_past_qemu_bug(guest, waiting[0], finished)
        else:
            outcome = suite.boot(guest, waiting, finished)
        if outcome.failure:
            report.add(f"{label} kernel", tap.Tally(failed=[f"{label}: {outcome.failure}"]),
                       outcome.log, 0)
        elif report.resumes:
            for program, tally in tallies.items():
                passed.keep(places[program], tally)


def boots(programs: list[suite.Program], many: bool) -> list[list[suite.Program]]:
    """A guest's verdict comes at its end, and one guest keeps only one core busy.

    So a long run is cut into many, the longest first.
    """
    groups: dict[tuple[object, ...], list[suite.Program]] = {}
    for program in sorted(programs, key=lambda program: "long" not in program.marks):
        part = program.name if "long" in program.marks else program.source.parent.name
        groups.setdefault((program.machine, part if many else ""), []).append(program)
    return list(groups.values())


def guest_jobs(report: Report, guest: Guest, programs: list[suite.Program],
               everything: bool) -> list[Job]:
    jobs: list[Job] = []
    for chosen in boots(programs, many=everything or guest.kernel.name == MAIN_KERNEL):
        fitted = replace(guest, cpu_options=chosen[0].cpu_options,
                         kernel_arguments=chosen[0].kernel_arguments)
        jobs.append(partial(run_in_guest, report, fitted, chosen))
        if everything and guest.kernel.name == MAIN_KERNEL:
            jobs.append(partial(run_in_guest, report, replace(fitted, parallel=True),
                                [program for program in chosen if "race" in program.marks]))
    return jobs


def driver_job(report: Report, guest: Guest, name: str) -> Job:
    script = str(HERE / f"{name}.py")
    place = passed.key(f"{name} {guest.kernel.image.resolve()}")
    return partial(run_unless_passed, report, f"{guest.label} {name}",
                   [sys.executable, "-B", script, guest.kernel.name, str(guest.module)], place)


def machines(arch: Arch, options: argparse.Namespace) -> list[tuple[str, str]]:
    """Kernels, each with the model of CPU that it is to run on"""
    if not arch.foreign:
        usual = cache.KERNELS[::-1] if options.all else list(arch.kernels)
    else:
        usual = list(arch.kernels) if options.all else [MAIN_KERNEL]
    cpus = ["", *arch.other_cpus] if options.all and not options.cpu else [options.cpu]
    return [(name, cpu) for cpu in cpus for name in options.kernel or usual]


def arch_jobs(report: Report, arch: Arch, options: argparse.Namespace) -> list[Job]:
    programs = [program for wanted in options.tests if wanted not in DRIVERS
                for program in suite.select(wanted, arch)]
    kernels = [(cache.kernel(name, arch), cpu) for name, cpu in machines(arch, options)]
    make("selftests", f"ARCH={arch.name}")
    jobs: list[Job] = []
    for kernel, cpu in kernels:
        guest = Guest(kernel, kernel.build_test_modules(), cpu_model=cpu)
        as_repeat = kernel.name != MAIN_KERNEL and not options.kernel
        chosen = programs if options.tests else [
            each for each in suite.all_programs(arch)
            if each.runs_on(kernel.name, options.all, as_repeat)]
        jobs += guest_jobs(report, guest, chosen, everything=options.all)
        jobs += [driver_job(report, guest, name) for name in DRIVERS if not arch.foreign and
                 (name in options.tests if options.tests else options.all)]
    return jobs


def host_jobs(report: Report, options: argparse.Namespace) -> list[Job]:
    jobs: list[Job] = []
    if options.all:
        jobs += [partial(fuzz, report, target, options.fuzz_seconds) for target in FUZZED]
        jobs.append(partial(run_on_host, report, cache.REAL_TIME,
                            [sys.executable, "-B", str(HERE / "real_time.py")], prints_tap=False))
    jobs.append(partial(run_on_host, report, "lint", [str(HERE / "lint.sh")]))
    for name in HOST_SUITES:
        goal = "check-all" if options.all and name == "recorded" else "check"
        jobs.append(partial(run_on_host, report, f"host {name}", host_make(name, goal)))
    jobs.append(partial(run_on_host, report, "host harness",
                        [sys.executable, "-B", str(HERE / "test_harness.py")]))
    return jobs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", metavar="PROGRAM[:TEST]",
                        help="run only these guest tests")
    parser.add_argument("--kernel", action="append", metavar="NAME")
    parser.add_argument("--arch", default=X86.name, choices=ARCHES,
                        help="for a foreign one, run its guests' tests alone")
    parser.add_argument("--cpu", default="", help="the model to emulate, such as cortex-a57")
    parser.add_argument("--all", action="store_true",
                        help="add long tests, races, the debug kernel, fuzzers and architectures")
    parser.add_argument("--fuzz-seconds", type=int, default=600)
    parser.add_argument("--verbose", action="store_true", help="show the output of all programs")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    report = Report(options.verbose, resumes=options.all)
    LOGS.mkdir(parents=True, exist_ok=True)
    jobs = arch_jobs(report, ARCHES[options.arch], options)
    if not options.tests and options.arch == X86.name:
        if options.all and not options.kernel:
            jobs += [job for arch in FOREIGN for job in arch_jobs(report, arch, options)]
        jobs = host_jobs(report, options) + jobs
    run_jobs(jobs)
    return report.summarize()


def run_jobs(jobs: list[Job]) -> None:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        for future in [pool.submit(job) for job in jobs]:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    run_main(main)
