# SPDX-License-Identifier: GPL-2.0
"""The windows of inlined calls, against programs that count their calls. Needs no module."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import replay
from case import HERE, Case, output_of

SHAPES = HERE.parents[1] / "workloads/inlined.c"

CPLUSPLUS = r"""
#include <csignal>
#include <cstdio>
#define INLINED inline __attribute__((always_inline))
static volatile int calls[7], sink, rounds = 2;
__attribute__((noinline)) void risk(int value) { sink = value; if (value == 1) throw value; }
struct Guard { INLINED ~Guard() { calls[0]++; } };
namespace net { struct Server {
    INLINED void run(int value) { calls[1]++; risk(value); sink = 1; }
    INLINED void run(char value) { calls[2]++; sink = value; }
}; }
namespace { namespace own {
    INLINED void hidden(const char *text, unsigned long at) { calls[3]++; sink = text[at]; }
    INLINED void hidden(const net::Server &) { calls[4]++; }
} }
template <class T> INLINED T twice(T value) { calls[sizeof(T) == 4 ? 5 : 6]++; return value * 2; }
__attribute__((noinline)) void host(int i) {
    net::Server server;
    try { Guard guard; server.run(i); risk(0); } catch (int) { risk(2); }
    server.run('a'); risk(0); own::hidden("abc", i); risk(0); own::hidden(server);
    risk(twice(i)); risk(twice(4L));
}
int main() {
    try { risk(1); } catch (int) {}
    raise(SIGTRAP);
    for (int i = 0; i < rounds; i++) host(i);
    raise(SIGTRAP);
    printf("Guard::~Guard %d\nnet::Server::run(int) %d\n_ZN3net6Server3runEc %d\n"
           "net::Server::run %d\nown::hidden(char const*, unsigned long) %d\n"
           "a.cpp:own::hidden(net::Server const&) %d\ntwice<int> %d\ntwice %d\n", calls[0],
           calls[1], calls[2], calls[1] + calls[2], calls[3], calls[4], calls[5],
           calls[5] + calls[6]);
}
"""
RUST = r"""
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
static CALLS: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];
extern "C" { fn raise(signal: i32) -> i32; }
struct Cart(usize);
impl Cart {
    #[inline(always)] fn add(&mut self, n: usize) { CALLS[0].fetch_add(1, SeqCst); self.0 += n; }
}
#[inline(always)] fn pick<T: Copy>(all: &[T], at: usize) -> T {
    CALLS[1].fetch_add(1, SeqCst);
    all[at % 3]
}
#[inline(never)] fn host(cart: &mut Cart, all: &[usize]) {
    let mut i = 0;
    while i < black_box(7) { cart.add(black_box(pick(all, i))); i += 1; }
}
fn main() {
    unsafe { raise(5) };
    host(black_box(&mut Cart(0)), black_box(&[1, 2, 3]));
    unsafe { raise(5) };
    println!("a::Cart::add {:?}\na::pick {:?}", CALLS[0], CALLS[1]);
}
"""
GO = r"""
package main
import ("fmt"; "runtime")
type cart struct{ calls, sum int }
var clamps int
func init() { runtime.LockOSThread() }
func (c *cart) add(n int) { c.calls++; c.sum += n }
func clamp(n int) int { clamps++; if n > 4 { return 4 }; return n }
//go:noinline
func host(c *cart, rounds int) { for i := 0; i < rounds; i++ { c.add(clamp(i)) } }
func main() {
    var c cart
    runtime.Breakpoint()
    host(&c, 7)
    runtime.Breakpoint()
    fmt.Printf("main.(*cart).add %d\nmain.clamp %d\n", c.calls, clamps)
}
"""
DROPPED = r"""
static volatile int sink;
static inline __attribute__((always_inline)) void note(void) { sink++; }
void unused(void) { note(); asm(".skip 0x3000, 0x90"); }
void unused_too(void) { for (int i = 0; i < 9; i++) note(); }
"""


def segment_shift(path: Path) -> int:
    """From a file offset in the code to its address."""
    [(offset, address)] = re.findall(r"LOAD +(\S+) (\S+) .* R E ",
                                     output_of("readelf", "-lW", path).decode())
    return int(address, 16) - int(offset, 16)


class Inlined(Case):
    def build(self, *command: str | Path, **sources: str) -> Path:
        for suffix, text in sources.items():
            (self.folder / f"a.{suffix}").write_text(text)
        subprocess.run(command, cwd=self.folder, check=True,
                       env={**os.environ, "GOCACHE": str(self.folder / "cache")})
        return self.folder / "a.out"

    def lines(self, path: Path, *names: str) -> list[str]:
        options = [word for name in names for word in ("--function", name)]
        text = self.itrace("record", "--dry-run", *options, "--", path).stdout.decode()
        self.assertEqual(self.warnings, "")
        return re.findall(r"^events: ((?:enter|leave|function) .*)", text, re.M)

    def functions_at(self, path: Path, offsets: set[int]) -> dict[int, set[str]]:
        shift = segment_shift(path)
        text = output_of("llvm-symbolizer", "--output-style=JSON", "--functions=short", "-e",
                         path, *(hex(offset + shift) for offset in offsets))
        return {int(answer["Address"], 16) - shift:
                {frame["FunctionName"] for frame in answer["Symbol"]}
                for answer in json.loads(text)}

    def judge(self, path: Path, by_symbolizer: bool = False) -> None:
        """A window for each call, none of the function's instructions outside, and few others."""
        steps, output = replay.run(path)
        calls = {name: int(count) for name, count in re.findall(r"(.*) (\d+)", output)}
        self.assertTrue(calls and all(calls.values()), output)
        found = {name: replay.windows(steps, self.lines(path, name)) for name in calls}
        if by_symbolizer:
            ran = Counter(step.offset for step in steps if step.offset >= 0)
            functions = self.functions_at(path, set(ran))
            for name, windows in found.items():
                seen = Counter(offset for window in windows for offset in window)
                self.assertEqual([hex(at) for at in ran - seen if name in functions[at]], [], name)
                self.assertNotIn("main", {f for at in seen for f in functions.get(at, ())}, name)
        self.assertEqual([f"{name}: {len(found[name])} windows for {count} calls"
                          for name, count in calls.items() if len(found[name]) != count], [])

    def shapes(self, compiler: str, *variants: str) -> None:
        for flags in variants:
            with self.subTest(flags):
                self.judge(self.build(compiler, "-g", *flags.split(), SHAPES), by_symbolizer=True)

    def test_gcc(self) -> None:
        self.shapes("gcc", "-O1", "-O2", "-O3", "-O2 -flto -fno-pie -no-pie",
                    "-Os -gdwarf-4 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer")

    def test_clang(self) -> None:
        self.shapes("clang", "-O1", "-O2", "-O3", "-O2 -flto -fuse-ld=lld -fno-pie -no-pie")

    def test_cplusplus_names_and_exceptions(self) -> None:
        for compiler in "g++", "clang++":
            with self.subTest(compiler):
                self.judge(self.build(compiler, "-O2", "-g", "a.cpp", cpp=CPLUSPLUS))

    def test_rust(self) -> None:
        for mangling in "-Cstrip=none", "-Csymbol-mangling-version=v0":
            path = self.build("rustc", "-O", "-g", mangling, "-o", "a.out", "a.rs", rs=RUST)
            self.judge(path)

    def test_go(self) -> None:
        self.judge(self.build("go", "build", "-o", "a.out", "a.go", go=GO))

    def test_copies_of_several_rules_share_a_window(self) -> None:
        path = self.build("gcc", "-O2", "-g", SHAPES)
        steps, _ = replay.run(path)
        self.assertEqual(replay.windows(steps, self.lines(path, "outer", "inner")),
                         replay.windows(steps, self.lines(path, "outer")))

    def test_debug_information_elsewhere(self) -> None:
        path = self.build("gcc", "-O2", "-g", SHAPES)
        wanted = self.lines(path, "branchy")
        self.assertTrue(wanted)
        self.assertEqual(self.lines(path, "inlined.c:branchy@a.out"), wanted)
        self.refused("no function", "record", "--function", "other.c:branchy", "--", path)
        output_of("objcopy", "--only-keep-debug", "--compress-debug-sections", path, f"{path}.dbg")
        output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={path}.dbg", path)
        self.assertEqual(self.lines(path, "branchy"), wanted)
        self.assertEqual(self.lines(self.build("gcc", "-O2", "-g", "-gsplit-dwarf", SHAPES),
                                    "branchy"), wanted)

    def test_copies_in_a_library(self) -> None:
        self.build("gcc", "-O2", "-g", "-shared", "-fPIC", "-o", "liba.so", "a.c", c=DROPPED)
        path = self.build("gcc", "a.c", self.folder / "liba.so",
                          c="void unused(void); int main() { unused(); }")
        self.assertRegex(self.lines(path, "note")[0], "^enter .*/liba.so ")
        self.assertEqual(self.lines(path, "note@liba"), self.lines(path, "note"))

    def test_copies_in_dropped_code(self) -> None:
        self.build("gcc", "-O2", "-g", "-c", SHAPES)
        for sections in "-ffunction-sections", "-fno-function-sections":
            self.build("gcc", "-O2", "-g", "-c", sections, "a.c", c=DROPPED)
            for linker in "bfd", "gold", "lld", "mold":
                path = self.build("gcc", f"-fuse-ld={linker}", "-Wl,--gc-sections", "inlined.o",
                                  "a.o")
                self.refused("no function note", "record", "--function", "note", "--", path)
