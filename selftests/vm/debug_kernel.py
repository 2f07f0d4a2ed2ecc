#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build and cache a small kernel with KASAN, UBSAN, lockdep and kmemleak."""

import argparse
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE_PACKAGE = "linux-source-6.12"
FRAGMENT = Path(__file__).with_suffix(".config")


class BuildError(Exception):
    """The debug kernel cannot be built as asked."""


def settings(config: Path) -> list[str]:
    """The lines of a kernel configuration that turn an option on or off."""
    return [line for line in config.read_text().splitlines()
            if line.startswith(("CONFIG_", "# CONFIG_"))]


def source_version() -> str:
    """The version of the source package that apt would fetch."""
    shown = subprocess.run(["apt-cache", "show", "--no-all-versions", SOURCE_PACKAGE],
                           stdout=subprocess.PIPE, text=True, check=False).stdout
    for line in shown.splitlines():
        if line.startswith("Version: "):
            return line.split()[1]
    raise BuildError(f"apt knows no {SOURCE_PACKAGE}; run apt-get update")


def unpack_source(version: str, work: Path) -> Path:
    subprocess.run(["apt-get", "-qq", "download", f"{SOURCE_PACKAGE}={version}"],
                   cwd=work, check=True)
    subprocess.run(["dpkg-deb", "-x", next(work.glob("*.deb")), work], check=True)
    subprocess.run(["tar", "-xf", f"usr/src/{SOURCE_PACKAGE}.tar.xz"], cwd=work, check=True)
    return work / SOURCE_PACKAGE


def make(source: Path, *arguments: str) -> None:
    # Variables given to an outer make, such as O=, are not meant for this one.
    environment = {"PATH": os.environ["PATH"]}
    subprocess.run(["nice", "make", "-s", f"-j{len(os.sched_getaffinity(0))}", *arguments],
                   cwd=source, env=environment, stdout=sys.stderr, check=True)


def configure(source: Path) -> None:
    """Kconfig silently drops an option whose dependencies are not met, so check."""
    make(source, f"KCONFIG_ALLCONFIG={FRAGMENT.resolve()}", "allnoconfig")
    result = set(settings(source / ".config"))
    dropped = [line for line in settings(FRAGMENT) if line not in result]
    if dropped:
        raise BuildError("the kernel's configuration lacks:\n" + "\n".join(dropped))


def install(source: Path, folder: Path) -> None:
    """Keep the image and what building a module needs."""
    folder.mkdir()
    headers = folder / "headers"
    make(source, "run-command",
         f"KBUILD_RUN_COMMAND=scripts/package/install-extmod-build {headers}")
    shutil.copy(source / ".config", headers)
    shutil.copy(source / "System.map", folder)
    shutil.copy(source / "arch/x86/boot/bzImage", folder / "vmlinuz")


def build(cache: Path) -> Path:
    """Return a folder that holds vmlinuz, System.map and headers/, building it if need be."""
    version = source_version()
    digest = hashlib.sha256("\n".join(settings(FRAGMENT)).encode()).hexdigest()[:12]
    cache = cache.resolve()
    folder = cache / f"debug-{version.replace('~', '-')}-{digest}"
    work = cache / "debug-build"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "debug.lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Building the debug kernel from {SOURCE_PACKAGE} {version}, just once",
                  file=sys.stderr)
            if work.exists():
                shutil.rmtree(work)
            work.mkdir()
            source = unpack_source(version, work)
            configure(source)
            make(source, "bzImage", "modules")
            install(source, work / "result")
            (work / "result").rename(folder)
            shutil.rmtree(work)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="the folder that keeps kernels")
    try:
        print(build(parser.parse_args().cache))
    except (BuildError, subprocess.CalledProcessError) as error:
        sys.exit(f"debug kernel: {error}")


if __name__ == "__main__":
    main()
