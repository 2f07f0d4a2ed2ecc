# SPDX-License-Identifier: GPL-2.0
"""Measure speed and the cost to untraced processes in a guest, and the readers' memory here."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cache
from common import SHARE, TOOLS, HarnessError, make, run_main
from guest import Guest, hardware_virtualization
from table import print_table, verdict
from vm import unbuffered

ITRACE = TOOLS / "itrace"
LARGE_TRACE = SHARE / "large.itrace"
LARGE_INSTRUCTIONS = 100_000_000
MEMORY_TARGET_MB = 200
READERS = ["info", "dump", "convert -f jsonl", "report --by sym"]

IN_GUEST = {
    "speed": "python3 -B selftests/bench/speed.py",
    "kernel": "python3 -B selftests/bench/kernel.py",
    "window": "python3 -B selftests/bench/window.py",
    "untraced": "python3 -B selftests/bench/untraced.py",
    "memory": "head -c 450000 /usr/bin/python3 > /tmp/input && itrace record -o "
              f"{shlex.quote(str(LARGE_TRACE))} -- gzip -c /tmp/input > /dev/null",
}


def read_trace(reader: str, piped: bool) -> tuple[float, float]:
    """The reader's peak resident memory in MB, and its seconds."""
    trace = shlex.quote(str(LARGE_TRACE))
    command = f"/usr/bin/time -f %M {shlex.quote(str(ITRACE))} {reader}"
    started = time.monotonic()
    done = subprocess.run(f"cat {trace} | {command} -" if piped else f"{command} {trace}",
                          shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6, time.monotonic() - started


def measure_readers() -> None:
    count = json.loads(subprocess.check_output([ITRACE, "info", "--json", LARGE_TRACE]))[
        "instructions"]
    if count < LARGE_INSTRUCTIONS:
        raise HarnessError(f"the large trace has only {count:,} instructions")
    rows = [["Command", "Peak MB, file", "Peak MB, pipe", "Seconds, file", "Target"]]
    with ThreadPoolExecutor(2) as pool:
        for reader in READERS:
            (peak, seconds), (piped_peak, _) = pool.map(read_trace, [reader] * 2, [False, True])
            rows.append([reader, f"{peak:.0f}", f"{piped_peak:.0f}", f"{seconds:.1f}",
                         f"{MEMORY_TARGET_MB} MB: "
                         f"{verdict(max(peak, piped_peak) < MEMORY_TARGET_MB)}"])
    print_table(f"Readers, natively, on {count:,} instructions of gzip "
                f"({LARGE_TRACE.stat().st_size / 1e6:.0f} MB)", rows)
    LARGE_TRACE.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(IN_GUEST), default=list(IN_GUEST))
    parser.add_argument("--kernel", default="6.12", choices=cache.KERNELS)
    options = parser.parse_args()
    if not set(options.parts) <= set(IN_GUEST):
        parser.error(f"the parts are {', '.join(IN_GUEST)}")

    kernel = cache.kernel(options.kernel)
    guest = Guest(kernel, kernel.build_module(), timeout=3600)
    make("selftests")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"Linux {kernel.name} in QEMU with "
          f"{'KVM' if hardware_virtualization() else 'software emulation'}, on {processor}",
          flush=True)
    outcome = guest.run(" && ".join(IN_GUEST[part] for part in options.parts),
                        unbuffered(sys.stdout.buffer), unbuffered(sys.stderr.buffer))
    if outcome.failure:
        raise HarnessError(f"{outcome.failure}\n{outcome.log}")
    if outcome.status:
        raise HarnessError("a measurement failed")
    if "memory" in options.parts:
        measure_readers()
    return 0


if __name__ == "__main__":
    run_main(main)
