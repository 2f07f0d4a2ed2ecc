# SPDX-License-Identifier: GPL-2.0
"""Symbols of real ELF files, judged by binutils; and of the kernel."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import encoder as e
from case import Case, output_of

SOURCE = """
#include <stdio.h>
#include <string.h>
static int hidden(const char *text) { return strlen(text); }
int __real_fill(const char *text) { return hidden(text) + puts(text); }
int fill(const char *) __attribute__((weak, alias("__real_fill")));
int main(int argc, char **argv) { return fill(argv[0]) + %d; }
"""
BASE = 0x7f0000000000


def trace_of(path: Path, addresses: list[int], more: bytes = b"",
             has_build_id: bool = True) -> bytes:
    """Visits link-time addresses of a file that is loaded somewhere else."""
    headers = output_of("readelf", "-lnW", path).decode()
    offset, start, size = (int(field, 16) for field in re.findall(
        r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", headers)[0])
    build_id = bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", headers)))
    file = e.identity(bytes(path), build_id if has_build_id else b"", path.stat().st_size,
                      path.stat().st_mtime_ns)
    return e.whole_thread(e.mapping(1, BASE + start, size, offset, file) +
                          e.visits([BASE + address for address in addresses], 1) + more)


def labels(path: Path, *options: str) -> dict[str, int]:
    listing = output_of("objdump", "-d", *options, path).decode()
    return {name: int(address, 16) for address, name in re.findall(r"(\w+) <(.+)>:\n", listing)}


class Symbols(Case):
    def build(self, *flags: str, variant: int = 0) -> Path:
        path = self.folder / "program"
        subprocess.run(["gcc", "-xc", "-", "-o", path, *flags], check=True,
                       input=(SOURCE % variant).encode())
        return path

    def test_every_kind_of_link(self) -> None:
        for flags in (["-pie"], ["-no-pie"], ["-shared", "-fPIC"], ["-m32"], ["-m32", "-no-pie"],
                      ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"], ["-static"]):
            path = self.build(*flags)
            known = labels(path)
            names = ["main", "hidden", *(name for name in known if re.fullmatch(r"\w+@plt", name))]
            self.assertTrue("puts@plt" in names or flags == ["-static"])
            addresses = [known[name] + 1 for name in names] + [known["__real_fill"]]
            self.assertEqual(self.symbols(trace_of(path, addresses)), [*names, "fill"], flags)

    def test_reading_takes_the_names_that_recording_does(self) -> None:
        names = ["_ZN3BoxIcE3getEv", "_ZN12_GLOBAL__N_16hiddenEil", "_ZN3net4nameB5cxx11Ev",
                 "_ZNK3net6Server3runEc", "fill.cold", "filler"]
        path = self.folder / "program"
        source = "".join(f"{name}: nop\n" for name in names)
        subprocess.run(["gcc", "-xassembler", "-", "-shared", "-nostdlib", "-o", path], check=True,
                       input=source.encode())
        known = labels(path)
        [trace] = self.files(trace_of(path, [known[name] for name in names]))
        for typed, wanted in (("Box::get", names[:1]), ("hidden(int,long)", names[1:2]),
                              ("::net::name", names[2:3]), ("net::Server::run( char )", names[3:4]),
                              ("fill", names[4:5]), ("fill*", names[4:])):
            rows = json.loads(self.itrace("report", "--json", "--sym", typed, trace).stdout)
            self.assertCountEqual([row["sym"] for row in rows], wanted, typed)

    def test_stripped_library_has_only_its_exports(self) -> None:
        path = self.build("-shared", "-fPIC")
        known = labels(path)
        output_of("strip", path)
        self.assertEqual(self.symbols(trace_of(path, [known["main"], known["hidden"]])),
                         ["main", None])

    def test_libc_with_its_separate_debug_file(self) -> None:
        libc = Path(output_of("gcc", "-print-file-name=libc.so.6").decode().strip()).resolve()
        build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", libc).decode())[0]
        debug = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        known = {name: int(address, 16) for address, name in
                 re.findall(r"(\w+) [TtWw] (\w+)", output_of("nm", debug).decode())}
        names = ["_int_malloc", "malloc", "free", "puts", "write", "printf"]
        self.assertEqual(self.symbols(trace_of(libc, [known[name] for name in names])), names)

    def test_changed_or_missing_file(self) -> None:
        for style, cause in ("sha1", "build id differs"), ("none", "time differs"):
            path = self.build(f"-Wl,--build-id={style}")
            trace = trace_of(path, [labels(path)["main"]])
            self.assertEqual((self.symbols(trace), self.warnings), (["main"], ""))
            recording = self.pack(trace)
            self.build(f"-Wl,--build-id={style}", variant=1)
            self.assertEqual(self.symbols(trace), [None])
            self.assertIn(cause, self.warnings)
            self.assertEqual(self.symbols(self.pack(trace)), [None])
            path.unlink()
            self.assertEqual(self.symbols(trace), [None])
            self.assertIn("No such file", self.warnings)
            self.assertEqual((self.symbols(recording), self.warnings), (["main"], ""))

    def test_copy_with_the_same_build_id(self) -> None:
        path = self.build()
        trace = trace_of(path, [labels(path)["main"]])
        Path(shutil.copy(path, self.folder / "copy")).replace(path)
        self.assertEqual(self.symbols(trace), ["main"])

    def test_paths_that_would_block(self) -> None:
        os.mkfifo(self.folder / "fifo")
        for path in bytes(self.folder / "fifo"), b"/dev/zero", bytes(self.folder):
            trace = e.whole_thread(e.mapping(1, 0, 99, 0, e.identity(path)) + e.visits([1], 1))
            self.assertEqual(self.symbols(self.pack(trace)), [None])
            self.assertIn("not a regular file", self.warnings)

    def test_vdso_of_another_kernel(self) -> None:
        vdso = e.mapping(1, 0, 8192, 0, e.identity(b"[vdso]", b"other"))
        self.assertEqual(set(self.symbols(e.whole_thread(
            vdso + e.visits(list(range(0, 8192, 64)), 1)))), {None})
        self.assertIn("not this kernel's", self.warnings)


def kernel_table(owner: bytes, address: int, name: bytes) -> bytes:
    return e.string(owner) + e.symbol_table([(address, 16, name)])


class Kernel(Case):
    def test_kallsyms_file(self) -> None:
        listing = self.folder / "kallsyms"
        listing.write_text("1000 T vfs_read\n1000 t alias\n1040 t __pfx_next\n1050 t next\n"
                           "1060 T _etext\n9000 t ext4_f\t[ext4]\r\n9010 d data\t[ext4]\n")
        trace = e.whole_thread(e.visits([0x103f, 0x1040, 0x1050, 0x1060, 0x900f, 0x9010],
                                        flags=e.IS_KERNEL))
        events = self.jsonl("--kallsyms", listing, *self.files(trace))[1:-1]
        self.assertEqual([(event.get("sym"), event["object"]) for event in events],
                         [("vfs_read", "[kernel]"), (None, "[kernel]"), ("next", "[kernel]"),
                          (None, "[kernel]"), ("ext4_f", "[ext4]"), (None, "[kernel]")])
        self.assertEqual(self.symbols(trace), [None] * 6)
        self.assertIn("--kallsyms", self.warnings)
        listing.write_text("0000000000000000 T vfs_read\n")
        self.refused("kptr_restrict", "dump", "--kallsyms", listing, *self.files(trace))

    def test_module_address_that_is_reused(self) -> None:
        core = kernel_table(b"[kernel]", 0x1000, b"f")
        old, new = kernel_table(b"[a]", 0x9000, b"old"), kernel_table(b"[b]", 0x9000, b"new")
        trace = b"".join(bytes(e.Chunk(e.visits([0x9000], flags=e.IS_KERNEL), sequence=i, span=i,
                                       time=15 + 10 * i)) for i in range(3))
        sections = e.recorded([(e.KERNEL, 10, core + old), (e.KERNEL, 20, old), (e.KERNEL, 30, new),
                               (e.CHUNKS, 15, trace)])
        self.assertEqual(self.symbols(b"".join(sections)), ["old", None, "new"])

    def test_recordings_of_two_boots(self) -> None:
        trace = e.whole_thread(e.visits([0x1000], flags=e.IS_KERNEL))
        one, other = (b"".join(e.recorded([(e.KERNEL, 0, kernel_table(b"[kernel]", 0x1000, name)),
                                           (e.CHUNKS, 1, trace)])) for name in (b"f", b"g"))
        self.assertEqual(self.symbols(one), ["f"])
        self.assertEqual(self.symbols(one, other), [None])
        self.assertIn("different boots", self.warnings)

    def test_cost_of_each_system_call(self) -> None:
        def call(number: int, compat: int, steps: int) -> bytes:
            return (e.run(0) + e.typed(e.SYSCALL, b"\0" + e.signed(number) + bytes([compat]) +
                                       bytes(6)) + e.run(1) * steps + e.event(e.SYSRET, 0))

        trace = e.whole_thread(e.block(0, 1, [e.Insn()]) +
                               e.block(1, 2, [e.Insn()], flags=e.IS_KERNEL) +
                               call(1, 0, 5) + call(4, 1, 2) + call(999, 0, 1) + call(39, 0, 0))
        self.assertEqual([(row["syscall"], row["calls"], row["instructions"],
                           row["kernel_instructions"]) for row in self.report("syscall", trace)],
                         [("write", 2, 7, 7), ("[user]", 0, 4, 0), ("999", 1, 1, 1),
                          ("getpid", 1, 0, 0)])
