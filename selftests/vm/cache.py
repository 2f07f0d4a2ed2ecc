#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Unpack Debian's kernels, and a few files of the kernel's source, into the cache.

Nothing is installed: installing a kernel would change this machine's boot loader.
"""

import fcntl
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import debug_kernel
from common import BUILD, CACHE, HarnessError, make, note, run_main

META_PACKAGES = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"}
KERNELS = [*META_PACKAGES, "debug"]
BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]
SOURCE_FILES = ["scripts/checkpatch.pl", "scripts/spelling.txt",
                "scripts/const_structs.checkpatch", "tools/testing/selftests/kselftest.h",
                "tools/testing/selftests/kselftest_harness.h"]


@dataclass(frozen=True)
class Kernel:
    name: str
    image: Path
    headers: Path
    modules: Path | None  # /lib/modules/RELEASE, or None if everything is built in

    def build_module(self) -> Path:
        """Bring this kernel's itrace.ko up to date."""
        folder = BUILD / "module" / self.name
        make("module", f"KDIR={self.headers}", f"MODULE_OUT={folder}")
        return folder / "module/itrace.ko"

    def build_test_modules(self) -> Path:
        """Bring itrace.ko up to date, and the tests' module that links against it."""
        module = self.build_module()
        make("probe-module", f"KDIR={self.headers}", f"MODULE_OUT={module.parents[1]}")
        return module

    def boot_modules(self) -> list[Path]:
        """What the initramfs must load to reach the root, in order."""
        if self.modules is None:
            return []
        listing = output("/sbin/modprobe", "--config=/dev/null", "--all", "--show-depends",
                         f"--dirname={self.modules.parents[2]}",
                         f"--set-version={self.modules.name}", *BOOT_MODULES)
        paths = re.findall(r"^insmod (.*?) *$", listing, re.MULTILINE)
        return [Path(path) for path in dict.fromkeys(paths)]


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class Apt:
    """Downloads packages with lists of its own, which are fresh and need no root."""

    def __init__(self, work: Path) -> None:
        self.work = work
        (work / "lists/partial").mkdir(parents=True)
        self.options = ["-qq", "-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}",
                        "-o", "APT::Sandbox::User=root", "-o", "Acquire::Languages=none"]
        subprocess.run(["apt-get", *self.options, "update"], check=True)

    def dependency(self, package: str, pattern: str) -> str:
        listing = output("apt-cache", *self.options, "depends", package)
        found = re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE)
        if not found:
            raise HarnessError(f"apt offers no {package} that depends on {pattern}; "
                               "it comes from Debian 12 and its security archive")
        return found[1]

    def unpack(self, packages: list[str], folder: Path) -> None:
        note("Downloading " + " ".join(packages))
        subprocess.run(["apt-get", *self.options, "download", *packages], cwd=self.work, check=True)
        for archive in self.work.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
            archive.unlink()


def cached(name: str, fill: Callable[[Apt, Path], None]) -> Path:
    """Return the cache's folder of that name, which appears whole or not at all."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                result = Path(work, "result")
                result.mkdir()
                fill(Apt(Path(work)), result)
                result.rename(folder)
    return folder


def unpack_kernel(meta_package: str, apt: Apt, folder: Path) -> None:
    headers = apt.dependency(meta_package, r"linux-headers-\S+")
    release = headers.removeprefix("linux-headers-")
    common = apt.dependency(headers, r"linux-headers-\S+-common")
    kbuild = apt.dependency(headers, r"linux-kbuild-\S+")
    apt.unpack([f"linux-image-{release}", headers, common, kbuild], folder)
    # Debian's Makefile names the common headers by the path that they would be installed at.
    (folder / "usr/src" / headers / "Makefile").write_text(
        f"include $(realpath $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../{common})"
        "/Makefile\n")
    # Hardware drivers are most of the package, and of depmod's time. kvm-amd needs crypto.
    for drivers in (folder / "lib/modules" / release / "kernel/drivers").iterdir():
        if drivers.name not in ("block", "char", "crypto", "virtio"):
            shutil.rmtree(drivers)
    subprocess.run(["/sbin/depmod", "--basedir", folder, release], check=True)
    (folder / "vmlinuz").symlink_to(f"boot/vmlinuz-{release}")
    (folder / "headers").symlink_to(f"usr/src/{headers}")
    (folder / "modules").symlink_to(f"lib/modules/{release}")


def unpack_source_files(apt: Apt, folder: Path) -> None:
    package = debug_kernel.SOURCE_PACKAGE
    apt.unpack([package], apt.work)
    subprocess.run(["tar", "-xf", apt.work / f"usr/src/{package}.tar.xz", "-C", folder,
                    "--transform=s,.*/,,", *(f"{package}/{name}" for name in SOURCE_FILES)],
                   check=True)


def kernel(name: str) -> Kernel:
    """The kernel of that name, fetched or built if this is its first use."""
    if name == "debug":
        folder = debug_kernel.build(CACHE)
        return Kernel(name, folder / "vmlinuz", folder / "headers", None)
    if name not in META_PACKAGES:
        raise HarnessError(f"no kernel '{name}'; choose from {', '.join(KERNELS)}")
    folder = cached(f"linux-{name}", lambda apt, to: unpack_kernel(META_PACKAGES[name], apt, to))
    return Kernel(name, folder / "vmlinuz", (folder / "headers").resolve(),
                  (folder / "modules").resolve())


def main() -> int:
    for name in META_PACKAGES:
        kernel(name)
    cached("source", unpack_source_files)
    return 0


if __name__ == "__main__":
    run_main(main)
