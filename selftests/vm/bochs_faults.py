#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Show, with no module loaded, the faults of Bochs's for which hazards are skipped. Prints TAP.

If one of these fails, Bochs has been mended, and safety/hazards.c should stop skipping.
"""

import cache
from common import make, run_main
from guest import Guest
from machine import INTEL
from plan import MAIN_KERNEL
from suite import BOOT_SECONDS

COMMAND = """cd "$ITRACE_WORKLOADS"
./keyed_copy-static
./hazards-static own_flag_syscall > /dev/null"""


def main() -> int:
    make("selftests", "PROGRAMS=safety/hazards")
    said = bytearray()
    outcome = Guest(cache.kernel(MAIN_KERNEL), None, 3 * BOOT_SECONDS, cpu_model=INTEL).run(
        COMMAND, said.extend, said.extend)
    checks = {"kernel_mode_ignores_protection_keys": b"the kernel ignored the key" in said,
              "syscall_traps_in_the_kernel": "asm_exc_debug" in outcome.log and
                                             "RIP: 0010:entry_SYSCALL_64+0x0/" in outcome.log}
    print(f"1..{len(checks)}")
    for number, (name, shown) in enumerate(checks.items(), 1):
        print(f"{'ok' if shown else 'not ok'} {number} {name}")
    return int(not all(checks.values()))


if __name__ == "__main__":
    run_main(main)
