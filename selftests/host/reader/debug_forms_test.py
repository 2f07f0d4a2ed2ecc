# SPDX-License-Identifier: GPL-2.0
"""Each form in which debug information is shipped gives the answers of the plain one."""

import lzma
import os
import random
import re
import shutil
from itertools import groupby
from pathlib import Path

import replay
from case import output_of
from debuggee import Debuggee, by_build_id, instructions
from inlined_test import segment_shift
from symbols_test import trace_of

STEPPED = """#include <signal.h>
#include <unistd.h>
static volatile int sink;
static void leaf(int value) { sink = value; }
#define TEN(x) x x x x x x x x x x
void unused(void) { TEN(TEN(TEN(sink = 1;))) }
static void work(void) {
    leaf(1);
    sink = getppid();
    leaf(2); }
int main(void) { getppid(); for (int i = 0; i < 2; i++) { raise(SIGTRAP); work(); } }
"""


def section(path: Path, name: str) -> range:
    [(offset, size)] = re.findall(rf" {name} +\w+ +\w+ (\w+) (\w+)",
                                  output_of("readelf", "-SW", path).decode())
    return range(int(offset, 16), int(offset, 16) + int(size, 16))


def overwrite(path: Path, offset: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


class Forms(Debuggee):
    def test_compressed_sections(self) -> None:
        for flags in "-m64", "-m32":
            path = self.build(flags)
            self.visit(path)
            rules = None if flags == "-m32" else self.rules(path, "inner")
            plain = shutil.copy(path, self.folder / "plain")
            for method in "zlib", "zlib-gnu", "zstd":
                self.tool("objcopy", f"--compress-debug-sections={method}", plain, path)
                self.assertLess(path.stat().st_size, os.stat(plain).st_size)
                self.right()
                if rules:
                    self.assertEqual(self.rules(path, "inner"), rules)

    def test_mini_debug_info(self) -> None:
        path, mini = self.build(), self.folder / "mini"
        self.visit(path)
        rules = self.rules(path, "hidden")
        self.separate(path, mini)
        self.tool("strip", "--strip-debug", mini)
        mini.write_bytes(lzma.compress(mini.read_bytes(), preset=0))
        self.tool("objcopy", "--add-section", f".gnu_debugdata={mini}", path)
        self.wanted = self.without_lines()
        self.inlined = [[(str(name), None)] for name, _ in self.wanted]
        self.right()
        self.assertEqual(self.rules(path, "hidden"), rules)
        recording = self.pack(self.trace)

        overwrite(path, section(path, ".gnu_debugdata")[99], b"damage")
        self.assertEqual(set(self.places()), {(None, None)})
        self.assertIn("MiniDebugInfo", self.warnings)
        self.assertEqual(self.places(trace=recording), self.wanted)

    def test_partial_symbol_table(self) -> None:
        path, debug = self.build(), self.folder / "program.debug"
        self.visit(path)
        names = "hidden", "first.c:hidden", "main", "inner"
        rules = [self.rules(path, name) for name in names]
        whole = shutil.copy(path, self.folder / "whole")
        for kept in "main", "hidden":
            shutil.copy(whole, path)
            self.separate(path, debug, f"--keep-symbol={kept}", f"--add-gnu-debuglink={debug}")
            self.right()
            self.assertEqual([self.rules(path, name) for name in names], rules)
        recording = self.pack(self.trace)
        debug.unlink()
        self.assertEqual(self.places(trace=recording), self.without_lines())

    def split(self, compiler: str, version: int) -> tuple[Path, list[str], list[Path]]:
        path = self.build(f"-gdwarf-{version}", compiler=compiler)
        rules = self.rules(path, "inner")
        self.visit(path)
        self.build(f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
        self.trace = trace_of(path, self.addresses)
        return path, rules, sorted(self.folder.glob("*.dwo"))

    def test_split_dwarf(self) -> None:
        for compiler, version, packer in (("gcc", 4, "dwp"), ("gcc", 5, "llvm-dwp"),
                                          ("clang", 4, "dwp"), ("clang", 5, "llvm-dwp")):
            with self.subTest(compiler=compiler, version=version):
                path, rules, parts = self.split(compiler, version)
                self.assertEqual(len(parts), 2)
                self.tool(packer, *parts, "-o", "package")
                for part in parts:
                    self.tool("objcopy", "--compress-debug-sections=zstd", part)
                self.right()
                self.assertEqual(self.rules(path, "inner"), rules)

                for part in parts:
                    part.unlink()
                self.refused(f"{parts[0].name} or a .dwp", "record", "--function", "inner", "--",
                             path)
                package = (self.folder / "package").rename(f"{path}.dwp")
                self.right()
                self.assertEqual(self.rules(path, "inner"), rules)
                package.unlink()

    def test_split_unit_of_another_build(self) -> None:
        path, _, parts = self.split("gcc", 5)
        kept = shutil.copy(path, self.folder / "kept")
        self.build("-gsplit-dwarf", "-O2", "-Dvalue=renamed")
        shutil.copy(kept, path)
        parts[1].unlink()
        os.mkfifo(parts[1])
        self.refused("of another build", "record", "--function", "inner", "--", path)
        self.assertIn("not a regular file", self.warnings)

    def test_dwz(self) -> None:
        store = self.folder / "store"
        for link, *form in (["/usr/lib/debug/.dwz/shared"], ["../../.dwz/shared"], ["/gone"],
                            ["../../.dwz/shared", "--dwarf-5"]):
            path, twin = self.build(), self.build(variant=4, name="twin")
            self.visit(path)
            rules = self.rules(path, "both.h:inner")
            self.tool("dwz", *form, "-m", "shared", "-M", link, path, twin)
            shared = self.folder / "shared"
            self.assertIn(b"inner", shared.read_bytes())
            self.separate(path, by_build_id(store, path))
            self.places(ITRACE_DEBUG_DIR=str(store))
            self.assertIn(f"without its dwz file, {link}", self.warnings)

            place = by_build_id(store, shared) if link == "/gone" else store / ".dwz/shared"
            os.renames(shared, place)
            self.right(ITRACE_DEBUG_DIR=str(store))
            self.assertEqual(self.rules(path, "both.h:inner", ITRACE_DEBUG_DIR=str(store)), rules)
            shutil.copy(twin, place)
            self.places(ITRACE_DEBUG_DIR=str(store))
            self.assertIn(f"{place.name} is not used: its build id differs", self.warnings)
            shutil.rmtree(store)

    def test_lines_of_dropped_code(self) -> None:
        # That release of libdw, Debian 13's, rejects every 64-bit line table.
        broken = output_of("pkg-config", "--modversion", "libdw").strip() == b"0.192"
        width = "-gdwarf32" if broken else "-gdwarf64"
        for compiler, *flags in (["gcc", "-gdwarf-4"], ["gcc", "-m32"], ["clang", width],
                                 ["gcc", "-fuse-ld=gold"], ["gcc", "-fuse-ld=lld"],
                                 ["gcc", "-fuse-ld=mold"]):
            with self.subTest(compiler=compiler, flags=flags):
                flags += ["-DLONG", "-ffunction-sections", "-Wl,--gc-sections"]
                self.visit(self.build(*flags, "-Wl,-u,unused", compiler=compiler))
                wanted, inlined = self.wanted, self.inlined
                path = self.build(*flags, compiler=compiler)
                self.assertNotIn(b" unused", output_of("nm", path))
                self.trace = trace_of(path, [address for _, address in instructions(path)])
                self.assertCountEqual(self.places(), wanted)
                self.assertCountEqual(self.frames(), inlined)

    def test_every_compiler_and_linker_gives_the_same_steps(self) -> None:
        (self.folder / "a.c").write_text(STEPPED)
        wanted = [("main", 11), ("work", 7), ("work", 8), ("leaf", 4), ("work", 9),
                  ("getppid@plt", None), ("work", 9), ("work", 10), ("leaf", 4), ("work", 10),
                  ("main", 11), ("raise@plt", None)]
        for compiler in "gcc", "clang":
            self.tool(compiler, "-g", "-ffunction-sections", "-c", "a.c")
            for linker in "bfd", "gold", "lld", "mold":
                self.tool(compiler, f"-fuse-ld={linker}", "-Wl,--gc-sections", "a.o")
                path = self.folder / "a.out"
                shift = segment_shift(path)
                ran = [step.offset + shift for step in replay.run(path)[0] if step.offset >= 0]
                events = self.jsonl("-Olines", *self.files(trace_of(path, ran)))
                steps = [(event.get("sym"), event.get("line")) for event in events
                         if event["type"] == "insn"]
                self.assertEqual([step for step, _ in groupby(steps)], wanted, (compiler, linker))


class Damage(Debuggee):
    def test_debug_file_that_is_cut_or_no_elf_file(self) -> None:
        path = self.build()
        self.visit(path)
        recording, debug = self.pack(self.trace), by_build_id(self.folder, path)
        self.separate(path, debug)
        whole = debug.read_bytes()
        for data in whole[:len(whole) // 2], whole[:30], b"text", b"":
            debug.write_bytes(data)
            self.assertEqual(self.places(trace=recording, ITRACE_DEBUG_DIR=str(self.folder)),
                             self.without_lines())
            self.assertEqual(self.warnings.count(f"{debug} is not used"), 1, self.warnings)

    def test_damaged_sections(self) -> None:
        path = self.build()
        self.visit(path)
        plain = shutil.copy(path, self.folder / "plain")
        for method, name, offset in (("none", "info", 0), ("none", "info", 4), ("none", "line", 4),
                                     ("none", "info", 12), ("zstd", "info", 0),
                                     ("zstd", "info", 11), ("zstd", "info", 24),
                                     ("zlib", "line", 40)):
            self.tool("objcopy", f"--compress-debug-sections={method}", plain, path)
            overwrite(path, section(path, f".debug_{name}")[offset], b"\x77\x77")
            places = self.places()
            self.assertRegex(self.warnings, f"in {path} is not used: .* is damaged", (name, offset))
            self.assertNotEqual(places, self.wanted)
            for got, wanted in zip(places, self.wanted):
                self.assertIn(got, (wanted, (wanted[0], None)))

    def test_random_damage_is_no_crash(self) -> None:
        self.visit(self.build())
        path = self.build("-gsplit-dwarf", "-gdwarf-4")
        self.trace = trace_of(path, self.addresses)
        self.tool("dwp", *self.folder.glob("*.dwo"), "-o", f"{path}.dwp")
        package = Path(f"{path}.dwp")
        generator = random.Random(1)
        parts = [(file, file.read_bytes(), section(file, f".debug_{name}")) for file, name in (
            (path, "info"), (path, "line"), (path, "abbrev"), (package, "cu_index"),
            (package, "info.dwo"), (package, "abbrev.dwo"))]
        for file, whole, offsets in parts * 8:
            for offset in generator.sample(offsets, 3):
                overwrite(file, offset, generator.randbytes(1))
            self.assertEqual([frames[-1][0] for frames in self.frames()],
                             [name for name, _ in self.wanted])
            self.itrace("record", "--dry-run", "--function", "main", "--", path)
            file.write_bytes(whole)
