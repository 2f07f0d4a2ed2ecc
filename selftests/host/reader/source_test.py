# SPDX-License-Identifier: GPL-2.0
"""Source lines, separate debug files and C++ names."""

import os
import re
import subprocess
from pathlib import Path

import encoder as e
from case import Case, output_of
from model import Event
from symbols_test import labels, trace_of

SOURCE = """namespace std { template<class T> struct vector { T n; T size() const { return n; } }; }
namespace shop { static int total(const std::vector<int> &all) { return all.size() + %d; } }
int main(int argc, char **) { return shop::total(std::vector<int>{argc}); }
"""
MANGLED = "_ZN4shopL5totalERKSt6vectorIiE"


class Source(Case):
    def build(self, *flags: str, compiler: str = "g++", variant: int = 0) -> Path:
        (self.folder / "src").mkdir(exist_ok=True)
        (self.folder / "src/shop.cpp").write_text(SOURCE % variant)
        subprocess.run([compiler, "-g", "-fno-exceptions", "src/shop.cpp", "-o", "shop", *flags],
                       cwd=self.folder, check=True)
        return self.folder / "shop"

    def insns(self, trace: bytes, **environment: str) -> list[Event]:
        return [event for event in self.jsonl("-Olines", "-Odemangle", *self.files(trace),
                                              env=environment) if event["type"] == "insn"]

    def places(self, trace: bytes, **environment: str) -> list[tuple[object, object]]:
        return [(event.get("sym"), event.get("line")) for event in self.insns(trace, **environment)]

    def test_lines_equal_addr2line_s(self) -> None:
        for compiler, *flags in ["g++", "-O2"], ["g++", "-gdwarf-4", "-no-pie"], ["clang", "-gz"]:
            path = self.build(*flags, compiler=compiler)
            listing = output_of("objdump", "-dwj.text", path).decode()
            addresses = re.findall(r"\n +(\w+):\t", listing)
            wanted = [found[0] if (found := re.match(r"/.*:[1-9]\d*", line)) else None for line in
                      output_of("addr2line", "-e", path, *addresses).decode().splitlines()]
            self.assertIn(f"{self.folder}/src/shop.cpp:3", wanted)
            events = self.insns(trace_of(path, [int(address, 16) for address in addresses]))
            self.assertEqual([f"{event['file']}:{event['line']}" if "line" in event else None
                              for event in events], wanted)

    def test_demangled_names(self) -> None:
        path = self.build()
        trace = trace_of(path, [labels(path)[MANGLED]])
        plain = "shop::total(std::vector<int> const&)"
        self.assertEqual([(event["sym"], event["function"]) for event in self.insns(trace)],
                         [(MANGLED, plain)])
        for option, name in ("--", plain), ("-Omangled", MANGLED):
            done = self.itrace("convert", "-f", "text", option, *self.files(trace))
            self.assertIn(f"  {name}+0x0  ", done.stdout.decode())

    def test_name_that_doubles_at_each_step(self) -> None:
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        name = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
        file = e.identity(b"/app")
        trace = b"".join(e.recorded([
            (e.SYMBOLS, 0, e.object_symbols(file, [(0, 9, name.encode())], 9)),
            (e.CHUNKS, 1, e.whole_thread(e.mapping(1, 0, 99, 0, file) + e.visits([1], 1)))]))
        self.assertEqual(self.insns(trace)[0]["function"], name)

    def test_separate_debug_file(self) -> None:
        path = self.build()
        address, debug = labels(path)[MANGLED], self.folder / ".debug/shop.dbg"
        debug.parent.mkdir()
        output_of("objcopy", "--only-keep-debug", path, debug)
        output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path)
        trace = trace_of(path, [address])
        self.assertEqual(self.places(trace), [(MANGLED, 2)])

        # With another checksum the link no longer leads to it, but its build id can.
        debug.write_bytes(debug.read_bytes() + b"\0")
        recording = self.pack(trace)
        self.assertEqual(self.places(recording), [(None, None)])
        build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", path).decode())[0]
        os.renames(debug, self.folder / f".build-id/{build_id[:2]}/{build_id[2:]}.debug")
        for data in trace, recording:
            self.assertEqual(self.places(data, ITRACE_DEBUG_DIR=str(self.folder)), [(MANGLED, 2)])

    def test_rebuilt_program_gives_no_lines(self) -> None:
        path = self.build()
        recording = self.pack(trace_of(path, [labels(path)["main"]] * 2))
        self.assertEqual((self.places(recording), self.warnings), ([("main", 3)] * 2, ""))
        self.build(variant=1)
        self.assertEqual(self.places(recording), [("main", None)] * 2)
        self.assertEqual(self.warnings.count("its build id differs"), 1)
