# SPDX-License-Identifier: GPL-2.0
"""Seeking, and counting on two cores, in a billion instructions and a tenth, recorded natively.

Then the questions about requests and data, on two threads that a guest has recorded.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import results
from common import BUILD, SELFTESTS, SHARE, TOOLS, HarnessError, make
from programs import text
from table import Target, print_table

ITRACE, NATIVE = TOOLS / "itrace", BUILD / "itrace-native"
LONG = 1_000_000_000
GUESSES = 4
# Of a question that an index answers, and of a pass over the trace
ROUNDS, PASSES = 3, 2
# The compiler's start-up code stores it as a program ends.
LATE_VARIABLE = "completed.0"
# A seek costs more the further into a span it goes, so the middle is several places.
AROUND_MIDDLE = range(-1_500_000, 1_500_001, 500_000)
# Of each of two threads, for about 50 million instructions in all
REQUESTS = 80
QUESTIONS = ["report --by reg:r15", "report --by local:id", "report --by var:latest",
             "report --by alloc", "report --sharing", "check"]
VM = Path(__file__).resolve().parents[1] / "vm/vm.py"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(trace: Path, *arguments: str, cores: int | None = None) -> Cost:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    started = time.monotonic()
    done = subprocess.run(["taskset", "-c", allowed, "/usr/bin/time", "-f", "%M", ITRACE,
                           *arguments, trace], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          env={**os.environ, "XDG_CACHE_HOME": str(trace.parent)}, text=True,
                          check=False)
    if done.returncode:
        raise HarnessError(f"itrace {' '.join(arguments)}: {done.stderr}")
    return Cost(time.monotonic() - started, int(done.stderr.split()[-1]) * 1024 / 1e6)


def best(trace: Path, *arguments: str, cores: int | None = None) -> Cost:
    """The first round may build the index."""
    rounds = ROUNDS if arguments[0] == "dump" else PASSES
    return min((run(trace, *arguments, cores=cores) for _ in range(rounds)),
               key=lambda cost: cost.seconds)


def cpu_seconds(trace: Path, *arguments: str) -> float:
    """The least of some runs, in user and kernel mode"""
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(trace, *arguments)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(ROUNDS))


def record_dump(output: Path, lines: int, *options: str) -> None:
    """The subject is the itrace command, which is optimised and has debug information."""
    subprocess.run([NATIVE, *options, "-o", output, "--", ITRACE, "dump", "--count", str(lines),
                    output.parent / "gzip"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=True)


def record(folder: Path, length: int) -> Path:
    """Guesses are counted, to come close to the length."""
    subprocess.run([NATIVE, "-o", folder / "gzip", "--", "gzip"], input=text(500),
                   stdout=subprocess.DEVNULL, check=True)
    lines, counted, trace = length // 2000, folder / "count", folder / f"{length}.itrace"
    for _ in range(GUESSES):
        record_dump(counted, lines, "--mode", "count")
        lines = max(lines * length // json.loads(counted.read_text())["instructions"], 1)
    record_dump(trace, lines)
    return trace


def length_of(trace: Path) -> int:
    info = json.loads(subprocess.check_output([ITRACE, "info", "--json", trace]))
    return int(info["instructions"])


def questions(trace: Path, length: int) -> dict[str, Cost]:
    middles = [best(trace, "dump", "--regs", "--at", str(max(length // 2 + offset, 0)))
               for offset in AROUND_MIDDLE]
    return {"dump --last=100": best(trace, "dump", "--last=100"),
            "dump --regs --at the middle": Cost(mean(cost.seconds for cost in middles),
                                                max(cost.megabytes for cost in middles)),
            "dump --who-wrote": best(trace, "dump", "--who-wrote", LATE_VARIABLE)}


def seeking() -> list[Target]:
    make("native")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        traces = [record(folder, results.shrunk(length)) for length in (LONG // 10, LONG)]
        lengths = [length_of(trace) for trace in traces]
        short, long = ({**questions(trace, length), "report": best(trace, "report"),
                        "info": run(trace, "info")} for trace, length in zip(traces, lengths))
        one = best(traces[1], "report", cores=1)
        two = (long["report"] if len(os.sched_getaffinity(0)) == 2 else
               best(traces[1], "report", cores=2))

    print_table(f"Reading {lengths[1]:,} instructions, and {lengths[0]:,}", [
        ["Command", "Milliseconds", "Milliseconds, short", "Peak MB", "Peak MB, short"],
        *([command, *(f"{1000 * costs[command].seconds:,.0f}" for costs in (long, short)),
           *(f"{costs[command].megabytes:.0f}" for costs in (long, short))] for command in long)])
    asked = [command for command in long if command.startswith("dump")]
    return [*(Target(f"{command}: time at ten times the length",
                     long[command].seconds / short[command].seconds, at_most=1.5)
              for command in asked),
            *(Target(f"{command}: percent of a whole report",
                     100 * long[command].seconds / long["report"].seconds, at_most=2)
              for command in asked),
            Target("report on two cores over one", one.seconds / two.seconds, at_least=1.7),
            Target("Reader's memory at ten times the length, at worst",
                   max(long[command].megabytes / short[command].megabytes for command in long),
                   at_most=1.5)]


def record_requests(whole: Path, windows: Path) -> None:
    command = f"{SELFTESTS / 'workloads/requests'} {max(results.shrunk(REQUESTS), 1)}"
    subprocess.run([sys.executable, "-B", VM, f"itrace record -o {whole} -- {command} && "
                    f"itrace record -o {windows} --function serve -- {command}"],
                   stdin=subprocess.DEVNULL, check=True)


def answers() -> list[Target]:
    """Each against a plain report of the same trace"""
    with tempfile.TemporaryDirectory(dir=SHARE) as name:
        whole, windows = Path(name, "whole"), Path(name, "windows")
        record_requests(whole, windows)
        length = length_of(whole)
        plain = {trace: best(trace, "report") for trace in (whole, windows)}
        costs = {question: (best(trace, *question.split()), plain[trace])
                 for trace, asked in [(windows, ["report --by window"]), (whole, QUESTIONS)]
                 for question in asked}

    print_table(f"Requests and data, in {length:,} instructions of two threads", [
        ["Command", "Milliseconds", "Milliseconds, report", "Peak MB"],
        *([question, *(f"{1000 * cost.seconds:,.0f}" for cost in pair), f"{pair[0].megabytes:.0f}"]
          for question, pair in costs.items())])
    return [Target(f"{question}: times a plain report", cost.seconds / base.seconds, at_most=4)
            for question, (cost, base) in costs.items()]


def report() -> list[Target]:
    return seeking() + answers()
