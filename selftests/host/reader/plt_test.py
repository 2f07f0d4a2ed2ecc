# SPDX-License-Identifier: GPL-2.0
"""The stubs of every linker. The program's own calls tell which stub is whose."""

import re
import subprocess
from pathlib import Path

from case import Case, output_of
from symbols_test import trace_of

CALLED = ["getppid", "chosen", "getuid", "sync"]
SOURCE = """
#include <unistd.h>
static int one(void) { return 1; }
static int (*choose(void))(void) { return one; }
int chosen(void) __attribute__((ifunc("choose")));
void *volatile taken;
int main(void) { getppid(); chosen(); getuid(); taken = getuid; sync(); return 0; }
"""
LINKERS = ["bfd", "gold", "lld", "mold"]


class Stubs(Case):
    def link(self, linker: str, *flags: str) -> Path:
        path, code = self.folder / "program", self.folder / f"{'-m32' in flags}.o"
        if not code.exists():
            subprocess.run(["gcc", "-xc", "-c", "-fPIE", "-", "-o", code, *{"-m32"} & {*flags}],
                           check=True, input=SOURCE.encode())
        # lld warns of each file that was not built for IBT.
        subprocess.run(["gcc", f"-fuse-ld={linker}", code, "-o", path, *flags], check=True,
                       capture_output=True)
        return path

    def callees(self, path: Path) -> list[int]:
        listing = output_of("objdump", "--disassemble=main", path).decode()
        return [int(target, 16) for target in re.findall(r"call +(\w+) <(?!__x86.get)", listing)]

    def check(self, linker: str, *flags: str) -> None:
        path = self.link(linker, *flags)
        stubs = self.callees(path)
        wanted = [f"{name}@plt" for name in CALLED]
        self.assertEqual(self.symbols(trace_of(path, stubs)), wanted, (linker, flags))
        output_of("strip", "-K", "chosen", path)
        self.assertEqual(self.symbols(trace_of(path, [stub + 5 for stub in stubs])), wanted,
                         (linker, flags))

    def test_every_linker(self) -> None:
        for linker in LINKERS:
            for flags in "-pie", "-no-pie -Wl,-z,now", "-m32", "-m32 -no-pie":
                self.check(linker, *flags.split())

    def test_retpolines(self) -> None:
        for flags in "-Wl,-z,lazy", "-Wl,-z,now", "-m32":
            self.check("lld", "-Wl,-z,retpolineplt", flags)
            path = self.folder / "program"
            [thunk] = re.findall(r"(\w+):.*\tret", output_of("objdump", "-dj.plt", path).decode())
            self.assertEqual(self.symbols(trace_of(path, [int(thunk, 16)])), ["retpoline@plt"])

    def test_both_tables_of_ibt(self) -> None:
        for linker, option in ("bfd", "ibtplt"), ("lld", "force-ibt"):
            for flags in "-m64", "-m32":
                self.check(linker, f"-Wl,-z,{option}", flags)
                path = self.folder / "program"
                listing = output_of("objdump", "-dj.plt", path).decode()
                halves = [int(at, 16) for at in re.findall(r"(\w+):.*\tpush +\$", listing)]
                self.assertLessEqual({"getppid@plt", "sync@plt"},
                                     {*self.symbols(trace_of(path, halves))})

    def test_static_programs(self) -> None:
        for linker, *flags in [[name] for name in LINKERS] + [["bfd", "-m32"]]:
            path = self.link(linker, "-static", *flags)
            self.assertEqual(self.symbols(trace_of(path, self.callees(path))),
                             ["getppid", "chosen@plt", "getuid", "sync"], (linker, flags))

    def test_code_that_stubs_share_is_no_function(self) -> None:
        for linker in LINKERS:
            path = self.link(linker)
            start = re.findall(r" \.plt +\w+ +(\w+)", output_of("readelf", "-SW", path).decode())
            self.assertEqual(self.symbols(trace_of(path, [int(start[0], 16)])), [None])
