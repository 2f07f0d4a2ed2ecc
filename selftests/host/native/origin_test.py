# SPDX-License-Identifier: GPL-2.0
"""dump --origin finds where a value came from, by whatever way it went."""

import subprocess
from pathlib import Path
from typing import Any

import carriers
from asking import Asking, build, line_of
from native_test import ENVIRONMENT, HERE

TRAVELS = HERE.parent / "recorded/programs/travels.c"
Steps = list[dict[str, Any]]


class Carriers(Asking):
    def build(self, name: str, forms: dict[str, str]) -> Path:
        (self.folder / "carriers.s").write_text(carriers.source(forms))
        return build(name, "gcc", "-nostdlib", "-static", self.folder / "carriers.s")

    def check(self, forms: dict[str, str], program: Path, results: bytes, trace: Path) -> None:
        symbols = {name: int(address, 16) for address, _, name in map(
            str.split, subprocess.check_output(["nm", program], text=True).splitlines())}
        for index, (place, form) in enumerate(carriers.cases(forms)):
            for at in (index * carriers.RESULT_SIZE + each for each in carriers.PLACES[place]):
                with self.subTest(form, byte=at % carriers.RESULT_SIZE):
                    oldest = self.lines("dump", "--json", str(trace), "--origin",
                                        f"{symbols['results'] + at:#x}+1")[-1]
                    if results[at] in (0, 1, 255):
                        self.assertIn(oldest["kind"], ("constant", "computed"))
                    else:
                        self.assertEqual(oldest.get("from"), hex(symbols["table"] + results[at]))

    def test_each_byte_is_traced_to_the_one_that_the_processor_took(self) -> None:
        program = self.build("carriers", carriers.FORMS)
        self.check(carriers.FORMS, program, self.record("--", program), self.folder / "itrace.data")

    def test_avx512(self) -> None:
        """The trace and the program's output are from a guest of 'make vm CPU=intel'."""
        self.check(carriers.AVX512_FORMS, self.build("carriers-512", carriers.AVX512_FORMS),
                   bytes.fromhex(carriers.AVX512_RESULTS), HERE / "fixtures/avx512.itrace")


class Travels(Asking):
    def setUp(self) -> None:
        super().setUp()
        self.program = build("travels", "gcc", "-O2", "-g", "-static", TRAVELS)

    def travel(self, way: str, number: int, what: str = "value", **options: Any) -> Steps:
        self.record("--", self.program, way, str(number), **options)
        self.arrival = str(self.lines("dump", "--json", "--last", "--sym", "arrive")[0]["pos"])
        return self.origin(what)

    def origin(self, what: str) -> Steps:
        steps = self.lines("dump", "--json", "--at", self.arrival, "--origin", what)
        positions = [step["pos"] for step in steps]
        self.assertEqual(positions, sorted(positions, reverse=True))
        return steps

    def ends(self, steps: Steps, kind: str, comment: str) -> None:
        line = next(frame["line"] for frame in steps[-1]["stack"] if frame["file"] == str(TRAVELS))
        self.assertEqual((steps[-1]["kind"], line), (kind, line_of(TRAVELS, comment)))

    def test_through_each_kind_of_memcpy_and_memset(self) -> None:
        copiers = set()
        for lacking in "", ",-AVX_Fast_Unaligned_Load,-AVX2", ",-AVX_Fast_Unaligned_Load,-ERMS":
            tunables = ENVIRONMENT["GLIBC_TUNABLES"] + lacking
            tunables += ":glibc.cpu.x86_rep_movsb_threshold=8192"
            for size in 24, 200, 3000, 40000:
                with self.subTest(lacking, size=size):
                    steps = self.travel("copy", size, GLIBC_TUNABLES=tunables)
                    self.ends(steps, "constant", "made")
                    self.assertIn(("call", line_of(TRAVELS, "copies")),
                                  [(step["kind"], step["line"]) for step in steps])
                    copiers |= {step["function"] for step in steps if "mem" in step["function"]}
            for size in 200, 40000:
                with self.subTest("memset" + lacking, size=size):
                    steps = self.travel("fill", size, GLIBC_TUNABLES=tunables)
                    self.ends(steps, "constant", "made")
        self.assertGreater(len(copiers), 1)

    def test_saves_are_folded(self) -> None:
        steps = self.travel("wait", 50000)
        self.ends(steps, "constant", "made")
        self.assertLess(len(steps), 20)
        self.assertEqual(sum(1 + step.get("omitted", 0) for step in steps
                             if step["function"] == "busy"), 2 * 50000)
        self.assertNotIn("busy", self.ask("dump", "--at", self.arrival, "--origin", "value"))

    def test_pointer_arithmetic_is_followed_and_other_arithmetic_is_not(self) -> None:
        self.ends(self.travel("walk", 30000), "allocated", "allocates")
        self.assertLess(self.ask("dump", "--at", self.arrival, "--origin", "%rdi").count("\n"), 9)
        self.ends(self.travel("count", 5), "computed", "adds")

    def test_from_the_kernel(self) -> None:
        oldest = self.travel("input", 8, data=b"12345678")[-1]
        self.assertEqual((oldest["kind"], oldest["syscall"], oldest["value"]),
                         ("syscall", "read", "0x" + b"87654321".hex()))
        self.ends(self.travel("remap", 5), "constant", "made")
        self.ends(self.travel("remap", 600), "mapping", "maps")

    def test_ways_to_name_a_value(self) -> None:
        steps = self.travel("pack", 3)
        for what in "%rdi", " %RDI ", "$rdi", "rdi":
            self.assertEqual(self.origin(what), steps, what)
        self.ends(self.origin("parcel.contents[1]"), "constant", "made")
        self.ends(self.origin("sent->contents[1]"), "constant", "made")
        weight = self.origin("parcel.weight")
        self.ends(weight, "constant", "weighs")
        self.assertEqual(self.origin(weight[0]["to"]), weight)
        self.assertIn("started with that value in parcel.contents[0]",
                      self.ask("dump", "--at", self.arrival, "--origin", "parcel.contents[0]"))
        for what, status, message in (("%rzx", 1, "rzx"), ("nothing", 1, "nothing"),
                                      ("parcel.wings", 1, "wings"), ("0x12+", 2, "an address is"),
                                      ("", 2, "--origin"), ("%rip", 1, "no history"),
                                      ("0x10", 1, "nothing mapped")):
            self.assertIn(message, self.ask("dump", "--origin", what, status=status))

    def test_branch_trace_is_refused(self) -> None:
        self.record("--mode", "branch", "--", self.program, "count", "1")
        self.assertIn("step mode", self.ask("dump", "--origin", "%rax", status=1))
