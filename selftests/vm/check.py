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

import cache
import suite
import tap
from common import BUILD, HERE, ROOT, TOOLS, make, run_main
from guest import Guest

Job = Callable[[], None]
HOST_SUITES = ["x86", "reader"]
QEMU_LOG = "qemu_log"  # the test that drives a guest from outside
LOGS = BUILD / "logs"


class Report:
    """Prints a line for each program as it ends, and its output if it failed."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.total = tap.Tally()
        self.lock = threading.Lock()

    def add(self, name: str, tally: tap.Tally, output: str, seconds: float) -> None:
        with self.lock:
            self.total.add(tally)
            (LOGS / f"{name.replace('/', '-').replace(' ', '-')}.log").write_text(output)
            if tally.failed or self.verbose:
                print(output.rstrip())
            print(f"{'FAIL' if tally.failed else 'ok':4}  {name:40} {tally.passed:4} of "
                  f"{tally.passed + len(tally.failed) + len(tally.skipped):<4} {seconds:4.0f} s",
                  flush=True)

    def summarize(self) -> int:
        print()
        for skipped in self.total.skipped:
            print(f"skipped: {skipped}")
        for failed in self.total.failed:
            print(f"failed: {failed}")
        print(f"{self.total.passed} passed, {len(self.total.failed)} failed")
        return 1 if self.total.failed else 0


def run_on_host(report: Report, name: str, command: list[str], prints_tap: bool = True) -> None:
    started = time.monotonic()
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
    results = done.stdout if prints_tap else f"1..1\n{'not ' if done.returncode else ''}ok 1 run"
    report.add(name, tap.judge(name, results, done.returncode), done.stdout,
               time.monotonic() - started)


def host_make(name: str, *arguments: str) -> list[str]:
    return ["make", "-s", "-C", f"selftests/host/{name}", f"O={BUILD}/host/{name}",
            f"ITRACE_BUILD={TOOLS}", *arguments]


def run_in_guest(report: Report, guest: Guest, programs: list[suite.Program]) -> None:
    """If a program brings the guest down, the rest get a new one."""
    label = guest.kernel.name + (" parallel" if guest.parallel else "")
    waiting = list(programs)

    def finished(run: suite.Run) -> None:
        waiting.remove(run.program)
        name = f"{label} {run.program.name}"
        report.add(name, tap.judge(name, run.output, run.status), run.output, run.seconds)

    while waiting:
        if guest.parallel:
            outcome = suite.boot_past_qemu_bug(guest, waiting[0], finished)
        else:
            outcome = suite.boot(guest, waiting, finished)
        if outcome.failure:
            report.add(f"{label} kernel", tap.Tally(failed=[f"{label}: {outcome.failure}"]),
                       outcome.log, 0)


def guest_jobs(report: Report, kernel: cache.Kernel, programs: list[suite.Program],
               races: bool, qemu_log: bool) -> list[Job]:
    guest = Guest(kernel, kernel.build_test_modules())
    jobs: list[Job] = []
    for machine in sorted({program.machine for program in programs}):
        fitted = replace(guest, cpu_options=machine[0], kernel_arguments=machine[1])
        chosen = [program for program in programs if program.machine == machine]
        jobs.append(partial(run_in_guest, report, fitted, chosen))
        if races:
            jobs.append(partial(run_in_guest, report, replace(fitted, parallel=True),
                                [program for program in chosen if "race" in program.marks]))
    if qemu_log:
        jobs.append(partial(run_on_host, report, f"{kernel.name} {QEMU_LOG}", [
            sys.executable, "-B", str(HERE / f"{QEMU_LOG}.py"), kernel.name, str(guest.module)]))
    return jobs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", metavar="PROGRAM[:TEST]",
                        help="run only these guest tests")
    parser.add_argument("--kernel", action="append", choices=cache.KERNELS)
    parser.add_argument("--all", action="store_true",
                        help="add long tests, races, the debug kernel and the fuzzers")
    parser.add_argument("--fuzz-seconds", type=int, default=600)
    parser.add_argument("--verbose", action="store_true", help="show the output of all programs")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    report = Report(options.verbose)
    if options.tests:
        programs = [program for wanted in options.tests if wanted != QEMU_LOG
                    for program in suite.select(wanted)]
    else:
        programs = [program for program in suite.all_programs()
                    if options.all or "long" not in program.marks]
    LOGS.mkdir(parents=True, exist_ok=True)
    make("selftests")

    jobs: list[Job] = []
    for name in options.kernel or (cache.KERNELS if options.all else cache.META_PACKAGES):
        jobs += guest_jobs(report, cache.kernel(name), programs, races=options.all,
                           qemu_log=QEMU_LOG in options.tests if options.tests else options.all)
    if not options.tests:
        jobs.append(partial(run_on_host, report, "lint", [str(HERE / "lint.sh")]))
        jobs.append(partial(run_on_host, report, "host harness",
                            [sys.executable, "-B", str(HERE / "test_harness.py")]))
        for name in HOST_SUITES:
            jobs.append(partial(run_on_host, report, f"host {name}", host_make(name, "check")))
    run_jobs(jobs)
    if options.all and not options.tests:
        fuzz = ["fuzz", f"FUZZ_SECONDS={options.fuzz_seconds}"]
        run_jobs([partial(run_on_host, report, f"fuzz {name}", host_make(name, *fuzz), False)
                  for name in HOST_SUITES])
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
