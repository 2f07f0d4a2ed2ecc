# SPDX-License-Identifier: GPL-2.0
"""Reports by registers, variables and allocation sites give the counts that are known."""

import atexit
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from case import Case
from native_test import ENVIRONMENT, HERE, NATIVE

BUILDS = ("gcc -O0", "gcc -O2", "clang -O0", "clang -O2")
SPENT = {request: 200 * request + 1 for request in (1, 2, 3)}
# clang's debugging information may have no place for these where the work is done. Or it may
# keep "fetched" in scope throughout the unrolled loop, with its last value during idle(5).
ALSO_TRUE: dict[tuple[str, str], list[dict[int, int]]] = {
    ("clang -O2", "folded"): [{}],
    ("clang -O2", "fetched"): [{}, {**SPENT, 1: SPENT[1] + 11, 2: SPENT[2] + 11}]}
KEPT = tempfile.TemporaryDirectory()
atexit.register(KEPT.cleanup)


class Keys(Case):
    traces: dict[tuple[str, str], Path] = {}

    def trace(self, build: str, source: str = "requests.c") -> Path:
        if (build, source) not in self.traces:
            program = Path(KEPT.name, f"program{len(self.traces)}")
            trace = program.with_suffix(".itrace")
            subprocess.run([*build.split(), "-g", "-static", "-o", program,
                            HERE / "programs" / source], check=True)
            subprocess.run([NATIVE, "-o", trace, "--", program], env=ENVIRONMENT, check=True)
            self.traces[build, source] = trace
        return self.traces[build, source]

    def rows(self, keys: str, *arguments: str | Path) -> list[dict[str, Any]]:
        return list(json.loads(self.itrace("report", "--json", "--by", keys, *arguments).stdout))

    def counts(self, key: str, *arguments: str | Path) -> dict[Any, int]:
        return {row[key]: row["instructions"] for row in self.rows(key, *arguments)
                if row[key] is not None}

    def test_locals_of_each_kind(self) -> None:
        names = "parameter", "tail", "seventh", "serial", "fetched", "received", "folded"
        for build in BUILDS:
            rows = self.rows(",".join(f"local:{name}" for name in names), "--sym", "spend,idle",
                             self.trace(build))
            for name in names:
                known = {row[f"local:{name}"]: row["instructions"] for row in rows}
                del known[None]
                with self.subTest(build=build, name=name):
                    # Nothing of idle() is among them: it runs before they are set.
                    self.assertIn(known, [SPENT, *ALSO_TRUE.get((build, name), [])])

    def test_a_parameter_has_all_of_its_call(self) -> None:
        for build in BUILDS:
            trace = self.trace(build)
            [whole] = self.rows("pid", "--function", "with_parameter", trace)
            counts = self.counts("local:parameter", trace)
            self.assertEqual(sum(counts.values()), whole["instructions"], build)
            self.assertEqual(len({counts[request] - SPENT[request] for request in SPENT}), 1)

    def test_innermost_frame(self) -> None:
        for build in BUILDS:
            spent = "--sym", "spend", self.trace(build)
            self.assertEqual(self.counts("local:level", *spent),
                             {level: count + 1 for level, count in SPENT.items()})
            self.assertEqual(self.counts("local:shadowed", *spent),
                             {-request: count for request, count in SPENT.items()})
            self.assertEqual(self.counts("local:outer::shadowed", *spent), SPENT)

    def test_members_enums_and_strings(self) -> None:
        spent = "--sym", "spend", self.trace("gcc -O2")
        self.assertEqual(self.counts("local:request->verb", *spent), SPENT)
        self.assertEqual(self.counts("local:request->url", *spent),
                         dict(zip(("/one", "/two", "/\033[2J"), SPENT.values())))
        done = self.itrace("report", "--by", "local:request->verb,local:request->url", *spent)
        self.assertRegex(done.stdout, rb" 601 .* DELETE +/\\x1b\[2J\n")

    def test_globals(self) -> None:
        for build in BUILDS[:2]:
            for name, between in ("current", -7), ("server.turn", 0):
                counts = self.counts(f"var:{name}", "--sym", "spend", self.trace(build))
                self.assertGreater(counts.pop(between), 0)
                self.assertEqual(counts, SPENT)

    def test_registers_are_those_of_dump(self) -> None:
        trace = self.trace("gcc -O2")
        events = map(json.loads, self.itrace("dump", "--json", "--regs", trace).stdout.splitlines())
        states = [event["regs"] for event in events if event["type"] == "insn"]
        for name in "rax", "rcx", "rsp", "rdi", "r11", "r12", "rip", "fs_base":
            wanted = Counter(int(regs[name], 16) for regs in states if name in regs)
            self.assertEqual(self.counts(f"reg:{name}", trace), wanted, name)
        part = Counter(int(regs["rax"], 16) >> 8 & 0xff for regs in states[1001:3003])
        self.assertEqual(self.counts("reg:%AH", "--skip", "1001", "--count", "2002", trace), part)
        counts = self.counts("reg:r12d", "--sym", "spend", trace)
        self.assertEqual({request: counts[0x5000 + request] for request in SPENT}, SPENT)

    def test_inclusive_and_cache(self) -> None:
        trace = self.trace("gcc -O2")
        counts = self.counts("local:parameter", trace)
        rows = self.rows("local:parameter,sym", "--inclusive", "--cache", trace)
        for name in "main", "with_parameter":
            self.assertEqual({row["local:parameter"]: row["inclusive_instructions"] for row in rows
                              if row["sym"] == name and row["local:parameter"]}, counts)
        [whole] = self.rows("pid", "--cache", trace)
        for keys in "reg:rax", "alloc,data,local:n":
            rows = self.rows(keys, "--cache", trace)
            for cost in "instructions", "loads", "stores", "d1_misses", "i1_misses", "predictions":
                self.assertEqual(sum(row[cost] for row in rows), whole[cost])

    def test_mistakes(self) -> None:
        for key, message, status in (("local:absent", "no function that ran has", 1),
                                     ("local:request->absent", "request->absent: ", 1),
                                     ("var:parameter", "use local:parameter", 1),
                                     ("reg:rzx", "not a register", 2),
                                     ("local:", "unknown key", 2)):
            self.refused(message, "report", "--by", key, self.trace("gcc -O2"), status=status)

    def test_allocation_sites(self) -> None:
        source = HERE / "programs/allocations.cpp"
        wanted = {f"{source}:{number}": (int(found[1]), int(found[2]))
                  for number, line in enumerate(source.read_text().splitlines(), 1)
                  if (found := re.search(r"(\d+) loads, (\d+) stores", line))}
        for build in "g++ -O0", "g++ -O2":
            trace = self.trace(build, source.name)
            for options in "", "--time", "--D1 32K,8,64", "--sym touch":
                rows = {row["alloc"]: row for row in self.rows("alloc", *options.split(), trace)}
                self.assertEqual({site: (rows[site]["loads"], rows[site]["stores"])
                                  for site in wanted}, wanted)
            # With a selection, a second reader follows the heap.
            self.assertEqual(self.rows("alloc", "--count", "1e9", trace), self.rows("alloc", trace))
            rows = {row["alloc"]: row for row in self.rows("alloc", "--D1", "32K,8,64", trace)}
            self.assertEqual(rows[max(wanted)]["d1_misses"], 2 * 4096)
