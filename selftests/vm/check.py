#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run lint, the host's tests and the guests' tests, and count the results."""

import argparse
import functools
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cache
import passed
import plan
import suite
import tap
from arches import ARCHES, X86, Arch
from common import BUILD, HERE, ROOT, TOOLS, HarnessError, make, run_main
from guest import Guest
from machine import INTEL

# Rough seconds, which only decide the order
HOST_SUITES = {"ports": 200, "recorded": 210, "x86": 50, "reader": 65, "native": 60,
               "replay": 5, "import": 10, "values": 20}
NATIVE_SUITES = ["native", "import", "values"]  # those that run itrace-native
LONG_HOST_SUITES = ["ports", "recorded"]
LINT, LINT_BUILD = str(HERE / "lint.sh"), "sparse_and_extra_warnings"
LINT_SECONDS = 250  # so that it comes first, since it waits for no build
DRIVER_SECONDS = 60
PROGRAM_SECONDS, LONG_PROGRAM_SECONDS = 12, 100
FUZZED = ["x86", "reader", "import"]
DRIVERS = ["qemu_log", "machine_check"]  # the tests that drive a guest from outside
LOGS = BUILD / "logs"


@dataclass(frozen=True)
class Job:
    """It fetches and builds what it needs, or waits for the job that is doing so."""
    seconds: float
    run: Callable[[], object]


class Report:
    """Prints a line for each program as it ends, and its output if it failed."""

    def __init__(self, verbose: bool, resumes: bool) -> None:
        self.verbose = verbose
        self.resumes = resumes
        self.total = tap.Tally()
        self.lock = threading.Lock()
        self.started = time.monotonic()
        self.seconds = 0.0

    def add(self, name: str, tally: tap.Tally, output: str, seconds: float) -> None:
        with self.lock:
            self.total.add(tally)
            self.seconds += seconds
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
        print(f"took {time.monotonic() - self.started:.0f} s with builds and boots; "
              f"the programs' times add up to {self.seconds:.0f} s")
        print(f"{self.total.passed} passed, {len(self.total.failed)} failed")
        return 1 if self.total.failed else 0


@functools.cache
def build(goal: str, arch: Arch = X86, programs: tuple[str, ...] = ()) -> None:
    make(goal, f"ARCH={arch.name}", *([f"PROGRAMS={' '.join(programs)}"] if programs else []))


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
    build("native" if target in NATIVE_SUITES else "tools")
    run_unless_passed(report, name, host_make(target, "fuzz", f"FUZZ_SECONDS={seconds}"), place,
                      prints_tap=False)


def run_host_suite(report: Report, name: str, goal: str) -> None:
    # Here, under the lock, or one suite could run what another is still linking
    build("native" if name in NATIVE_SUITES else "tools")
    run_on_host(report, f"host {name}", host_make(name, goal))


def run_in_guest(report: Report, guest: Guest, programs: list[suite.Program]) -> None:
    """If a program brings the guest down, the rest get a new one."""
    label = guest.label
    places = {program: passed.key(f"{label} {guest.kernel.image.resolve()} {program}")
              for program in programs if report.resumes}
    waiting = [program for program in programs if not report.resumes or
               not report.passed_before(f"{label} {program.title}", places[program])]
    tallies: dict[suite.Program, tap.Tally] = {}

    def finished(run: suite.Run) -> None:
        waiting.remove(run.program)
        name = f"{label} {run.program.title}"
        tallies[run.program] = tap.judge(name, run.output, run.status)
        report.add(name, tallies[run.program], run.output, run.seconds)

    while waiting:
        tallies.clear()
        outcome = suite.boot(guest, waiting, finished)
        if outcome.failure:
            report.add(f"{label} kernel", tap.Tally(failed=[f"{label}: {outcome.failure}"]),
                       outcome.log, 0)
        elif report.resumes:
            for program, tally in tallies.items():
                passed.keep(places[program], tally)


def prepare_guest(setup: plan.Setup, named: list[suite.Program]) -> Guest:
    kernel = cache.kernel(setup.kernel, setup.arch)
    module = kernel.build_test_modules()
    build("selftests", setup.arch, tuple(program.name for program in named))
    return Guest(kernel, module, cpu_model=setup.cpu)


def run_programs(report: Report, prepare: Callable[[], Guest],
                 programs: list[suite.Program]) -> None:
    run_in_guest(report, programs[0].fitted(prepare()), programs)


def run_driver(report: Report, prepare: Callable[[], Guest], name: str) -> None:
    guest = prepare()
    command = [sys.executable, "-B", str(HERE / f"{name}.py"), guest.kernel.name, str(guest.module)]
    run_unless_passed(report, f"{guest.label} {name}", command,
                      passed.key(f"{name} {guest.kernel.image.resolve()}"))


def boots(programs: list[suite.Program], cpu: str, many: bool) -> list[list[suite.Program]]:
    """A guest's verdict comes at its end, and the last guest leaves a core idle.

    So a long run is cut into many.
    """
    groups: dict[tuple[object, ...], list[suite.Program]] = {}
    for program in programs:
        part = (program.name if "long" in program.marks else
                "races" if "races" in program.marks else program.source.parent.name)
        groups.setdefault((program.machine(cpu), part if many else ""), []).append(program)
    return list(groups.values())


