# SPDX-License-Identifier: GPL-2.0
"""Programs that tests need built, and commands that they need run in a guest.

A test file declares both as global variables, alone or in a list or dict:

    SORT = Program("sort", "gcc -O1 -g sort.c")
    STEPS = record("sort-steps", SORT, "100", options="--no-values")

Each is made once, and again when what it is made from changes. Names are the whole suite's.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from case import BUILD
from common import SHARE, HarnessError, note
from guest import Guest

SOURCES = Path(__file__).resolve().parent / "programs"
KEPT = Path(os.environ.get("ITRACE_RECORDED", BUILD.parent / "host/recorded")).resolve()
PROGRAMS = KEPT / "programs"


def digest(text: str, files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join([os.fsencode(text), *map(Path.read_bytes, files)])).hexdigest()


def holds(stamp: Path, key: str) -> bool:
    return stamp.exists() and stamp.read_text() == key


@dataclass(frozen=True)
class Program:
    name: str
    command: str  # a compiler's, but for -o; it runs in programs/

    @property
    def path(self) -> Path:
        return PROGRAMS / self.name

    def build(self) -> None:
        words = shlex.split(self.command)
        sources = [SOURCES / word for word in words if (SOURCES / word).is_file()]
        key = digest(self.command, sources + sorted(SOURCES.glob("*.h")))
        stamp = PROGRAMS / f"{self.name}.key"
        if not holds(stamp, key):
            PROGRAMS.mkdir(parents=True, exist_ok=True)
            subprocess.run([*words, "-o", self.path], cwd=SOURCES, check=True)
            stamp.write_text(key)


@dataclass(frozen=True)
class Recording:
    """What a bash command leaves in its folder, with its output as the file "stdout".

    It runs as root with the module loaded and the programs in PATH, and must succeed.
    """
    name: str
    command: str
    uses: tuple[Program | Path, ...] = ()  # a Path is a file that is there already

    @property
    def folder(self) -> Path:
        return KEPT / "recordings" / self.name

    @property
    def trace(self) -> Path:
        return self.folder / "itrace.data"

    @property
    def stdout(self) -> bytes:
        return (self.folder / "stdout").read_bytes()

    def key(self, module: Path) -> str:
        return digest(self.command, [module, *map(path_of, self.uses)])


def path_of(program: Program | Path) -> Path:
    return program.path if isinstance(program, Program) else program


def record(name: str, program: Program | Path, arguments: str = "", options: str = "") -> Recording:
    """One run of "itrace record"."""
    return Recording(name, f"itrace record {options} -- {shlex.quote(str(path_of(program)))} "
                     + arguments, (program,))


def make_missing(recordings: list[Recording], guest: Guest) -> None:
    """Boots the guest once, or not at all. Those that succeed are kept even if others fail."""
    assert guest.module
    keys = {recording: recording.key(guest.module) for recording in recordings}
    missing = [each for each in recordings if not holds(each.folder / ".key", keys[each])]
    if not missing:
        return
    note("# Recording " + " ".join(recording.name for recording in missing))
    SHARE.mkdir(parents=True, exist_ok=True)
    (KEPT / "recordings").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".recorded-", dir=SHARE) as work:
        script = [f"PATH={shlex.quote(f'{BUILD}:{PROGRAMS}')}:$PATH"]
        for recording in missing:
            Path(work, recording.name).mkdir()
            script.append(f"cd {shlex.quote(f'{work}/{recording.name}')} && "
                          f"bash -e -o pipefail -c {shlex.quote(recording.command)} "
                          f"> stdout 2> stderr && printf {keys[recording]} > .key")
        output = bytearray()
        outcome = guest.run("\n".join(script), output.extend, output.extend)
        if outcome.failure:
            raise HarnessError(f"{outcome.log}{output.decode(errors='replace')}{outcome.failure}")
        for recording in missing:
            shutil.rmtree(recording.folder, ignore_errors=True)
            shutil.move(Path(work, recording.name), recording.folder)
    failures = [f"{each.command}: failed\n{(each.folder / 'stderr').read_text(errors='replace')}"
                for each in missing if not holds(each.folder / ".key", keys[each])]
    if failures:
        raise HarnessError("".join(failures))
