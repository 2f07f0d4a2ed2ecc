# SPDX-License-Identifier: GPL-2.0
"""itrace check finds what memcheck does, and nothing in correct programs."""

import json
import os
import subprocess
from pathlib import Path
from unittest import mock

from case import Case
from heap_errors import (ALLOCATORS, LIBRARIES, NO_DEBUG_FILES, check, checked, commented, memcheck,
                         places)
from native_test import HERE, NATIVE
from programs import ENVIRONMENT, PROGRAMS

BUGS = HERE / "programs/heap_bugs.c"
BUGS_CPP = HERE / "programs/heap_bugs.cpp"
SOUND = HERE / "programs/heap_sound.c"
NO_AVX512 = "-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ"


class HeapTest(Case):
    def build(self, source: Path, options: str) -> Path:
        subprocess.run(["g++" if source == BUGS_CPP else "gcc", "-g", "-w", "-o", "program", source,
                        *options.split()], cwd=self.folder, check=True)
        return self.folder / "program"

    def record(self, *command: str | Path, mode: str = "step", data: bytes = b"",
               environment: dict[str, str] | None = None) -> Path:
        subprocess.run([NATIVE, "--mode", mode, "-o", "trace", "--", *command], cwd=self.folder,
                       env={**os.environ, **ENVIRONMENT, **(environment or {})}, input=data,
                       capture_output=True, timeout=300, check=False)
        return self.folder / "trace"

    def agree_with_memcheck(self, source: Path, level: str, allocators: list[str]) -> None:
        wanted = memcheck(source, self.build(source, level))
        self.assertEqual(places(wanted), commented(source))
        for options in allocators:
            with self.subTest(f"{level} {options}"):
                program = self.build(source, f"{level} {options}")
                trace = self.record(program, environment={"WITH_BAD_ALLOC": "1"})
                self.assertEqual(checked(trace, source), wanted)

    def test_c_as_memcheck(self) -> None:
        self.agree_with_memcheck(BUGS, "-O2", [*ALLOCATORS.values(), "-static"])

    def test_stripped_libc_as_memcheck(self) -> None:
        self.enterContext(mock.patch.dict(os.environ, NO_DEBUG_FILES))
        self.agree_with_memcheck(BUGS, "-O0", [""])
        self.assertIn(b"#0  libc.so.6+0x", self.itrace("check", "trace", status=1).stdout)

    def test_cpp_as_memcheck(self) -> None:
        self.agree_with_memcheck(BUGS_CPP, "-O0", [""])
        self.agree_with_memcheck(BUGS_CPP, "-O2", [ALLOCATORS["jemalloc"], ALLOCATORS["tcmalloc"]])

    def test_other_fatal_errors(self) -> None:
        program = self.build(BUGS, "-O2")
        for word in ("unmapped", "before", "inside"):
            last = max(checked(self.record(program, word), BUGS), key=lambda error: error.line)
            self.assertEqual(places([last]), commented(BUGS, word))

    def test_correct_uses(self) -> None:
        program = self.build(SOUND, "-O0 -fno-builtin")
        for variable, value in [("GLIBC_TUNABLES", ""),
                                *NO_DEBUG_FILES.items(),
                                ("GLIBC_TUNABLES", f"glibc.cpu.hwcaps={NO_AVX512},-AVX2"),
                                ("LD_PRELOAD", f"{LIBRARIES}/libjemalloc.so.2"),
                                ("LD_PRELOAD", f"{LIBRARIES}/libtcmalloc_minimal.so.4")]:
            with self.subTest(value), mock.patch.dict(os.environ, {variable: value}):
                trace = self.record(program)
                self.assertEqual(places(checked(trace, SOUND)), commented(SOUND))

    def test_real_programs(self) -> None:
        for program in PROGRAMS:
            if program.name in ("perl", "sqlite3"):
                trace = self.record(*program.command, data=program.make_input(program.short_size))
                self.assertEqual(check(trace, "--unordered")[0], [], program.name)

    def test_position_and_text(self) -> None:
        trace = self.record(self.build(BUGS, "-O0"))
        rows = check(trace)[0]
        row = next(row for row in rows if row["access"] == "store")
        insn = json.loads(self.itrace("dump", "--json", "--at", str(row["pos"]), "--context", "0",
                                      trace).stdout)
        self.assertEqual((insn["pos"], insn["mem"][0]["addr"]), (row["pos"], row["address"]))
        self.assertLess(row["allocated_pos"], row["freed_pos"])
        self.assertIn(20, [row["count"] for row in rows])
        text = self.itrace("check", trace, status=1).stdout.decode()
        for words in ("is 16 bytes inside a block of 64 bytes", "read() wrote 53 bytes",
                      "it ends 7 bytes after a block of 17 bytes", f"\n{len(rows)} heap errors\n"):
            self.assertIn(words, text)

    def test_what_cannot_be_checked(self) -> None:
        self.refused("record again in step mode", "check", self.record("true", mode="branch"),
                     status=2)
        self.refused("a static program needs its symbols", "check",
                     self.record(self.build(BUGS, "-static -s")), status=2)
        trace = self.record("sort", data=b"a\n")
        trace.write_bytes(trace.read_bytes()[:-10])
        self.refused("only a part of it was checked", "check", trace, status=2)
