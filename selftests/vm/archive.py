# SPDX-License-Identifier: GPL-2.0
"""Unpack Debian's packages, of any architecture, into folders of the cache."""

import fcntl
import re
import subprocess
import tempfile
import textwrap
from collections.abc import Callable
from pathlib import Path

from arches import X86, Arch
from common import HarnessError, note, output

# The guests' kernels and foreign roots are this release's, whichever this machine runs.
GUEST_RELEASE = "bookworm"


def mirrors(label: str) -> list[str]:
    return output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()


def debian_mirror() -> str:
    found = mirrors("Debian")
    if not found:
        raise HarnessError("apt knows of no Debian mirror; run 'apt-get update'")
    return found[0]


def security_source(release: str) -> str:
    """Only that archive has Debian 12's Linux 6.12. A root from debootstrap does not list it."""
    found = mirrors("Debian-Security") or ["http://deb.debian.org/debian-security"]
    return f"deb {found[0]} {release}-security main\n"


class Apt:
    """Downloads packages with lists of its own, which are fresh and need no root."""

    def __init__(self, work: Path, arch: Arch = X86, suites: tuple[str, ...] = ()) -> None:
        """The suites are those of this machine's Debian mirror; by default, the guests'."""
        self.work = work / arch.debian
        (self.work / "lists/partial").mkdir(parents=True)
        (self.work / "archives/partial").mkdir(parents=True)
        (self.work / "status").touch()
        settings = {"Dir::State::Lists": self.work / "lists", "Dir::Cache": self.work,
                    "Dir::State::status": self.work / "status", "Debug::NoLocking": "true",
                    "APT::Architecture": arch.debian, "APT::Architectures": arch.debian,
                    "APT::Sandbox::User": "root", "Acquire::Languages": "none"}
        sources = self.work / "sources.list"
        sources.write_text("".join(f"deb {debian_mirror()} {suite} main\n"
                                   for suite in suites or [GUEST_RELEASE]) +
                           ("" if suites else security_source(GUEST_RELEASE)))
        settings |= {"Dir::Etc::SourceList": sources, "Dir::Etc::SourceParts": "-"}
        self.options = ["-qq", *(f"--option={name}={value}" for name, value in settings.items())]
        self._get("update")

    def _get(self, *arguments: str) -> None:
        subprocess.run(["apt-get", *self.options, *arguments], cwd=self.work / "archives",
                       check=True)

    def dependency(self, package: str, pattern: str) -> str:
        listing = output("apt-cache", *self.options, "depends", package)
        found = re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE)
        if not found:
            raise HarnessError(f"apt offers no {package} that depends on {pattern}; "
                               "kernels come from Debian and its security archive")
        return found[1]

    def libraries(self, packages: list[str]) -> list[str]:
        """The shared libraries that these need, without the daemons and icons that they ask for."""
        plan = output("apt-get", *self.options, "install", "--simulate", "--no-install-recommends",
                      *packages)
        return re.findall(r"^Inst (z?lib\S+)", plan, re.MULTILINE)

    def unpack(self, packages: list[str], folder: Path, dependencies: bool = False) -> None:
        note(textwrap.shorten("Downloading " + " ".join(packages), 200))
        if dependencies:
            self._get("install", "--download-only", "--no-install-recommends", *packages)
        else:
            self._get("download", *packages)
        for archive in self.work.glob("archives/*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
            archive.unlink()


def cached(folder: Path, fill: Callable[[Path, Path], None]) -> Path:
    """Have fill(WORK, RESULT) make a folder that is missing. It appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                result = Path(work, "result")
                result.mkdir()
                fill(Path(work), result)
                result.rename(folder)
    return folder
