# SPDX-License-Identifier: GPL-2.0
"""Markers' arguments that name a variable, judged by where the program itself finds it."""

import re
from pathlib import Path

from case import Case, output_of
from names_test import LINKERS

# Each function prints where its variable is: from the thread pointer, or as linked.
UNIT = r"""
#include <stdio.h>
#include <sys/sdt.h>
extern char __executable_start[];
SCOPE STORAGE int level[3] __attribute__((used, aligned(ALIGN))) = { 1 };
__attribute__((noipa)) void NAME(void) { STAP_PROBE1(app, NAME, level[1]); TOUCH; }
__attribute__((constructor)) static void tell(void) { printf("%ld\n", (char *)&level[1] - ORIGIN); }
"""
MAIN = "int main(void) { return 0; }"


class Operands(Case):
    def objects(self, *flags: str, thread_local: bool = False, touch: str = "") -> list[Path]:
        """Three files of one name, of which the last has a global"""
        source, main = self.folder / "unit.c", self.folder / "main.c"
        source.write_text(UNIT)
        main.write_text(MAIN)
        origin = "(char *)__builtin_thread_pointer()" if thread_local else "__executable_start"
        paths = [self.folder / f"{name}.o" for name in ("a", "b", "c")]
        for path, scope, align in zip(paths, ("static", "static", ""), (4, 64, 4)):
            output_of("gcc", "-O2", "-c", *flags, f"-DNAME={path.stem}", f"-DSCOPE={scope}",
                      f"-DALIGN={align}", f"-DSTORAGE={'__thread' * thread_local}",
                      f"-DORIGIN={origin}", f"-DTOUCH={touch}", source, "-o", path)
        return [*paths, main]

    def link(self, *arguments: str | Path) -> tuple[Path, list[int]]:
        path = self.folder / "program"
        output_of("gcc", *arguments, "-o", path)
        return path, [int(word) for word in output_of(path).split()]

    def arguments(self, path: Path) -> list[tuple[int, str]]:
        text = self.itrace("record", "--dry-run", "--sdt", "app:*", "--", path).stdout.decode()
        return [(int(site, 16), argument) for _, site, argument in sorted(
            (name, site, argument) for site, name, argument in
            re.findall(r"marker (\w+)@\S+ app:(\w) (.*)", text))]

    def test_thread_locals(self) -> None:
        objects = self.objects("-g", thread_local=True)
        for flag in "-static", *(f"-fuse-ld={linker}" for linker in LINKERS):
            path, places = self.link(*objects, flag)
            self.assertEqual([argument for _, argument in self.arguments(path)],
                             [f"-4@%fs:{place}" for place in places], flag)

    def test_thread_locals_of_32_bit_code(self) -> None:
        flags = "-g", "-m32", "-fno-pie", "-idirafter/usr/include/x86_64-linux-gnu"
        path, places = self.link(*self.objects(*flags, thread_local=True), "-m32", "-no-pie")
        self.assertEqual([argument for _, argument in self.arguments(path)],
                         [f"-4@%gs:{place}" for place in places])

    def test_statics_of_the_same_name(self) -> None:
        for flags, touch in ("-g", ""), ("-g -gsplit-dwarf", ""), ("", "level[2]++"):
            path, places = self.link(*self.objects(*flags.split(), touch=touch))
            self.assertEqual([site + int(argument[3:].removesuffix("(%rip)"))
                              for site, argument in self.arguments(path)], places, flags)
            self.assertEqual(self.warnings, "")

    def test_static_is_never_guessed(self) -> None:
        path, _ = self.link(*self.objects())
        self.assertEqual([argument for _, argument in self.arguments(path)], ["1@0"] * 3)
        self.assertIn("several symbols have that name", self.warnings)
