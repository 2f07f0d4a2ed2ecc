# SPDX-License-Identifier: GPL-2.0
"""The architectures that guests can have, and how Debian and QEMU name their parts."""

from dataclasses import dataclass
from pathlib import Path

from common import BUILD, CACHE


@dataclass(frozen=True, eq=False)
class Arch:
    name: str  # as in "make ARCH="
    debian: str
    triplet: str
    kernels: dict[str, str]  # the meta-package of each one's headers
    qemu: str
    machine: str
    cpu: str  # the emulated one
    kernel_arguments: str
    qemu_arguments: tuple[str, ...] = ()
    machine_for_cpu: str = ""  # options that other models would refuse

    @property
    def foreign(self) -> bool:
        return self.name != "x86"

    @property
    def folder(self) -> str:
        """Of the cache, and of build/."""
        return self.name if self.foreign else ""

    @property
    def cache(self) -> Path:
        return CACHE / self.folder

    @property
    def build(self) -> Path:
        return BUILD / self.folder


X86 = Arch("x86", "amd64", "x86_64-linux-gnu",
           {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"},
           # The default machine's ACPI code loops for minutes on the debug kernel.
           "qemu-system-x86_64", "q35", "max,la57=off",
           "console=ttyS0,115200 no_timer_check tsc=reliable vsyscall=xonly "
           # A test rewrites its own code through /proc, which newer kernels would refuse.
           "proc_mem.force_override=always")
ARM64 = Arch("arm64", "arm64", "aarch64-linux-gnu",
             {"6.1": "linux-headers-arm64", "6.12": "linux-headers-6.12-arm64"},
             # The architected cipher for pointer authentication is very slow to emulate.
             "qemu-system-aarch64", "virt", "max,pauth-impdef=on", "console=ttyAMA0",
             # As from Armv8.6. At QEMU's 62.5 MHz the counter takes a minute to pass 32 bits.
             ("-global", "arm-cpu.cntfrq=1000000000"),
             machine_for_cpu=",mte=on")
# Pages are of 64K on 6.1, and of 4K on plain 6.12.
PPC64LE = Arch("ppc64le", "ppc64el", "powerpc64le-linux-gnu",
               {"6.1": "linux-headers-powerpc64le", "6.12": "linux-headers-6.12-powerpc64le",
                "6.12-64k": "linux-headers-6.12-powerpc64le-64k"},
               # Emulation has none of the speculation controls, and warns unless told so.
               "qemu-system-ppc64", "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,"
               "cap-ibs=broken,cap-ccf-assist=off", "power9", "console=hvc0",
               # This has QEMU format the NVRAM, which the kernel would otherwise warn of.
               ("-prom-env", "auto-boot?=true"))

ARCHES = {arch.name: arch for arch in (X86, ARM64, PPC64LE)}
FOREIGN = [arch for arch in ARCHES.values() if arch.foreign]
