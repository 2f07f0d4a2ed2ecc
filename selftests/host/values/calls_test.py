# SPDX-License-Identifier: GPL-2.0
"""itrace calls shows what the programs' sources pass and return."""

import json
import os
import re
from pathlib import Path
from typing import Any

from builds import built, every_build, traced
from case import HERE, Case

KINDS = [
    "integers(a=-1, b=65535, c=-3, d=18446744073709551615, e=-5, f=true, g='x', h=BLUE) = 65531",
    "reals(a=1.5, b=0.1, c=3, d=2.25) = 0.1",
    "swap(in={x=1, y=-2}) = {x=-2, y=1}",
    "count_one(in={weight=2.5, count=40}, by=2) = {weight=2.5, count=42}",
    "rotate(in={a=1, b=2, c=0.3}) = {a=2, b=0.3, c=1}",
    "spread(first=1, in={first=10, second=20, third=30}, odd={tag='a', value=3}, last=4)"
    " = {first=31, second=100, third=4}",
    f"fields(in={{low=5, middle=-9, high={2 ** 39}}}) = {{low=5, middle=-10, high={2 ** 39}}}",
    f"wide(a=1, b={-2 ** 100}) = {-2 ** 100 - 1}",
    "same(z=1.5 + 2i) = 1.5 + 2i",
    'skip(text="hello, world", count=7) = "world"',
    "forward(value=21) = 43",
    "fibonacci(n=4) = 3",
    "serve(request=*, unused_later=100) = 583",
]
CLASSES = [
    "shop::Ticket::Ticket(this=*, first=41)",
    "next(last={number=41}, step=1) = {number=42}",
    "item={cents=250, unit=crate}, by=50) = {cents=200, unit=crate}",
    "total(item={cents=250, unit=crate}, sum=1000) = 1750",
    'length(text="some words") = 10',
    "refuse(code=3) = ?",
]
PLAIN = "gcc -g -static -O0 kinds.c"
BUSY = "gcc -g -static -O0 busy.c"


