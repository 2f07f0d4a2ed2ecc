# SPDX-License-Identifier: GPL-2.0
"""Without a guest: the host's build of the interpreter and encoder, beside Valgrind."""

import os
import subprocess
import tempfile
from statistics import geometric_mean, median

from common import BUILD, ROOT
from table import Target, print_table

TIMING = BUILD / "host/x86/x86_timing"
WORKLOADS = ["deflate", "qsort", "regexec"]
ROUNDS = 100
REPEATS = 3
# Valgrind hides AVX-512 from glibc, and here there is no trap to leave it to.
SAME_CODE = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-RTM"}


def valgrind_seconds(options: list[str], workload: str, rounds: int) -> float:
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            ["valgrind", "--log-file=log", *options, TIMING, "direct", workload, str(rounds)],
            cwd=folder, stdout=subprocess.DEVNULL) as valgrind:
        _, status, usage = os.wait4(valgrind.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, valgrind.args)
    return float(usage.ru_utime + usage.ru_stime)


def each_round(options: list[str], workload: str, rounds: int, repeats: int) -> float:
    """A difference, so that Valgrind's start and its translating are left out"""
    return median(valgrind_seconds(options, workload, rounds) -
                  valgrind_seconds(options, workload, 0) for _ in range(repeats)) / rounds


def report() -> list[Target]:
    subprocess.run(["make", "-s", "-C", ROOT / "selftests/host/x86", f"O={TIMING.parent}", TIMING],
                   check=True)
    times: dict[str, list[float]] = {}
    batches: list[float] = []
    for name in WORKLOADS:
        *seconds, count = map(float, subprocess.check_output(
            [TIMING, "interpret", name, str(ROUNDS)], env=SAME_CODE).split())
        batches += seconds
        times[name] = [each * ROUNDS / count * 1e9 for each in (
            each_round(["--tool=lackey", "--trace-mem=yes"], name, 1, 1),
            each_round(["--tool=cachegrind", "--cache-sim=yes"], name, ROUNDS, REPEATS),
            sum(seconds) / ROUNDS)]
    lackey, cachegrind, ours = mean = [geometric_mean(column) for column in zip(*times.values())]
    print_table("Natively, nanoseconds per instruction", [
        ["Code", "lackey", "cachegrind", "Interpreter and encoder"],
        *([name, *(f"{figure:,.1f}" for figure in row)]
          for name, row in {**times, "Geometric mean": mean}.items())])

    batches.sort()
    print_table("Natively, microseconds for a batch", [
        ["Batches", "Median", "99.9th percentile", "Longest"],
        [f"{len(batches):,}", *(f"{batches[int((len(batches) - 1) * part)] * 1e6:.0f}"
                                for part in (0.5, 0.999, 1))]])
    return [Target("Natively, the interpreter over cachegrind", ours / cachegrind, at_most=4),
            Target("Natively, lackey over the interpreter", lackey / ours)]
