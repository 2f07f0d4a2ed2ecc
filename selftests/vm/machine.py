# SPDX-License-Identifier: GPL-2.0
"""What a guest is made of, whichever emulator runs it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import cross
from cache import Kernel
from common import CACHE, ROOT, SHARE

INTEL = "intel"  # the model of CPU that Bochs emulates
# init.sh starts the other CPUs. Without noreplace-smp that would patch every lock in the kernel.
KERNEL_ARGUMENTS = "loglevel=5 oops=panic panic=-1 maxcpus=1 noreplace-smp"
ROOT_MODULES = {"9p": ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"],
                "virtiofs": ["virtio_pci", "virtio_console", "virtiofs", "overlay"],
                "disk": ["ata_piix", "sd_mod", "ext4"]}


@dataclass(frozen=True)
class Machine:
    kernel: Kernel
    module: Path | None
    timeout: float | None = None
    cpus: int = 0  # in place of the usual number
    memory_mb: int = 2048
    kernel_arguments: str = ""
    cpu_model: str = ""  # in place of the architecture's usual one
    cpu_options: str = ""
    emulated: bool = False  # even where there is KVM
    parallel: bool = True  # or else emulated CPUs take turns, which costs less
    qemu_arguments: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  # to be copied to the working folder

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.kernel.arch.folder, self.kernel.name, self.cpu_model]))

    @property
    def under_bochs(self) -> bool:
        return self.cpu_model == INTEL

    @property
    def cpu_count(self) -> int:
        """Bochs's take turns, so a second one would only slow it."""
        return self.cpus or (1 if self.under_bochs else 2)

    @property
    def command_line(self) -> str:
        return f"{KERNEL_ARGUMENTS} {self.kernel.arch.kernel_arguments} {self.kernel_arguments}"

    @property
    def root_kind(self) -> str:
        """How the guest gets at this machine's files"""
        if self.under_bochs:
            return "disk"
        return "9p" if self.kernel.has("9P_FS") else "virtiofs"

    @property
    def foreign_root(self) -> str:
        return str(cross.root(self.kernel.arch)) if self.kernel.arch.foreign else ""

    def environment(self, run: Path) -> dict[str, str]:
        size = shutil.get_terminal_size()
        arch = self.kernel.arch
        system = "/usr/sbin:/usr/bin:/sbin:/bin"
        path = (f"{system}:/run/busybox" if arch.foreign or self.under_bochs else
                f"/usr/local/sbin:/usr/local/bin:{system}")
        return {
            "PATH": f"{arch.build / 'userspace'}:{path}",
            "HOME": "/var/tmp", "TERM": os.environ.get("TERM", "dumb"),
            "LINES": str(size.lines), "COLUMNS": str(size.columns),
            "ITRACE_ROOT": str(ROOT), "ITRACE_SHARE": str(SHARE), "ITRACE_RUN": str(run),
            "ITRACE_CACHE": str(CACHE), "ITRACE_ROOT_KIND": self.root_kind,
            "ITRACE_MODULE": str(self.module or ""), "ITRACE_KERNEL": self.kernel.name,
            "ITRACE_WORKLOADS": str(arch.build / "selftests/workloads"),
            "ITRACE_ARCH": arch.name, "ITRACE_FOREIGN_ROOT": self.foreign_root,
            "ITRACE_KERNEL_ROOT": str(self.kernel.image.parent),
            "ITRACE_EMULATOR": "bochs" if self.under_bochs else "qemu",
        }
