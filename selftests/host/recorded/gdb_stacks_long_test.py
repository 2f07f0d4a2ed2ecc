# SPDX-License-Identifier: GPL-2.0
"""The stacks of optimised C++ and Rust equal gdb's at a thousand points each."""

from gdb_stacks import CPP, GdbCase
from recording import Program, record

CLANG = Program("catalogue-clang", "clang++ -O2 -g -no-pie -fno-pie catalogue.cpp")
RUST = Program("catalogue-rust", "/usr/bin/rustc -O -g -C relocation-model=static catalogue.rs")
RUNS = [CPP, (CLANG, record("catalogue-clang", CLANG), "main"),
        (RUST, record("catalogue-rust", RUST), "run")]


class GdbStacks(GdbCase):
    def test_gcc(self) -> None:
        self.compare_with_gdb(*RUNS[0], points=1000)

    def test_clang(self) -> None:
        self.compare_with_gdb(*RUNS[1], points=1000)

    def test_rust(self) -> None:
        self.compare_with_gdb(*RUNS[2], points=1000)
