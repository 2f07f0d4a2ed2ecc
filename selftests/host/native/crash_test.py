# SPDX-License-Identifier: GPL-2.0
"""crash tells each kind of crash, and names the line that caused it."""

import json
import shutil
import signal
from pathlib import Path
from typing import Any

from asking import Asking, build, line_of
from native_test import HERE

MISHAPS = HERE.parent / "recorded/programs/mishaps.c"
SEGV, ABRT = signal.SIGSEGV, signal.SIGABRT
SCREEN = 32
# The argument: the signal, the kind, and the comments on the lines that cause it and that die
KINDS = {
    "null": (SEGV, "null-pointer", "null", "bump dies"),
    "unset": (SEGV, "null-pointer", "unset", "unset dies"),
    "wild": (SEGV, "wild-pointer", "wild", "bump dies"),
    "copied": (SEGV, "null-pointer", "null", "bump dies"),
    "input": (SEGV, "wild-pointer", "input", "bump dies"),
    "stray": (SEGV, "wild-pointer", "stray", "bump dies"),
    "index": (SEGV, "wild-pointer", "index", "bump dies"),
    "dangling": (SEGV, "unmapped", "dangling", "bump dies"),
    "read-only": (SEGV, "protected", "read-only", "bump dies"),
    "overrun": (SEGV, "overrun", "overrun dies", "overrun dies"),
    "call-null": (SEGV, "null-pointer", "call-null", "finish dies"),
    "call-wild": (SEGV, "wild-pointer", "call-wild", "finish dies"),
    "smash": (SEGV, "smashed-return", "smash", "smash dies"),
    "canary": (ABRT, "smashed-canary", "smash", "canary dies"),
    "recursion": (SEGV, "stack-overflow", "recursion", None),
    "big-frame": (SEGV, "stack-overflow", "index", "big-frame dies"),
    "divide": (signal.SIGFPE, "division-by-zero", "divide", "divide dies"),
    "assert": (ABRT, "assertion", "divide", "assert dies"),
    "abort": (ABRT, "abort", None, "abort dies"),
    "trap": (signal.SIGILL, "trap", None, "trap dies"),
    "bus": (signal.SIGBUS, "past-end-of-file", "bus", "bump dies"),
    "heap": (ABRT, "heap", "heap", "heap dies"),
    "free-twice": (ABRT, "heap", "free-twice dies", "free-twice dies"),
    "heap-fault": (SEGV, "wild-pointer", "heap-fault", "heap-fault dies"),
}


class Crashes(Asking):
    def setUp(self) -> None:
        super().setUp()
        self.programs = [build(f"mishaps-{level}", "gcc", f"-{level}", "-g", "-w", "-static",
                               "-fstack-protector-strong", MISHAPS) for level in ("O0", "O2")]

    def crash(self, program: Path, how: str) -> Any:
        self.record("--", program, how)
        return json.loads(self.ask("crash", "--json"))

    def check_kind(self, program: Path, how: str) -> None:
        number, kind, cause, death = KINDS[how]
        crash = self.crash(program, how)
        self.assertEqual((crash["signal"], crash["kind"]), (number, kind))
        self.assertEqual(crash["cause"] and crash["cause"]["line"],
                         cause and line_of(MISHAPS, cause))
        own = [frame for frame in crash["stack"] if frame["file"] == str(MISHAPS)]
        self.assertEqual(own[-1]["function"], "main")
        if death:
            self.assertEqual(own[0]["line"], line_of(MISHAPS, death))

    def test_each_kind(self) -> None:
        for program in self.programs:
            for how in KINDS:
                with self.subTest(how, program=program.name):
                    self.check_kind(program, how)
                    if program == self.programs[-1]:
                        self.assertLessEqual(len(self.ask("crash").splitlines()), SCREEN)

    def test_json_agrees_with_dump(self) -> None:
        crash = self.crash(self.programs[1], "copied")
        *_, fault = self.lines("dump", "--json", "--last", "--stack")
        self.assertEqual([crash[key] for key in ("pos", "address", "stack")],
                         [fault[key] for key in ("pos", "addr", "stack")])
        self.assertEqual(crash["origin_end"], "made")
        self.assertIn(line_of(MISHAPS, "copies"), [step["line"] for step in crash["origin"]])
        for step in crash["origin"]:
            [insn] = self.lines("dump", "--json", "--stack", "--at", str(step["pos"]))
            self.assertEqual(insn["stack"], step["stack"])
            self.assertEqual(step["function"], step["stack"][0]["function"])

    def test_text_has_the_cause_first_and_the_arguments(self) -> None:
        self.record("--", self.programs[0], "input")
        self.assertRegex(
            self.ask("crash"), r'(?s)^SIGSEGV [^\n]* wild pointer, 0x\w+ \("ghijklmn"\)\.\n\n'
            r"Likely cause: input at .*\| total = read\(.*job\.counter from the system call read"
            r".*#0  bump \(counter=0x6e6d6c6b6a696867, step=7\)")
        self.record("--", self.programs[0], "assert")
        self.assertIn("Assertion `job.share > 0' failed", self.ask("crash"))

    def test_clang_with_shared_libraries(self) -> None:
        program = build("clang", "clang", "-O2", "-g", "-w", MISHAPS)
        for how in "unset", "call-wild", "heap":
            with self.subTest(how):
                self.check_kind(program, how)

    def test_stripped_program_has_the_same_history(self) -> None:
        def outline(program: Path) -> Any:
            crash = self.crash(shutil.copy(program, self.folder / "same-name"), "wild")
            return crash["kind"], [(step["kind"], step["value"]) for step in crash["origin"]
                                   if step["kind"] != "call"]

        stripped = build("stripped", "strip", self.programs[1])
        self.assertEqual(outline(stripped), outline(self.programs[1]))

    def test_nothing_crashed(self) -> None:
        self.record("--", self.programs[1], "nothing")
        self.assertIn("nothing crashed", self.ask("crash", status=1))
        self.assertIn("no process 1", self.ask("crash", "--pid", "1", status=2))

    def test_branch_trace_gives_the_stack_and_says_what_it_lacks(self) -> None:
        self.record("--mode", "branch", "--", self.programs[1], "null")
        self.assertRegex(self.ask("crash"),
                         r"(?s)null pointer.*#1  work .*record again in step mode")

    def test_trouble(self) -> None:
        self.assertIn("No such file", self.ask("crash", "missing", status=2))
        old = HERE.parent / "reader/fixtures/v2-recorded.itrace"
        self.assertIn("record it again", self.ask("crash", old, status=2))
        self.record("--", self.programs[1], "nothing")
        self.assertIn("core", self.ask("crash", "--core", self.programs[1], status=2))
        whole = (self.folder / "itrace.data").read_bytes()
        (self.folder / "cut").write_bytes(whole[:-200])
        self.assertIn("cut short", self.ask("crash", "cut", status=2))
