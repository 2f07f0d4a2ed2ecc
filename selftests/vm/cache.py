#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Unpack Debian's kernels, QEMU and a few files of the kernel's source, into the cache.

Nothing is installed: installing a kernel would change this machine's boot loader.
"""

import argparse
import functools
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import backports
import cross
import debug_kernel
from arches import ARCHES, X86, Arch
from archive import Apt, cached
from common import CACHE, HarnessError, make, output, run_main
from emulators import QEMU

NEWEST = "newest"
CLOUD = "cloud"
REAL_TIME = "6.12-rt"
LINTED = "6.12"  # lint and the guests share its build
KERNELS = [*X86.kernels, NEWEST, CLOUD, "debug"]
# Fetched only when they are asked for
OTHER_KERNELS = {NEWEST: f"linux-headers-amd64/{backports.SUITES[-1]}",
                 CLOUD: "linux-headers-6.12-cloud-amd64",
                 REAL_TIME: "linux-headers-6.12-rt-amd64"}
# The rest are most of the package, and of depmod's time. kvm-amd needs crypto.
DRIVERS = ["ata", "block", "char", "crypto", "scsi", "virtio"]
SOURCE_FILES = ["scripts/checkpatch.pl", "scripts/spelling.txt",
                "scripts/const_structs.checkpatch", "tools/testing/selftests/kselftest.h",
                "tools/testing/selftests/kselftest_harness.h",
                "tools/testing/selftests/run_kselftest.sh",
                "tools/testing/selftests/kselftest/runner.sh",
                "tools/testing/selftests/kselftest/prefix.pl"]


@dataclass(frozen=True)
class Kernel:
    name: str
    arch: Arch
    image: Path
    headers: Path
    modules: Path | None  # /lib/modules/RELEASE, or None if everything is built in

    def _make(self, goal: str, more: str = "") -> Path:
        folder = self.arch.build / "module" / self.name
        # Debug information takes a fifth of the build's time.
        options = ("" if self.name == "debug" else
                   'W=1 KCFLAGS="-Werror -g0"' if (self.arch, self.name) == (X86, LINTED) else
                   "KCFLAGS=-g0")
        make(goal, f"ARCH={self.arch.name}", f"KDIR={self.headers}", f"MODULE_OUT={folder}",
             f"KBUILD_OPTIONS={options} {more}",
             under=backports.enter() if self.name == NEWEST else [],
             lock=f"{self.arch.name}-{self.name}")
        return folder

    def build_module(self, kbuild_options: str = "") -> Path:
        """Bring this kernel's itrace.ko up to date."""
        return self._make("module", kbuild_options) / "module/itrace.ko"

    @functools.cache
    def build_test_modules(self) -> Path:
        """Bring itrace.ko up to date, and the tests' own modules."""
        module = self.build_module()
        self._make("probe-module")
        return module

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=" in (self.headers / ".config").read_text()

    def load_order(self, names: list[str]) -> list[Path]:
        """The files of these modules and of those that they need."""
        if self.modules is None:
            return []
        try:
            listing = output("/sbin/modprobe", "--config=/dev/null", "--all", "--show-depends",
                             f"--dirname={self.modules.parents[2]}",
                             f"--set-version={self.modules.name}", *names)
        except subprocess.CalledProcessError as error:
            raise HarnessError(f"{self.image.parent} lacks a driver; "
                               "delete it to have it fetched again") from error
        paths = re.findall(r"^insmod (.*?) *$", listing, re.MULTILINE)
        return [Path(path) for path in dict.fromkeys(paths)]


def headers_packages(arch: Arch) -> dict[str, str]:
    return arch.kernels | ({} if arch.foreign else OTHER_KERNELS)


def unpack_kernel(arch: Arch, name: str, work: Path, folder: Path) -> None:
    apt = Apt(work, arch, backports.SUITES if name == NEWEST else ())
    headers = apt.dependency(headers_packages(arch)[name], r"linux-headers-\S+")
    release = headers.removeprefix("linux-headers-")
    common = apt.dependency(headers, r"linux-headers-\S+-common(?:-rt)?")
    kbuild = apt.dependency(headers, r"linux-kbuild-\S+")
    parts = ["base", "binary", "modules"] if name == NEWEST else ["image"]
    apt.unpack([*(f"linux-{part}-{release}" for part in parts), headers, common], folder)
    if name == NEWEST:
        (folder / "lib").symlink_to("usr/lib")
    # Its programs run on this machine.
    (Apt(work) if arch.foreign else apt).unpack([kbuild], folder)
    # Debian's Makefile names the headers by the path that they would be installed at.
    makefile = folder / "usr/src" / headers / "Makefile"
    makefile.write_text("debian_src := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))..)\n" +
                        makefile.read_text().replace("/usr/src", "$(debian_src)"))
    for drivers in (folder / "lib/modules" / release / "kernel/drivers").iterdir():
        if drivers.name not in DRIVERS:
            shutil.rmtree(drivers)
    subprocess.run(["/sbin/depmod", "--basedir", folder, release], check=True)
    image = "lib/modules/*/vmlinuz" if name == NEWEST else "boot/vmlinu[xz]-*"
    (folder / "vmlinuz").symlink_to(next(folder.glob(image)).relative_to(folder))
    (folder / "headers").symlink_to(f"usr/src/{headers}")
    (folder / "modules").symlink_to(f"lib/modules/{release}")


def unpack_source_files(work: Path, folder: Path) -> None:
    package = debug_kernel.SOURCE_PACKAGE
    Apt(work).unpack([package], work)
    subprocess.run(["tar", "-xf", work / f"usr/src/{package}.tar.xz", "-C", folder,
                    "--transform=s,.*/,,", *(f"{package}/{name}" for name in SOURCE_FILES)],
                   check=True)


def kernel(name: str, arch: Arch = X86) -> Kernel:
    """The kernel of that name, fetched or built if this is its first use."""
    if name == "debug" and not arch.foreign:
        folder = debug_kernel.build(CACHE)
        return Kernel(name, arch, folder / "vmlinuz", folder / "headers", None)
    if name not in headers_packages(arch):
        raise HarnessError(f"no kernel '{name}' for {arch.name}; "
                           f"Debian's are {', '.join(headers_packages(arch))}")
    if arch.foreign:
        cross.prepare(arch)
    folder = cached(arch.cache / f"linux-{name}", functools.partial(unpack_kernel, arch, name))
    return Kernel(name, arch, folder / "vmlinuz", (folder / "headers").resolve(),
                  (folder / "modules").resolve())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default=X86.name, choices=ARCHES)
    arch = ARCHES[parser.parse_args().arch]
    with ThreadPoolExecutor() as pool:
        folders = [pool.submit(cached, CACHE / "source", unpack_source_files),
                   pool.submit(QEMU.root)]
        list(pool.map(lambda name: kernel(name, arch), ["6.12"] if arch.foreign else arch.kernels))
        for folder in folders:
            folder.result()
    return 0


if __name__ == "__main__":
    run_main(main)
