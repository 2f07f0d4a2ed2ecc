# SPDX-License-Identifier: GPL-2.0
"""Give a sanitized itrace damaged recordings. It may refuse one; what it writes must be sound."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import etm_test
from case import BUILD
from intel_pt import Core, Insn, recording
from perf_data import Mapping, Place, build_id_of
from pt_test import Machine
from traced import MAIN, Subject, build

EDGES = [0, 1, 8, 0x7f, 0xff, 0xffff, 0xffffffff, 1 << 62, (1 << 63) - 1, 1 << 63, (1 << 64) - 1]


def loop() -> Subject:
    """The start of programs/nest.S, as if it ran"""
    path = build("nest", "-nostdlib", "-static", "nest.S")
    start = 0x401000
    return Subject([Insn(start, bytes(5)), Insn(start + 5, b"\x0f\x05")] +
                   [Insn(start + 21, b"\xff\xcb"), Insn(start + 23, b"\x75\xfa", start + 19),
                    Insn(start + 19, b"\xff\xd5", start + 21)] * 40,
                   [Mapping(start, start + 0x1000, 0x1000, str(path), build_id_of(path))])


def seeds() -> list[bytes]:
    subject, machine, snapshot = loop(), Machine(), recording(timed=True, snapshot=True)
    subject.load(machine.data)
    machine.data.fork(Place(100, 100, 0, 2000), 200, 200)
    for turn in range(4):
        machine.turn(100 + turn % 2 * 100, 100 + turn % 2 * 100, turn // 2, subject.insns, turn > 1)
    subject.load(snapshot)
    for core in machine.cores:
        snapshot.trace(MAIN, bytes(core.out))
    packed = subject.per_thread(Core(period=60), piece=101)
    files = [packed.file(), packed.piped(), machine.finish().file(), snapshot.file()]
    packed.compress()
    return [*files, packed.file(),
            *(etm_test.one_fragment(etm_test.WHOLE[:300] * 2, ete).file() for ete in (False, True))]


def damaged(seed: bytes, chance: random.Random) -> bytes:
    data = bytearray(seed)
    for _ in range(chance.randint(1, 6)):
        at, other = chance.randrange(len(data)), chance.randrange(len(data))
        match chance.randrange(8):
            case 0 | 1 | 2:
                data[at] = chance.randrange(256)
            case 3:
                data[at] ^= 1 << chance.randrange(8)
            case 4 | 5:
                data[at & ~7:(at & ~7) + 8] = chance.choice(EDGES).to_bytes(8, "little")
            case 6:
                part = data[other & ~7:][:min(8 * chance.randint(1, 12), len(data) - at)]
                data[at & ~7:(at & ~7) + len(part)] = part
            case _:
                del data[max(at, other) + 1:]
    return bytes(data)


def fault(itrace: str, data: bytes, folder: Path) -> str:
    (folder / "perf.data").write_bytes(data)
    done = subprocess.run(["timeout", "60", itrace, "import", "-o", "-"], cwd=folder, check=False,
                          env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0:exitcode=99",
                               "UBSAN_OPTIONS": "exitcode=99"}, capture_output=True)
    if done.returncode:
        return "" if done.returncode == 1 else f"{done.returncode}: {done.stderr!r}"
    return subprocess.run([BUILD / "itrace", "info", "-"], input=done.stdout, capture_output=True,
                          check=False).stderr.decode(errors="replace")


def main(itrace: str, seconds: str) -> int:
    files, chance, count = seeds(), random.Random(os.environ.get("FUZZ_SEED", "1")), 0
    end = time.monotonic() + int(seconds)
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            data = damaged(files[count % len(files)], chance)
            count += 1
            if text := fault(itrace, data, Path(folder)):
                kept = Path(itrace).with_name("failed.data")
                kept.write_bytes(data)
                print(f"{kept}: {text}")
                return 1
    print(f"{count} recordings")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
