# SPDX-License-Identifier: GPL-2.0
"""The folder in which the guest finds the programs' inputs, and leaves what it measured."""

import json
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from common import SELFTESTS, SHARE, TOOLS, HarnessError
from programs import PROGRAMS, Program
from table import Target

FOLDER = SHARE / "bench"
HELPERS = SELFTESTS / "bench"
EMULATOR = Path("/run/emulator")  # in the guest, with --cpu-time


@dataclass(frozen=True)
class Run:
    seconds: float
    instructions: int
    traps: int = 0
    stream_bytes: int = 0
    compiled: int = 0

    @property
    def nanoseconds(self) -> float:
        """For each instruction"""
        return self.seconds / self.instructions * 1e9

    def beyond(self, shorter: "Run") -> "Run":
        """The difference, which leaves out what both spend on starting"""
        return Run(self.seconds - shorter.seconds, self.instructions - shorter.instructions)


def path(program: Program, suffix: str) -> Path:
    return FOLDER / f"{program.name}.{suffix}"


def write_inputs(programs: list[Program], shrink: int) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    (FOLDER / "shrink").write_text(str(shrink))
    for program in programs:
        full_size = max(program.full_size // shrink, program.short_size + 1)
        path(program, "full").write_bytes(program.make_input(full_size))
        path(program, "short").write_bytes(program.make_input(program.short_size))


def shrunk(count: int) -> int:
    return count // int((FOLDER / "shrink").read_text())


def chosen() -> list[Program]:
    return [program for program in PROGRAMS if path(program, "full").exists()]


def save(program: Program, measure: str, run: Run) -> None:
    path(program, f"{measure}.json").write_text(json.dumps(asdict(run)))


def load(program: Program, measure: str) -> Run:
    return Run(**json.loads(path(program, f"{measure}.json").read_text()))


def save_targets(name: str, targets: list[Target]) -> None:
    (FOLDER / f"{name}.targets").write_text(json.dumps([asdict(target) for target in targets]))


def saved_targets() -> list[Target]:
    return [Target(**fields) for file in sorted(FOLDER.glob("*.targets"))
            for fields in json.loads(file.read_text())]


def whole_trace(program: Program, measure: str) -> Path:
    """The recorded file, which must hold every instruction that the module counted"""
    trace = path(program, f"{measure}.itrace")
    info = json.loads(subprocess.check_output([TOOLS / "itrace", "info", "--json", trace]))
    if (not info["complete"] or info["lost"] or
            info["instructions"] != load(program, measure).instructions):
        raise HarnessError(f"{trace} is not whole: {info}")
    return trace
