#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The folders of the cache that the tests of installing need.

roots.py NAME prints the path of one, making it first.
roots.py NAME COMMAND runs a command in a guest with the kernel of that Debian root.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from arches import X86
from archive import Apt, cached, debian_mirror, security_source
from cache import Kernel
from common import CACHE, note, run_main
from debug_kernel import SOURCE_PACKAGE
from guest import Guest
from vm import unbuffered

# The others would only make an emulated depmod slow.
BOOT_MODULES = ["drivers/char", "drivers/virtio", "fs/9p", "fs/fscache", "fs/netfs", "fs/overlayfs",
                "net/9p"]
GUEST_SECONDS = 3600


def run(*command: str | Path) -> None:
    subprocess.run(command, stdout=sys.stderr, check=True)


def kernel_of(root: Path) -> Kernel:
    modules, = root.glob("usr/lib/modules/*")
    return Kernel(modules.name, X86, root / f"boot/vmlinuz-{modules.name}",
                  root / f"usr/src/linux-headers-{modules.name}", modules)


def bootstrap(release: str, _: Path, root: Path) -> None:
    """With the release's own kernel, its headers and DKMS"""
    inside = ["unshare", "--pid", "--fork", "--mount-proc", f"--root={root}",
              "env", "DEBIAN_FRONTEND=noninteractive"]
    run("debootstrap", "--variant=minbase", release, root, debian_mirror())
    (root / "etc/apt/sources.list.d/security.list").write_text(security_source(release))
    # The guest brings its own initramfs.
    run(*inside, "dpkg-divert", "--no-rename", "--add", "/usr/sbin/update-initramfs")
    (root / "usr/sbin/update-initramfs").symlink_to("/bin/true")
    run(*inside, "apt-get", "-qq", "update")
    run(*inside, "apt-get", "-qq", "install", "--no-install-recommends", "dkms",
        "linux-headers-amd64", "linux-image-amd64")
    run(*inside, "apt-get", "clean")
    modules, = root.glob("usr/lib/modules/*/kernel")
    for folder in [*modules.glob("*/*/")]:
        if str(folder.relative_to(modules)) not in BOOT_MODULES:
            shutil.rmtree(folder)
    run(*inside, "depmod", modules.parent.name)


def unpack_old_headers(work: Path, folder: Path) -> None:
    apt = Apt(work, suites=("bullseye",))
    headers = apt.dependency("linux-headers-amd64", r"linux-headers-\S+")
    common = apt.dependency(headers, r"linux-headers-\S+-common")
    apt.unpack([headers, common, apt.dependency(headers, r"linux-kbuild-\S+")], folder)
    (folder / "headers").symlink_to(f"usr/src/{headers}")
    (folder / "headers/Makefile").write_text(
        f"include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../{common}/Makefile\n")


def unpack_source(work: Path, folder: Path) -> None:
    Apt(work).unpack([SOURCE_PACKAGE], work)
    run("tar", "-xf", work / f"usr/src/{SOURCE_PACKAGE}.tar.xz", "-C", folder,
        "--strip-components=1")


MAKERS: dict[str, Callable[[Path, Path], None]] = {
    "debian-12": partial(bootstrap, "bookworm"), "debian-13": partial(bootstrap, "trixie"),
    "headers-5.10": unpack_old_headers, "kernel-tree": unpack_source}


def main() -> int:
    folder = cached(CACHE / sys.argv[1], MAKERS[sys.argv[1]])
    if len(sys.argv) == 2:
        print(folder)
        return 0
    show = unbuffered(sys.stdout.buffer)
    outcome = Guest(kernel_of(folder), None, GUEST_SECONDS).run(sys.argv[2], show, show)
    if outcome.failure:
        note(f"{outcome.log}\n{outcome.failure}")
    return 1 if outcome.failure or outcome.status != 0 else 0


if __name__ == "__main__":
    run_main(main)
