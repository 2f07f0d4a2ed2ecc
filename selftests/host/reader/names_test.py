# SPDX-License-Identifier: GPL-2.0
"""What "record" takes names and SDT notes to mean, judged by binutils. Needs no module."""

import os
import random
import re
import subprocess
from pathlib import Path

from case import BUILD, HERE, Case, output_of

PYTHON = Path("/usr/bin/python3").resolve()
LIBSTDCXX = Path("/usr/lib/x86_64-linux-gnu/libstdc++.so.6")
LIBC = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")

PROGRAM = """
#include <unistd.h>
#include <itrace/app.h>
int level = -1; unsigned char flags; static short depth; __thread int mine; char big[9];
static int twin;
static int helper(void) { static long calls; return ++calls + twin; }
int other(void);
int main(void) { itrace_tag(1); return helper() + other() + depth + optind; }
"""
OTHER = "static int twin; static int helper(void) { return twin; } int other() { return helper(); }"
CPLUSPLUS = """
#include <atomic>
#include <string>
namespace net { struct Server { static std::atomic<int> kind; int run(int); int run(char) const; };
std::atomic<int> Server::kind; enum class Mode : unsigned { off } mode;
int Server::run(int) { return 1; } int Server::run(char) const { return 2; }
std::string name() { return ""; } }
namespace { int hidden(int, long) { return 3; } }
template <class T> T twice(T x) { return x + x; }
template <class T> struct Box { T get() { return 4; } };
int main() { return Box<char>().get() + hidden(1, 2) + twice(1) + twice(2L); }
"""
MARKER = r"""
.globl main; main: nop
site: nop; ret
.data; .quad 0; table: .quad 0; gate: .short 0
.section .stapsdt.base, "a"; base: .byte 0
.section .note.stapsdt, "", "note"; .balign 4; .long 8, 2f - 1f, 3; .asciz "stapsdt"
1: .quad site + {moved}, base + {moved}, gate + {moved}
.asciz "app", "{name}", "{arguments}"
2: .balign 4
.section .note.GNU-stack, "", @progbits
"""
MARKERS = r"""
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
#define GATE(name) unsigned short app_##name##_semaphore __attribute__((weak, section(".probes")))
GATE(live); GATE(shared); GATE(twin); GATE(dead);
inline __attribute__((noinline)) void shared() { DTRACE_PROBE(app, shared); }
#ifdef SECOND
void second() { shared(); }
#else
void second();
#ifdef DEAD
#define DROPPED(at) void dropped##at() { asm(".skip " #at ", 0xfc"); DTRACE_PROBE(app, dead); }
DROPPED(4) DROPPED(0x4002) DROPPED(0x4004) DROPPED(0x4008) DROPPED(0x9000)
#endif
__attribute__((noipa)) void one() { asm("cld"); DTRACE_PROBE(app, twin); }
__attribute__((noipa)) void two() { asm("cld"); DTRACE_PROBE(app, twin); }
int main() {
    asm(".balign 8; .rept 0xc00; lea -0x6f6f6f70(%rax, %rax), %rax; .endr; .skip 0x4000, 0x90");
    one(); two(); shared(); second();
    if (app_live_semaphore) DTRACE_PROBE(app, live);
}
#endif
"""
EXPLOSIVE = """
template <class A, class B> struct Pair {};
template <int N> struct Nest { using Half = typename Nest<N - 1>::T; using T = Pair<Half, Half>; };
template <> struct Nest<0> { using T = int; };
template <class T> void work_on() {}
void work() {}
int main() { work_on<Nest<40>::T>(); work(); }
"""
MOVER = r"""
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char **argv) {
    Elf64_Phdr *headers = (void *)getauxval(AT_PHDR), *text = headers;
    while (text->p_type != PT_LOAD || !(text->p_flags & PF_X)) text++;
    long first = (long)headers - headers->p_vaddr + text->p_vaddr;
    char *start = (char *)(first & -4096);
    long size = (first % 4096 + text->p_memsz + 4095) & -4096;
    int in_file = !strcmp(argv[1], "memfd"), fd = in_file ? memfd_create("text", 0) : -1;
    if (in_file && ftruncate(fd, size)) return 1;
    char *copy = mmap(0, size, 3, in_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC);
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    printf("%p\n", main); fflush(stdout);
    return getchar() != EOF;
}
"""
LINKERS = ("bfd", "gold", "lld", "mold")


