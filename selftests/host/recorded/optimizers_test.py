# SPDX-License-Identifier: GPL-2.0
"""The bolt and llvm-profgen formats, taken all the way to an optimized program."""

import json
import re
import subprocess
import zlib
from bisect import bisect
from pathlib import Path

from consumer import SQUEEZE, SQUEEZED, TEXT, ConsumerCase
from counted import BRANCHES, COUNTED, STEPS
from perf_test import TAGGED, TAGS
from recording import SOURCES, Program, record

# These have no plain name in PATH, and with a version in its name perf2bolt acts as llvm-bolt.
PERF2BOLT = max(Path("/usr/lib").glob("llvm-*/bin/perf2bolt"))
PROFGEN = Path("/usr/bin/llvm-mca").resolve().with_name("llvm-profgen")
CLANG = "clang -O2 -g -fdebug-info-for-profiling"
WEIGHTS = {kind: Program(f"weights-{kind}", f"{CLANG} -{kind} weights.c")
           for kind in ("pie", "no-pie")}
WEIGHED = {kind: record(program.name, program, "1000", "--mode branch")
           for kind, program in WEIGHTS.items()}


class Bolt(ConsumerCase):
    def aggregate(self, program: Program) -> str:
        log = self.tool(PERF2BOLT, program.path, "--pa", "-p", "out.bolt", "-o", "fdata")
        self.assertRegex(log, r"traces mismatching disassembled function contents: 0\b")
        return (self.folder / "fdata").read_text()

    def test_edge_counts(self) -> None:
        self.assertEqual(self.convert("bolt", STEPS.trace).read_text(),
                         self.convert("bolt", BRANCHES.trace).read_text())
        self.convert("bolt", WEIGHED["pie"].trace)
        edges = re.findall(r"^\d (\S+) \w+ 1 (\S+) (\w+) 0 (\d+)$", self.aggregate(WEIGHTS["pie"]),
                           re.M)
        calls = {(source, target): int(count) for source, target, offset, count in edges
                 if offset == "0"}
        for call, count in {("main", "choose"): 1000, ("choose", "rare"): 100,
                            ("choose", "common"): 900, ("[unknown]", "finish"): 7}.items():
            self.assertEqual(calls[call], count)

    def test_rewrite_real_program(self) -> None:
        self.convert("bolt", SQUEEZED.trace)
        self.aggregate(SQUEEZE)
        log = self.tool(PERF2BOLT.with_name("llvm-bolt"), SQUEEZE.path, "-o", "bolted",
                        "-data", "fdata", "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort",
                        "-split-functions", "-dyno-stats")
        self.assertNotRegex(log + self.warnings, "invalid|stale")
        before, after = map(int, re.findall(r"(\d+) : taken branches", log))
        self.assertLess(after, 0.8 * before)
        for text in (TEXT.read_bytes(), COUNTED.path.read_bytes()):
            packed = subprocess.check_output(self.folder / "bolted", input=text)
            self.assertEqual(zlib.decompress(packed), text)

    def test_runs_of_threads_and_children(self) -> None:
        """Each instruction that ran is in one run."""
        addresses = [insn.address for insn in self.disassemble(TAGGED)]
        runs = self.runs(TAGS.trace)
        rows = json.loads(self.itrace("report", "--json", TAGS.trace).stdout)
        self.assertEqual(sum(count * (bisect(addresses, last) - bisect(addresses, first) + 1)
                             for first, last, count in runs),
                         sum(row["instructions"] for row in rows
                             if not row["sym"].endswith(("@plt", "register_tm_clones"))))

    def test_other_object(self) -> None:
        own = self.convert("bolt", SQUEEZED.trace).read_text()
        self.assertEqual(self.convert("bolt", SQUEEZED.trace, "--object", "squeeze").read_text(),
                         own)
        runs = self.runs(WEIGHED["pie"].trace, "--object", "libc.so.6")
        symbols = self.tool("nm", "-D", "/usr/lib/x86_64-linux-gnu/libc.so.6")
        printf = int(re.findall(r"^(\w+) T printf@", symbols, re.M)[0], 16)
        self.assertEqual([count for first, _, count in runs if first == printf], [7])


class Profgen(ConsumerCase):
    def test_branch_weights(self) -> None:
        for kind, program in WEIGHTS.items():
            raw = self.convert("llvm-profgen", WEIGHED[kind].trace)
            self.tool(PROFGEN, f"--binary={program.path}", "--format=text",
                      f"--unsymbolized-profile={raw}", "--output=profile")
            heads = dict(re.findall(r"^(\w+):\d+:(\d+)$", (self.folder / "profile").read_text(),
                                    re.M))
            for name, calls in {"choose": 1000, "rare": 100, "common": 900, "finish": 7}.items():
                self.assertEqual(int(heads[name]), calls)

            code = self.tool(*CLANG.split(), "-fprofile-sample-use=profile", "-S", "-emit-llvm",
                             "-o", "-", SOURCES / "weights.c")
            node = re.findall(r"define [^\n]*@choose.*? br i1 [^\n]*!prof (!\d+)", code, re.S)[0]
            # LLVM adds 1 to each weight.
            self.assertIn(f'{node} = !{{!"branch_weights", i32 101, i32 901}}', code)