class Calls(Case):
    def lines(self, trace: Path, *options: str) -> list[str]:
        """Without their columns, and with * for addresses"""
        lines = self.itrace("calls", *options, trace).stdout.decode().splitlines()
        return [re.sub("0x7[0-9a-f]{11}", "*", line[33:]) for line in lines[1:]]

    def calls(self, trace: Path, *options: str, **more: Any) -> list[Any]:
        lines = self.itrace("calls", "--json", *options, trace, **more).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def test_c(self) -> None:
        others = ["gcc -gdwarf-4 -O2 -flto", "gcc -g -gsplit-dwarf -O2", "clang -gdwarf-4 -O0",
                  "gcc -g -O0 -fstack-protector-all -fdebug-types-section"]
        for command in every_build("kinds.c") + [f"{each} kinds.c" for each in others]:
            with self.subTest(command):
                lines = self.lines(traced(command).trace, "--function", "main", "--depth", "2")
                wanted = ["main(argc=1, argv=*) = 0"] + [f"  {line}" for line in KINDS]
                if re.match("clang.*-O2", command):
                    # It does not say where rotate()'s floats and wide()'s integer are.
                    del wanted[8], lines[8], wanted[5], lines[5]
                self.assertEqual(lines[:-1], wanted)

    def test_cplusplus(self) -> None:
        for command in every_build("classes.cpp"):
            with self.subTest(command):
                lines = self.lines(traced(command).trace, "--function", "main", "--depth", "2")
                for wanted in CLASSES:
                    self.assertIn(wanted, "\n".join(lines))

    def test_rust(self) -> None:
        lines = self.lines(traced("/usr/bin/rustc -g shapes.rs").trace, "--sym", "shapes::area",
                           "--depth", "1")
        self.assertEqual(lines, [
            'shapes::area(name="door", size={width=3, height=4}, scale=Some{__0=10}) = 124',
            'shapes::area(name="lid", size={width=3, height=4}, scale=None) = 15'])

    def test_tail_calls_and_inlined_ones(self) -> None:
        trace = traced("gcc -g -static -O2 kinds.c").trace
        self.assertEqual(self.lines(trace, "--function", "forward"), [
            "forward(value=21) = 43", "  escapes(value=42) = 43 [tail call]",
            "    bump(counter=*)"])
        self.assertEqual(self.lines(trace, "--function", "weigh"), [
            line for amount in (10, 20, 30)
            for line in (f"weigh(amount={amount}, factor=7) [inlined]", "  bump(counter=*)")])
        self.assertEqual(self.lines(trace, "--function", "serve", "--no-inlined")[1:7],
                         ["  bump(counter=*)"] * 6)

    def test_counts_and_positions_are_those_of_the_instructions(self) -> None:
        trace = traced("gcc -g -static -O2 kinds.c").trace
        calls = self.calls(trace)
        symbols = [event["sym"] for event in self.jsonl(trace) if event["type"] == "insn"]
        rows = json.loads(self.itrace("report", "--json", "--inclusive", trace).stdout)
        inclusive = {row["function"]: row["inclusive_instructions"] for row in rows}
        for name in "main", "serve", "forward", "escapes", "bump", "skip", "weigh":
            own = [call for call in calls if call["function"] == name]
            self.assertEqual(sum(call["instructions"] for call in own), inclusive[name], name)
            self.assertEqual({symbols[call["pos"]] for call in own},
                             {"serve" if name == "weigh" else name})
        self.assertEqual([(call["depth"], call["args"]["n"], call["returned"])
                          for call in self.calls(trace, "--sym", "fibonacci", "--depth", "2")],
                         [(0, "4", "3"), (1, "3", "2"), (1, "2", "1")])

    def test_system_calls_and_a_crash(self) -> None:
        lines = [line.strip() for line in self.lines(traced(BUSY, "2").trace, "--function", "main")]
        for wanted in ('openat(dirfd=-100, path="/proc/self/comm", flags=0x0, mode=0) = 3'
                       " [system call]",
                       r'read(fd=3, buf="program\n", count=8) = 8 [system call]',
                       "descend(level=0, path=6) = 0", "descend(level=0, path=7) = ?"):
            self.assertIn(wanted, lines)
        lines = [line.strip() for line in self.lines(traced(PLAIN).trace)]
        self.assertIn("close(fd=-1) = -9 EBADF [system call]", lines)
        self.assertIn(r'write(fd=1, buf="done\n", count=5) = 5 [system call]', lines)

    def test_strings_stay_text(self) -> None:
        texts = [call["args"]["text"]
                 for call in self.calls(traced(BUSY, "2").trace, "--sym", "label")]
        self.assertRegex(texts.pop(1), r'^0x\w+ "\\x01\\x02"$')
        self.assertEqual(texts, [r'"\x1b[2J\"é\xff"', f'"{("0123456789" * 7)[:64]}"...', '""'])

    def test_without_dwarf(self) -> None:
        for level in "-g0", "-g1":
            (call,) = self.calls(traced(f"gcc {level} -static kinds.c").trace, "--sym", "skip",
                                 "--depth", "1")[:1]
            self.assertEqual(list(call["args"]), ["rdi", "rsi", "rdx", "rcx", "r8", "r9"])
            self.assertRegex(f"{call['args']['rdi']} {call['args']['rsi']} {call['returned']}",
                             r'^0x\w+ "hello, world" 7 0x\w+ "world"$')

    def test_without_values(self) -> None:
        def shape(calls: list[Any]) -> list[Any]:
            return [(call["function"], call["depth"], call["instructions"]) for call in calls]

        wanted = shape(self.calls(traced(PLAIN).trace, "--function", "serve"))
        for options, advice in ("--mode branch", "in step mode"), ("--no-values", "--no-values"):
            calls = self.calls(traced(PLAIN, options=options).trace, "--function", "serve")
            self.assertEqual(shape(calls), wanted)
            self.assertEqual((calls[0]["args"], calls[0]["returned"]), ({}, None))
            self.assertIn(advice, self.warnings)

    def test_other_architectures(self) -> None:
        for name in "arm64", "ppc64le":
            calls = self.calls(HERE.parent / f"ports/fixtures/{name}.itrace")
            self.assertIn("x86-64", self.warnings)
            self.assertGreater(max(call["depth"] for call in calls), 1)
            self.assertFalse([call for call in calls if call["args"] and call["kind"] != "syscall"])

    def test_a_stretch(self) -> None:
        trace = traced(PLAIN).trace
        whole = self.calls(trace)
        first, last = (next(index for index, call in enumerate(whole) if call["function"] == name)
                       for name in ("rotate", "look"))
        start = whole[first]["pos"] - 1
        part = self.calls(trace, "--skip", str(start), "--count", str(whole[last]["pos"] - start))
        self.assertEqual([call for call in part if "unfinished" not in call],
                         [call for call in whole[first:last] if call["function"] != "serve"])
        self.assertEqual([(call["function"], call["resumed"], call["args"])
                          for call in part[whole[first]["depth"] - 1:][:1]], [("main", True, {})])

    def test_more_calls_than_can_wait(self) -> None:
        count = 70_000
        trace, total = traced(BUSY, str(count)).trace, sum(n * n for n in range(count))
        calls = self.calls(trace, "--sym", "sum_squares,square")
        self.assertEqual([call["returned"] for call in calls],
                         [str(n) for n in (total, *(n * n for n in range(count)))])
        lines = self.lines(trace, "--function", "sum_squares")
        self.assertEqual((lines[0], len(lines), lines[-1]),
                         (f"sum_squares(count={count}) ...", count + 2,
                          f"... sum_squares = {total}"))
        self.refused("set TMPDIR", "calls", "--json", trace,
                     env=os.environ | {"TMPDIR": str(self.folder / "absent")})

    def test_bad_input(self) -> None:
        trace = traced(PLAIN).trace
        self.refused("--depth", "calls", "--depth", "0", trace, status=2)
        self.refused("no function named mian", "calls", "--function", "mian", trace)
        self.refused("no instruction of such a thread", "calls", "--tid", "1", trace)
        self.refused("not a", "calls", built(PLAIN))
