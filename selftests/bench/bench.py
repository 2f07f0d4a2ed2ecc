# SPDX-License-Identifier: GPL-2.0
"""Measure speed and the cost to untraced processes in a guest, and the readers here."""

import argparse
import re
import sys
from pathlib import Path

import cache
import readers
from common import HarnessError, make, run_main
from guest import Guest, hardware_virtualization
from vm import unbuffered

IN_GUEST = {
    "speed": "python3 -B selftests/bench/speed.py",
    "kernel": "python3 -B selftests/bench/kernel.py",
    "window": "python3 -B selftests/bench/window.py",
    "untraced": "python3 -B selftests/bench/untraced.py",
    "memory": readers.RECORD,
}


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
        readers.measure()
    return 0


if __name__ == "__main__":
    run_main(main)