def estimate(setup: plan.Setup, programs: list[suite.Program]) -> float:
    # A job on the debug kernel may have to build it first.
    slowness = (20 if setup.kernel == "debug" or setup.cpu == INTEL else
                3 if setup.arch.foreign or programs[0].model else 1)
    return slowness * sum(LONG_PROGRAM_SECONDS if "long" in program.marks else PROGRAM_SECONDS
                          for program in programs)


def guest_jobs(report: Report, setup: plan.Setup, options: argparse.Namespace) -> list[Job]:
    named = [program for wanted in options.tests if wanted not in DRIVERS
             for program in suite.select(wanted, setup.arch)]
    programs = named if options.tests else suite.all_programs(setup.arch)
    if options.all or not options.tests:
        programs = [program for program in programs if setup.wants(program)]
    programs = [replace(program, at_once=setup.at_once, brief=setup.brief and not options.tests)
                for program in programs]
    drivers = [name for name in DRIVERS if (name in options.tests and not setup.arch.foreign
                                            if options.tests else setup.drivers)]
    prepare = partial(prepare_guest, setup, named)
    return [*(Job(estimate(setup, chosen), partial(run_programs, report, prepare, chosen))
              for chosen in boots(programs, setup.cpu, many=not (setup.only or options.tests))),
            *(Job(DRIVER_SECONDS, partial(run_driver, report, prepare, name)) for name in drivers)]


def host_jobs(report: Report, options: argparse.Namespace) -> list[Job]:
    def script(name: str) -> list[str]:
        return [sys.executable, "-B", str(HERE / f"{name}.py")]

    jobs = [Job(LINT_SECONDS, partial(run_on_host, report, "lint", [LINT, "-T", LINT_BUILD])),
            Job(0, partial(run_on_host, report, "host harness", script("test_harness")))]
    for name, seconds in HOST_SUITES.items():
        goal = "check-all" if options.all and name in LONG_HOST_SUITES else "check"
        jobs.append(Job(seconds, partial(run_host_suite, report, name, goal)))
    if options.all:
        jobs += [Job(options.fuzz_seconds, partial(fuzz, report, target, options.fuzz_seconds))
                 for target in FUZZED]
        jobs.append(Job(0, partial(run_on_host, report, "host evex",
                                   host_make("x86", "check-evex"))))
        jobs.append(Job(DRIVER_SECONDS, partial(run_on_host, report, "bochs_faults",
                                                script("bochs_faults"))))
        jobs.append(Job(DRIVER_SECONDS, partial(run_on_host, report, "systemtap",
                                                script("systemtap"))))
        jobs.append(Job(0, partial(run_on_host, report, "host probes",
                                   ["selftests/host/install/probes_test.sh"])))
        jobs.append(Job(DRIVER_SECONDS, partial(run_on_host, report, cache.REAL_TIME,
                                                script("real_time"), prints_tap=False)))
    return jobs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", metavar="PROGRAM[:TEST]",
                        help="run only these guest tests")
    parser.add_argument("--kernel", action="append", default=[], metavar="NAME")
    parser.add_argument("--arch", default=X86.name, choices=ARCHES,
                        help="for a foreign one, run its guests' tests alone")
    parser.add_argument("--cpu", default="",
                        help="the model to emulate, such as intel or cortex-a57")
    parser.add_argument("--all", action="store_true",
                        help="add long tests, the debug kernel, fuzzers and architectures")
    parser.add_argument("--at-once", action="store_true",
                        help="run only guests' tests, with code compiled the first time it runs")
    parser.add_argument("--fuzz-seconds", type=int, default=60)
    parser.add_argument("--verbose", action="store_true", help="show the output of all programs")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    report = Report(options.verbose, resumes=options.all)
    LOGS.mkdir(parents=True, exist_ok=True)
    arch = ARCHES[options.arch]
    if options.at_once and arch.foreign:
        raise HarnessError(f"nothing is compiled on {arch.name}")
    jobs = [job for setup in plan.setups(arch, options.kernel, options.cpu, options.all,
                                         options.at_once)
            if not options.tests or setup.arch is arch and setup.at_once == options.at_once
            for job in guest_jobs(report, setup, options)]
    if not (options.tests or options.cpu or options.at_once or arch.foreign):
        # Before the jobs, since only the first to build the module sees all of the warnings
        run_on_host(report, "lint build", [LINT, "-t", LINT_BUILD])
        jobs += host_jobs(report, options)
    if not jobs:
        raise HarnessError("none of those tests runs on this kernel and processor")
    run_jobs(jobs)
    return report.summarize()


def run_jobs(jobs: list[Job]) -> None:
    """The longest first, so that the cores finish together."""
    jobs = sorted(jobs, key=lambda job: -job.seconds)
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        for future in as_completed([pool.submit(job.run) for job in jobs]):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    run_main(main)
