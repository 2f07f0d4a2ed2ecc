# SPDX-License-Identifier: GPL-2.0
"""A root disk for a guest that cannot mount this machine's: copies of what its command needs."""

import os
import re
import shutil
import string
import subprocess
from collections.abc import Iterable
from pathlib import Path

from common import HERE, ROOT, SHARE

PACKAGES = ["bash", "busybox-static", "coreutils", "diffutils", "findutils", "grep", "gzip",
            "libc6-dbg", "libgcc-s1", "sed"]
PROGRAMS = ["awk", "itrace", "/bin/sh"]
SETTINGS = ["/etc/group", "/etc/ld.so.cache", "/etc/passwd", "/usr/lib/locale/C.utf8",
            "/usr/share/common-licenses"]
MOUNT_POINTS = ["dev", "proc", "run", "sys", "tmp", "var/tmp"]
NOT_FILES = ("/dev/", "/proc/", "/sys/")
WORD = re.compile(r"[\w./+@-]+")
QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"")
# The disk is sparse. Its geometry is what the BIOS can describe.
CYLINDERS, HEADS, SECTORS = 16000, 16, 63


class Tree:
    """Copies of this machine's files, at the same paths below a folder."""

    def __init__(self, top: Path, environment: dict[str, str]) -> None:
        self.top = top
        self.environment = environment
        self.copied = {Path("/")}
        self.binaries: list[Path] = []

    def place(self, path: Path) -> Path:
        return self.top / path.relative_to("/")

    def _copy(self, path: Path) -> Path:
        """Along with each folder and link on the way. Returns where the path leads."""
        if path == path.parent:
            return path
        path = Path(os.path.normpath(self._copy(path.parent) / path.name))
        fresh = path not in self.copied
        self.copied.add(path)
        if path.is_symlink():
            if fresh:
                self.place(path).symlink_to(path.readlink())
            return self._copy(path.parent / path.readlink())
        if fresh and path.is_dir():
            self.place(path).mkdir(exist_ok=True)
        elif fresh and path.is_file() and os.access(path, os.R_OK):
            shutil.copy2(path, self.place(path))
            if is_binary(path) and path.suffix not in (".debug", ".ko", ".o"):
                self.binaries.append(path)
        return path

    def add(self, path: Path) -> None:
        """A file, or a folder with all that is not hidden in it."""
        if path.exists():
            self._copy(path)
        if path.is_dir():
            for child in path.glob("[!.]*"):
                if not (child.is_symlink() and child.is_dir()):
                    self.add(child)

    def add_named(self, script: str) -> None:
        """The programs and files that a script names, and those that they name in turn."""
        text = string.Template(script).safe_substitute(self.environment)
        words = {*WORD.findall(text), *("".join(each) for each in QUOTED.findall(text))}
        for word in words:
            path = ROOT / (shutil.which(word, path=self.environment["PATH"]) or word)
            if str(path).startswith(NOT_FILES) and not path.is_relative_to(ROOT):
                continue
            if os.path.isfile(path) or os.path.isdir(path) and path.is_relative_to(SHARE):
                self.add_program(path)

    def add_program(self, path: Path) -> None:
        fresh = path.resolve() not in self.copied
        self.add(path)
        if fresh and is_script(path):
            self.add_named(path.read_text(errors="replace"))
        if fresh and re.fullmatch(r"python3\.\d+", path.resolve().name):
            self.add(path.resolve().parents[1] / "lib" / path.resolve().name)

    def add_libraries(self) -> None:
        # It fails for the static ones.
        listing = subprocess.run(["ldd", *self.binaries], capture_output=True, text=True,
                                 check=False).stdout
        for library in set(re.findall(r"^\t(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE)):
            self.add(Path(library))


def begins(path: Path, magic: bytes) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(magic)) == magic


def is_binary(path: Path) -> bool:
    return begins(path, b"\x7fELF")


def is_script(path: Path) -> bool:
    return begins(path, b"#!") or path.suffix in (".sh", ".bash") and path.is_file()


def package_files() -> list[Path]:
    listing = subprocess.run(["dpkg-query", "--listfiles", *PACKAGES], capture_output=True,
                             text=True, check=False).stdout
    return [Path(line) for line in listing.splitlines()
            if not line.startswith("/usr/share/") and os.path.isfile(line)]


def gather(top: Path, environment: dict[str, str], command: str, files: Iterable[Path]) -> Tree:
    top.mkdir()
    tree = Tree(top, environment)
    for path in [*package_files(), *map(Path, SETTINGS), Path(environment["ITRACE_WORKLOADS"])]:
        tree.add(path)
    for path in [HERE / "session.sh", *files]:
        tree.add_program(path)
    tree.add_named(" ".join([*PROGRAMS, command]))
    tree.add_libraries()
    for folder in [*MOUNT_POINTS, str(SHARE).lstrip("/")]:
        (top / folder).mkdir(parents=True, exist_ok=True)
    (top / "tmp").chmod(0o1777)
    return tree


def write(tree: Tree, image: Path) -> None:
    with open(image, "wb") as file:
        file.truncate(CYLINDERS * HEADS * SECTORS * 512)
    subprocess.run(["/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal,^resize_inode",
                    "-E", "nodiscard,lazy_itable_init", "-d", tree.top, image], check=True)
    shutil.rmtree(tree.top)


def keep_share(image: Path, work: Path) -> None:
    """Bring back what the guest has left in the shared folder."""
    work.mkdir()
    # Only root could restore the owners, and it says so for every file.
    subprocess.run(["/sbin/debugfs", "-R", f'rdump "{SHARE}" .', image], cwd=work,
                   capture_output=True, check=True)
    returned = work / SHARE.name
    for path in sorted(returned.rglob("*")):
        kept = SHARE / path.relative_to(returned)
        if path.relative_to(returned).parts[0].startswith(".run-"):
            continue
        if path.is_dir() and not path.is_symlink():
            kept.mkdir(exist_ok=True)
        else:
            path.replace(kept)