def symbols(path: Path, name: str, *options: str) -> list[int]:
    """The addresses of the symbols that match a pattern."""
    listing = output_of("nm", *options, path).decode()
    return sorted({int(at, 16) for at in re.findall(rf"^(\w+) \w (?:{name})$", listing, re.M)})


def offset(path: Path, address: int) -> int:
    for fields in re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+)",
                             output_of("readelf", "-lW", path).decode()):
        place, start, size = (int(field, 16) for field in fields)
        if start <= address < start + size:
            return address - start + place
    raise ValueError(address)


class Names(Case):
    def build(self, sources: dict[str, str], *flags: str, name: str = "program") -> Path:
        for file, text in sources.items():
            (self.folder / file).write_text(text)
        subprocess.run(["g++" if "a.cpp" in sources else "gcc", "-I", HERE.parents[2] / "uapi",
                        *sources, "-o", name, *flags], cwd=self.folder, check=True)
        return self.folder / name

    def program(self, *flags: str) -> Path:
        return self.build({"a.c": PROGRAM, "b.c": OTHER}, *flags)

    def marked(self, arguments: str, *flags: str, name: str = "hit", moved: int = 0) -> Path:
        return self.build({"a.s": MARKER.format(arguments=arguments, name=name, moved=moved)},
                          *flags)

    def lines(self, start: str, command: Path | None, *options: str) -> list[str]:
        target = ["--", str(command)] if command else []
        text = self.itrace("record", "--dry-run", *options, *target).stdout.decode()
        return [line[len(start):] for line in text.splitlines() if line.startswith(start)]

    def entries(self, command: Path, name: str, path: Path, addresses: list[int]) -> None:
        self.assertTrue(addresses)
        self.assertEqual(self.lines("events: function ", command, "--function", name),
                         [f"{offset(path, at):#x}@{path.resolve()}" for at in addresses], name)

    def fails(self, message: str, command: Path, *options: str, status: int = 1) -> None:
        self.refused(message, "record", *options, "--", command, status=status)

    def listed(self, *arguments: str | Path) -> list[list[str]]:
        text = self.itrace("sdt", "list", *arguments).stdout.decode()
        return [line.split("\t") for line in text.splitlines()]

    def test_sdt_list_agrees_with_readelf(self) -> None:
        for path in (PYTHON, LIBSTDCXX, self.program("-m32")):
            notes = re.findall(r"Provider: (.*)\s+Name: (.*)\s+Location: (\w+), Base: \w+, "
                               r"Semaphore: (\w+)\s+Arguments: ?(.*)",
                               output_of("readelf", "-n", path).decode())
            self.assertTrue(notes)
            self.assertEqual(self.listed(path), [
                [f"{provider}:{name}", hex(int(at, 16)), hex(int(gate, 16)), arguments,
                 str(path.resolve())] for provider, name, at, gate, arguments in notes])

    def test_sdt_list_of_a_process(self) -> None:
        self.assertEqual(self.listed("-p", str(os.getpid())), self.listed(PYTHON))
        self.refused("No such process", "sdt", "list", "-p", "99999999")
        self.refused("not an ELF file", "sdt", "list", __file__)

    def test_damaged_notes(self) -> None:
        path = self.marked("8@table(%rip) -4@$5", name=r"\033[2J")
        self.assertEqual(self.listed(path)[0][0], r"app:\x1b[2J")
        whole = path.read_bytes()
        start = whole.index(b"stapsdt\0") - 12
        path.write_bytes(whole.replace(b"-4@$5\0", b"-4@$55"))
        self.assertEqual(self.listed(path), [])
        self.assertIn("damaged notes", self.warnings)
        chance = random.Random(1)
        for _ in range(60):
            data = bytearray(whole)
            for _ in range(3):
                data[start + chance.randrange(72)] = chance.choice(b"\0\1\xff (@$-%")
            path.write_bytes(data)
            self.listed(path)
            done = subprocess.run([BUILD / "itrace", "record", "--dry-run", "--sdt", "*", path],
                                  capture_output=True, check=False)
            self.assertIn(done.returncode, (0, 1))

    def test_notes_of_dropped_code(self) -> None:
        self.build({"a.cpp": MARKERS}, "-c", "-DSECOND", name="second.o")
        for dead in "DEAD", "NONE":
            self.build({"a.cpp": MARKERS}, "-c", "-O1", "-ffunction-sections", f"-D{dead}",
                       name=f"{dead}.o")
        for linker in LINKERS:
            # GNU ld keeps whatever has a note, and gold refuses to drop it.
            drops = linker in ("lld", "mold")
            path = self.build({}, "DEAD.o" if drops else "NONE.o", "second.o", "-Wl,--gc-sections",
                              f"-fuse-ld={linker}", *["-Wl,--icf=all"] * drops)
            notes = re.findall(r"Name: (.*)\s+Location: (\w+)",
                               output_of("readelf", "-n", path).decode())
            self.assertEqual(sum(name == "dead" for name, _ in notes), 5 * drops)
            wanted = {f"{offset(path, int(at, 16)):#x}+"
                      f"{offset(path, symbols(path, f'app_{name}_semaphore')[0]):#x}@{path} "
                      f"app:{name}" for name, at in notes if name != "dead"}
            self.assertEqual(len(wanted), 4 - drops)
            for _ in "whole", "stripped":
                self.assertCountEqual(self.lines("events: marker ", path, "--sdt", "app:*"), wanted)
                self.assertEqual(len(self.listed(path)), len(wanted))
                self.fails("no marker app:dead", path, "--sdt", "app:dead")
                output_of("strip", path)

    def test_markers_that_were_folded_together(self) -> None:
        source = MARKERS.replace("twin); }\nint main", "dead); }\nvoid second() {} int main")
        path = self.build({"a.cpp": source}, "-O1", "-ffunction-sections", "-fuse-ld=lld",
                          "-Wl,--icf=all")
        self.assertEqual(len(self.lines("events: marker ", path, "--sdt", "app:twin")), 1)
        self.assertIn("each is hit for both", self.warnings)

    def test_names_that_would_take_for_ever_to_demangle(self) -> None:
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        doubling = "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits[1:])
        nested = "S0_I" * 34 + "S0_IiiE" + "".join(f"S{digit}_E" for digit in digits[1:-1])
        names = [f"_Z4workIJEEv1AIiiE{doubling}", f"_Z4workIJEEvDp1AI{nested}T_E",
                 "_RNvMIC4workFGzzzzzzzzzz_EuEu4work"]
        path = self.build({"a.cpp": EXPLOSIVE + "".join(
            f'asm(".text; {name}: ret");' for name in names)})
        self.entries(path, "work()", path, symbols(path, "_Z4workv"))
        self.fails("did you mean work()", path, "--function", "wrok()")
        self.entries(path, names[1], path, symbols(path, names[1]))

    def test_code_that_was_replaced_by_a_copy(self) -> None:
        for linker, memory in zip(LINKERS, ("anonymous", "memfd") * 2):
            path = self.build({"a.c": MOVER}, f"-fuse-ld={linker}", "-Wl,-z,now")
            wanted = [f"{offset(path, symbols(path, 'main')[0]):#x}@{path}"]
            with subprocess.Popen([path, memory], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, text=True) as mover:
                assert mover.stdout
                running = mover.stdout.readline().strip()
                self.assertNotRegex(Path(f"/proc/{mover.pid}/maps").read_text(), f"r-x.*{path}")
                for name in "main", f"addr:{running}":
                    self.assertEqual(self.lines("events: function ", None, "-p", str(mover.pid),
                                                "--function", name), wanted, linker)

    def test_operands(self) -> None:
        path = self.marked("-4@%eax 1@%r9b 8@(%rax) 2@-8(%rbp) -8@$-5 8@0x10(%rax, %rdx, 4) %rdi "
                           "8@table(%rip) 4@4+table(%rip) 4@table-4(%rax) 8@$table 8f@table",
                           "-no-pie", moved=0x1000)
        [site], [table], [gate] = (symbols(path, name) for name in ("site", "table", "gate"))
        self.assertEqual(self.lines("events: marker ", path, "--sdt", "a*:h?t"), [
            f"{offset(path, site):#x}+{offset(path, gate):#x}@{path} app:hit -4@%eax 1@%r9b "
            f"8@(%rax) 2@-8(%rbp) -8@$-5 8@16(%rax,%rdx,4) 8@%rdi 8@{table - site}(%rip) "
            f"4@{table + 4 - site}(%rip) 4@{table - 4}(%rax) 8@${table} 8@{table}"])
        self.assertEqual(self.warnings, "")

    def test_operands_that_cannot_be_expressed(self) -> None:
        bad = ["8f@%xmm0", "8@%es:16", "8@gone(%rip)", "8@$table", "8@table(%rax)", "3@%rax", "8@"]
        [line] = self.lines("events: marker ", self.marked(" ".join(bad) + " 8@%rsi"),
                            "--sdt", "app:hit")
        self.assertTrue(line.endswith("app:hit" + " 1@0" * len(bad) + " 8@%rsi"), line)
        for argument in bad:
            self.assertIn(f"{argument}, is not recorded", self.warnings)

    def test_functions_in_every_kind_of_link(self) -> None:
        for flags in (["-pie"], ["-no-pie"], ["-static"], ["-static-pie"], ["-m32"]):
            path = self.program(*flags)
            self.entries(path, "helper", path, symbols(path, "helper"))
            self.entries(path, "b.c:helper", path, symbols(path, "helper")[1:])

    def test_separate_debug_file(self) -> None:
        path, debug = self.program("-g"), self.folder / "program.debug"
        output_of("objcopy", "--only-keep-debug", path, debug)
        output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path)
        self.entries(path, "other", path, symbols(debug, "other"))
        self.assertRegex(self.lines("watches: ", path, "--watch", "depth")[0], "^depth:s 2 ")
        debug.write_bytes(debug.read_bytes() + b"changed")
        self.fails("no function other", path, "--function", "other")

    def test_libraries_versions_and_scripts(self) -> None:
        library = self.build({"b.c": OTHER}, "-shared", "-fPIC", name="libother.so")
        path = self.build({"a.c": PROGRAM}, "-L.", "-lother", "-Wl,-rpath,$ORIGIN")
        script = self.folder / "script"
        script.write_text(f"#!/usr/bin/env {path}\n")
        for name in ("other", "other@libother", "other@libother.so", f"other@{library}"):
            self.entries(script, name, library, symbols(library, "other"))
        self.entries(path, "helper", path, symbols(path, "helper"))
        self.entries(path, "realpath@libc", LIBC, symbols(LIBC, "realpath@.*", "-D"))
        self.entries(path, "realpath@@GLIBC_2.3", LIBC, symbols(LIBC, "realpath@@.*", "-D"))

    def test_cplusplus(self) -> None:
        path = self.build({"a.cpp": CPLUSPLUS}, "-g")
        for name, pattern in (("net::Server::run", "net::Server::run.*"),
                              ("net::Server::run( char )", r"net::Server::run\(char.*"),
                              ("_ZN3net6Server3runEi", r"net::Server::run\(int.*"),
                              ("net::name", "net::name.*"), ("hidden(int, long)", ".*hidden.*"),
                              ("Box::get", "Box<char>::get.*"),
                              ("twice", ".* twice.*"), ("twice<long>", "long twice.*")):
            self.entries(path, name, path, symbols(path, pattern, "-C"))
        [kind], [mode] = (symbols(path, name, "-C") for name in (".*::kind", "net::mode"))
        self.assertEqual(self.lines("watches: ", path, "--watch", "net::Server::kind, net::mode"),
                         [f"net::Server::kind:s 4 {kind:#x}", f"net::mode 4 {mode:#x}"])
        self.fails("did you mean net::Server::run", path, "--function", "run")

    def test_variables(self) -> None:
        path = self.program("-g")
        for name, wanted, pattern in (("level", "level:s 4", "level"),
                                      ("flags", "flags 1", "flags"),
                                      ("helper::calls", "helper::calls:s 8", r"calls\.\d"),
                                      ("b.c:twin", "b.c:twin:s 4", "twin"),
                                      ("optind", "optind:s 4", "optind@.*")):
            self.assertEqual(self.lines("watches: ", path, "--watch", name),
                             [f"{wanted} {symbols(path, pattern)[-1]:#x}"])
        [copied] = self.lines("watches: ", path, "--watch", "optind@libc")
        self.assertEqual(int(copied.split()[-1], 16), symbols(path, "optind@.*")[0])
        for name, message in (("mine", "thread-local"), ("big", "has 9 bytes"),
                              ("twin", "a.c:twin or b.c:twin"), ("levle", "did you mean level")):
            self.fails(message, path, "--watch", name)

    def test_ranges(self) -> None:
        path = self.build({"a.c": "void abort(void); int main(int n) { if (n > 5) abort(); }"},
                          "-O2", "-no-pie")
        listing = output_of("nm", "-nS", path).decode()
        parts = re.findall(r"(\w+) (\w+) \w main(?:\.cold)?\n", listing)
        starts = [(offset(path, int(at, 16)), int(size, 16)) for at, size in parts]
        self.assertEqual(len(starts), 2)
        self.assertEqual(self.lines("ranges: exclude ", path, "--exclude", "main"),
                         [f"{at:#x}-{at + size:#x}@{path}" for at, size in starts])
        self.entries(path, "main", path, [main := symbols(path, "main")[0]])
        self.assertEqual(
            self.lines("ranges: include ", path, "--range", f"{main:x}-{main + 2:#x},libc"),
            [f"{offset(path, main):#x}-{offset(path, main) + 2:#x}@{path}", f"@{LIBC}"])
        self.fails("within the instruction", path, "--start", f"addr:{main + 1:#x}")
        self.fails("not in the code", path, "--range", "10-20")

    def test_run_time_addresses(self) -> None:
        maps = Path("/proc/self/maps").read_text()
        [at] = symbols(LIBC, "getpid@.*", "-D")
        running = at + int(re.findall(r"(\w+)-.* 00000000 .*/libc\.so", maps)[0], 16)
        self.assertEqual(self.lines("events: start ", None, "-p", str(os.getpid()),
                                    "--start", f"addr:{running:#x}"),
                         [f"{offset(LIBC, at):#x}@{LIBC}"])

    def test_holds_only_when_needed(self) -> None:
        path = self.build({"a.c": "int x; int main() { return x; }"})
        for options in (["--function", "main"], ["--range", "libc"], ["--stop", "sym:exit@libc"]):
            self.assertEqual(self.lines("events: hold ", path, *options), [])
        for options in (["--function", "f@libnone"], ["--watch", "x"], ["--start", "app"]):
            self.assertTrue(self.lines("events: hold ", path, *options))
        self.assertEqual(self.lines("ranges: ", path, "--range", "libnone.so"), ["include 0-0x1"])

    def test_tags_are_probed_only_outside_windows(self) -> None:
        path = self.program()
        self.assertEqual(self.lines("events: tag ", path, "--range", "main"), [])
        self.assertRegex(self.lines("events: tag ", path, "--function", "other")[0], " 8@%rdi$")

    def test_unknown_names_run_nothing(self) -> None:
        path = self.program()
        self.fails("no function hepler in", path, "--function", "hepler")
        self.assertIn("did you mean helper", self.warnings)
        self.fails("did you mean puts", path, "--start", "sym:putss@libc")
        self.fails("did you mean python:gc__start", PYTHON, "--sdt", "python:gc-start")
        self.fails("no marker ruby:*", PYTHON, "--sdt", "ruby:*")
        self.fails("it is a variable", path, "--function", "level")
        self.fails("IFUNC", path, "--function", "memcpy")
        self.fails("cannot run", self.folder / "absent", "--function", "main", status=127)
        self.assertFalse((self.folder / "itrace.data").exists())

    def test_mistakes_in_options(self) -> None:
        for option, value in (("--start", "main"), ("--start", "addr:zz"), ("--sdt", "gc"),
                              ("--range", "20-10"), ("--function", "f@"), ("--watch", ","),
                              ("--count", "0"), ("--skip", "-1"), ("--nth", "1.5"),
                              ("--period", "10"), ("--ring", "big"), ("--watch", "a@b,a@c")):
            self.fails(option, PYTHON, option, value, status=2)
