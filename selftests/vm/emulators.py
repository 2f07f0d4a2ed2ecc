# SPDX-License-Identifier: GPL-2.0
"""Debian 13's QEMU and Bochs, unpacked into the cache with their libraries.

Debian 12's will not do. Its QEMU runs stale code on parallel CPUs, and its Bochs has no AVX.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archive import Apt, cached
from common import CACHE

RELEASE = "trixie"
LIBRARIES = "usr/lib/x86_64-linux-gnu"


@dataclass(frozen=True)
class Emulator:
    name: str
    programs: list[str]  # packages whose libraries are wanted too
    firmware: list[str]

    def _unpack(self, work: Path, folder: Path) -> None:
        apt = Apt(work, suites=(RELEASE,))
        apt.unpack(self.programs + self.firmware + apt.libraries(self.programs), folder)

    def root(self) -> Path:
        return cached(CACHE / self.name, self._unpack)

    def command(self, program: str) -> list[str]:
        libraries = self.root() / LIBRARIES
        return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries),
                str(self.root() / program)]

    @contextmanager
    def started(self, program: str, arguments: list[str],
                **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """It outlives neither the block nor a harness that is killed."""
        with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self.command(program),
                               *arguments], **options) as process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(1)
                except subprocess.TimeoutExpired:
                    process.kill()


QEMU = Emulator("qemu", ["qemu-system-x86", "qemu-system-arm", "qemu-system-ppc", "virtiofsd"],
                ["qemu-system-data", "seabios"])
BOCHS = Emulator("bochs", ["bochs", "bochs-term", "genisoimage"],
                 ["bochsbios", "vgabios", "isolinux", "syslinux-common"])
