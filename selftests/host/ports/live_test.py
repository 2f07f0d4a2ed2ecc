# SPDX-License-Identifier: GPL-2.0
"""Cross-build everything, trace a short program in a guest, and read traces on both sides."""

import re
import shutil
from pathlib import Path

import cache
from arches import ARM64, PPC64LE, Arch
from case import HERE as READER
from case import output_of
from common import ROOT, SHARE, make
from guest import Guest
from tour import CALLS, FIXTURES, RECORD, Tour

SOURCE = FIXTURES / "tour.c"
FROM_X86 = READER / "fixtures/v2-recorded.itrace"


class Live(Tour):
    def record(self, arch: Arch) -> Path:
        kernel = cache.kernel("6.12", arch)
        guest = Guest(kernel, kernel.build_module(), timeout=900, parallel=False)
        # Optimizing would take far longer than it saves on so short a run.
        build = arch.build / "unoptimized"
        make("tools", f"ARCH={arch.name}", f"BUILD={build}", "CFLAGS=-O0")
        folder = SHARE / f"tour-{arch.name}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        output_of(arch.cache / f"compiler/bin/{arch.triplet}-gcc", "-O2", "-g", f"-I{ROOT}/uapi",
                  f"-ffile-prefix-map={ROOT}=.", "-o", folder / "tour", SOURCE)
        said = bytearray()
        outcome = guest.run(f"""
            set -e
            PATH='{build}/userspace':$PATH
            cd '{folder}'
            for engine in fast trap; do {RECORD} --engine $engine -o $engine.itrace -- ./tour; done
            # What fixtures/ holds: a trace whose program is nowhere to be found.
            cp tour /tmp/tour
            {RECORD} -o {arch.name}.itrace -- /tmp/tour
            itrace dump fast.itrace > own.txt
            itrace dump '{FROM_X86}' > x86.txt""", said.extend, said.extend)
        self.assertEqual((outcome.failure, outcome.status), (None, 0), said.decode() + outcome.log)
        return folder

    def check(self, arch: Arch) -> None:
        folder = self.record(arch)
        fast = folder / "fast.itrace"
        self.check_all(arch, fast)
        self.assertEqual((folder / "own.txt").read_bytes(), self.itrace("dump", fast).stdout)
        self.assertEqual((folder / "x86.txt").read_bytes(), self.itrace("dump", FROM_X86).stdout)
        # The two runs were at different addresses, and a window does not show where libc's TLS is.
        self.itrace("diff", fast, folder / "trap.itrace")
        self.itrace("diff", "--data", "--sym", ",".join(CALLS), fast, folder / "trap.itrace")
        calls = re.findall(r"^FNDA:(\d+),(.*)", self.converted(fast, "lcov").decode(), re.M)
        self.assertEqual({name: int(count) for count, name in calls}, {**CALLS, "main": 0})

    def test_arm64(self) -> None:
        self.check(ARM64)

    def test_ppc64le_long(self) -> None:
        self.check(PPC64LE)
