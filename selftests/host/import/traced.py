# SPDX-License-Identifier: GPL-2.0
"""Programs that itrace has traced, as lists of instructions to encode."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from case import BUILD
from intel_pt import Core, Insn, recording
from perf_data import Mapping, PerfData, Place, build_id_of

PROGRAMS = Path(__file__).resolve().parent / "programs"
FOLDER = tempfile.TemporaryDirectory()
MAIN = Place(100, 100, 0, 1000)
# Transactions and masked instructions are not on every host.
ENVIRONMENT = {"PATH": "/usr/bin", "GLIBC_TUNABLES":
               "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-RTM"}


def instructions(events: list[dict[str, str]]) -> list[Insn]:
    return [Insn(int(event["ip"], 16), bytes.fromhex(event["bytes"]),
                 int(event["target"], 16) if "target" in event else None)
            for event in events if event["type"] == "insn"]


@dataclass(frozen=True)
class Subject:
    insns: list[Insn]
    maps: list[Mapping]

    @property
    def branches(self) -> list[tuple[int, int]]:
        return [(insn.ip, insn.target) for insn in self.insns if insn.target]

    def moved_to(self, path: Path) -> "Subject":
        """Of a static program"""
        return Subject(self.insns, [replace(self.maps[0], path=str(path))])

    def load(self, data: PerfData, at: Place = MAIN) -> None:
        data.name(at, Path(self.maps[0].path).name, execs=True)
        for mapping in self.maps:
            data.map(at, mapping)

    def per_thread(self, core: Core, piece: int = 1 << 20, timed: bool = False) -> PerfData:
        """Around what the core has traced, which is all of it if that is nothing yet"""
        data = recording(timed=timed, config=core.config)
        if not core.out:
            core.run(self.insns)
        data.start(MAIN)
        self.load(data)
        end = replace(MAIN, time=core.time + 1000)
        data.fragment(end, 0, len(core.out))
        data.exit(end)
        data.trace(end, bytes(core.out), piece=piece)
        return data


@cache
def vdso() -> Path:
    (area,) = re.findall(r"(?m)^(\w+)-(\w+) .*\[vdso]", Path("/proc/self/maps").read_text())
    start, end = (int(address, 16) for address in area)
    copy = Path(FOLDER.name, "vdso")
    copy.write_bytes(ctypes.string_at(start, end - start))
    return copy


@cache
def build_id(path: str) -> bytes:
    return build_id_of(vdso() if path == "[vdso]" else path)


def perf_home(folder: Path) -> dict[str, str]:
    """An environment in which perf finds the vdso in its cache, where it puts it as it records"""
    name = build_id("[vdso]").hex()
    cached = folder / ".debug/.build-id" / name[:2] / name[2:]
    cached.mkdir(parents=True, exist_ok=True)
    shutil.copy(vdso(), cached / "vdso")
    return {"PATH": os.environ["PATH"], "HOME": str(folder)}


def trace(*command: str | Path) -> Subject:
    file = Path(FOLDER.name, "trace")
    subprocess.run([BUILD.parent / "itrace-native", "--no-values", "-o", file, "--", *command],
                   env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    lines = subprocess.check_output([BUILD / "itrace", "convert", "-f", "jsonl", file],
                                    stderr=subprocess.DEVNULL).splitlines()
    events = json.loads(b"[" + b",".join(lines) + b"]")
    maps = dict.fromkeys(Mapping(int(event["start"], 16), int(event["end"], 16),
                                 int(event["offset"], 16), event["object"],
                                 build_id(event["object"]))
                         for event in events if event["type"] == "map")
    return Subject(instructions(events), list(maps))


def build(name: str, *arguments: str) -> Path:
    path = Path(os.path.realpath(FOLDER.name), name)
    subprocess.run(["gcc", "-g", "-Wl,--build-id", "-o", path, *arguments], cwd=PROGRAMS,
                   check=True)
    return path


@cache
def sorter() -> Subject:
    return trace(build("sorter", "-O1", "sorter.c"))


@cache
def nest(rounds: int = 300) -> Subject:
    """Each build is at the same address."""
    return trace(build(f"nest{rounds}", "-nostdlib", "-static", f"-DROUNDS={rounds}", "nest.S"))
