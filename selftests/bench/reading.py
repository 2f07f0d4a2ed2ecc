# SPDX-License-Identifier: GPL-2.0
"""Without a guest: seeking, and counting on two cores, in a billion instructions and a tenth."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import results
from common import BUILD, TOOLS, HarnessError, make
from programs import text
from table import Target, print_table

ITRACE, NATIVE = TOOLS / "itrace", BUILD / "itrace-native"
LONG = 1_000_000_000
ROUNDS = 3
# The compiler's start-up code stores it as a program ends.
LATE_VARIABLE = "completed.0"
# A seek costs more the further into a span it goes, so the middle is several places.
AROUND_MIDDLE = range(-1_500_000, 1_500_001, 500_000)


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
    return min((run(trace, *arguments, cores=cores) for _ in range(ROUNDS)),
               key=lambda cost: cost.seconds)


def record_dump(output: Path, lines: int, *options: str) -> None:
    """The subject is the itrace command, which is optimised and has debug information."""
    subprocess.run([NATIVE, *options, "-o", output, "--", ITRACE, "dump", "--count", str(lines),
                    output.parent / "gzip"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=True)


def record(folder: Path, length: int) -> Path:
    """A first guess is counted, to come close to the length."""
    lines, counted, trace = length // 2000, folder / "count", folder / f"{length}.itrace"
    record_dump(counted, lines, "--mode", "count")
    record_dump(trace, lines * length // json.loads(counted.read_text())["instructions"])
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


def report() -> list[Target]:
    make("native")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([NATIVE, "-o", folder / "gzip", "--", "gzip"], input=text(500),
                       stdout=subprocess.DEVNULL, check=True)
        traces = [record(folder, results.shrunk(length)) for length in (LONG // 10, LONG)]
        lengths = [length_of(trace) for trace in traces]
        short, long = ({**questions(trace, length), "report": best(trace, "report"),
                        "info": best(trace, "info")} for trace, length in zip(traces, lengths))
        one, two = (best(traces[1], "report", cores=cores) for cores in (1, 2))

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
