# SPDX-License-Identifier: GPL-2.0
"""A foreign architecture's compiler, and the root that it links against and its guests run.

The compiler is unpacked too, since installing it would remove gcc-multilib.
"""

import os
import shutil
from functools import partial
from pathlib import Path

from arches import Arch
from archive import Apt, cached

PROGRAMS = ["busybox-static", "bash", "binutils", "bsdutils", "coreutils", "grep", "gzip", "jq",
            "python3.11-minimal", "sed", "sysvinit-utils", "util-linux"]
LIBRARIES = ["libc6-dev", "libstdc++6", "libdw-dev", "libiberty-dev", "llvm-runtime",
             "liblzma-dev", "libpfm4-dev", "libseccomp-dev", "libzstd-dev", "libzydis-dev"]
WRAPPER = """#!/bin/sh
exec "${{0%/*}}/../usr/bin/{triplet}-{driver}-12" --sysroot="${{0%/*}}/../../root" "$@"
"""


def unpack_root(arch: Arch, work: Path, folder: Path) -> None:
    apt = Apt(work, arch)
    apt.unpack(PROGRAMS + LIBRARIES, folder, dependencies=True)
    # Only its header is wanted, and it depends on Python.
    apt.unpack(["systemtap-sdt-dev"], folder)
    for name in ("bin", "sbin", "lib", "lib64"):
        (folder / name).mkdir(exist_ok=True)
        shutil.copytree(folder / name, folder / "usr" / name, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(folder / name)
        (folder / name).symlink_to(f"usr/{name}")
    (folder / "usr/bin/sh").symlink_to("busybox")
    # The linker would follow an absolute link out of the root.
    for link in list(folder.glob("usr/lib*/**/*")):
        if link.is_symlink() and link.readlink().is_absolute():
            target = folder / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))


def unpack_compiler(arch: Arch, work: Path, folder: Path) -> None:
    Apt(work).unpack([*(f"{name}-12-{arch.triplet}" for name in ("cpp", "gcc", "g++")),
                      *(f"{name}-{arch.debian}-cross" for name in
                        ("libgcc-12-dev", "libgcc-s1", "libstdc++-12-dev", "libstdc++6"))], folder)
    (folder / "usr" / arch.triplet / "bin").symlink_to(f"/usr/{arch.triplet}/bin")
    (folder / "bin").mkdir()
    for name, driver in (("gcc", "gcc"), ("gcc-12", "gcc"), ("g++", "g++")):
        wrapper = folder / f"bin/{arch.triplet}-{name}"
        wrapper.write_text(WRAPPER.format(triplet=arch.triplet, driver=driver))
        wrapper.chmod(0o755)


def root(arch: Arch) -> Path:
    return cached(arch.cache / "root", partial(unpack_root, arch))


def prepare(arch: Arch) -> None:
    """Fetch whatever "make ARCH=" needs, but for a kernel."""
    root(arch)
    cached(arch.cache / "compiler", partial(unpack_compiler, arch))
