# SPDX-License-Identifier: GPL-2.0
"""Without a guest: the compiler, encoder and compression on this processor, beside cachegrind."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import results
from common import BUILD, HarnessError, make
from programs import ENVIRONMENT, Program
from table import Figures, Target, tabulate

ROUNDS = 3
TRACERS: dict[str, list[str]] = {
    "untraced": [],
    **{mode: [str(BUILD / "itrace-native"), "--mode", mode, "--totals", "totals", "-o", mode, "--"]
       for mode in ("count", "branch", "step")},
    "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--log-file=log",
                   "--cachegrind-out-file=counts"],
}


def cpu_seconds(folder: Path, tracer: str, program: Program, size: str) -> float:
    """Of the program and its tracer, in user and kernel mode"""
    command = [*TRACERS[tracer], *program.command]
    with (results.path(program, size).open("rb") as stdin,
          (folder / f"{tracer}.out").open("wb") as stdout,
          subprocess.Popen(command, cwd=folder, stdin=stdin, stdout=stdout,
                           env={"PATH": os.environ["PATH"], **ENVIRONMENT}) as process):
        _, status, usage = os.wait4(process.pid, 0)
    # Valgrind's processor is another, so its floating-point output may differ.
    if status or (tracer != "cachegrind" and (folder / f"{tracer}.out").read_bytes() !=
                  (folder / "untraced.out").read_bytes()):
        raise HarnessError(f"{program.name} failed under {tracer}, or its output is wrong")
    return float(usage.ru_utime + usage.ru_stime)


def one_round(folder: Path, program: Program, size: str) -> Figures:
    seconds = {tracer: cpu_seconds(folder, tracer, program, size) for tracer in TRACERS}
    totals = json.loads((folder / "totals").read_text())
    return {**seconds, "own": seconds["step"] - totals["compression_seconds"],
            "instructions": totals["instructions"], "stream": totals["stream_bytes"],
            **{f"{mode} file": (folder / mode).stat().st_size for mode in ("step", "branch")}}


def best(program: Program, size: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        rounds = [one_round(Path(folder), program, size) for _ in range(ROUNDS)]
    return {name: min(each[name] for each in rounds) for name in rounds[0]}


def per_instruction(run: Figures, less: Figures) -> Figures:
    count = run["instructions"] - less.get("instructions", 0)
    return {name: (run[name] - less.get(name, 0)) / count * 1e9
            for name in ("untraced", "count", "branch", "own", "step", "cachegrind")}


def ratios(title: str, mean: Figures) -> list[Target]:
    return [*(Target(f"{title}: {name} over cachegrind", mean[name] / mean["cachegrind"],
                     at_most=most) for name, most in (("step", 1), ("own", 0.5), ("branch", 0.35))),
            Target(f"{title}: count over untraced", mean["count"] / mean["untraced"], at_most=4)]


def report() -> list[Target]:
    make("native")
    runs = {each.name: (best(each, "full"), best(each, "short")) for each in results.chosen()}
    whole = tabulate("Natively, nanoseconds of CPU time per instruction, in whole runs. own is "
                     "step without compressing and writing",
                     {name: per_instruction(full, {}) for name, (full, _) in runs.items()}, 2)
    steady = tabulate("The same, each less its run on the short input",
                      {name: per_instruction(*pair) for name, pair in runs.items()}, 2)
    size = tabulate("Bytes per instruction",
                    {name: {what: full[what] / full["instructions"]
                            for what in ("stream", "step file", "branch file")}
                     for name, (full, _) in runs.items()}, 3)
    return [*ratios("Natively, whole", whole), *ratios("Natively, less start-up", steady),
            Target("File bytes an instruction, with values", size["step file"], at_most=0.5)]
