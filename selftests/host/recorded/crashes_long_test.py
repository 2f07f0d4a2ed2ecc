# SPDX-License-Identifier: GPL-2.0
"""The crashes of other languages, and the server's story without optimisation."""

from typing import Any

from crash_story import Story, story
from recording import KEPT, Program, Recording
from subjects import line_of

STORY = story("O0", "8M")
PROGRAMS = (
    Program("mishaps-go", f"env GOCACHE={KEPT}/go CGO_ENABLED=0 sh -c 'go build \"$@\" \"$0\"' "
            "mishaps.go"),
    Program("mishaps-rust", "/usr/bin/rustc -O -g mishaps.rs"),
    Program("mishaps-cpp", "g++ -O2 -g -static mishaps.cpp"))
RUNS = Recording("mishaps-languages", """
    ulimit -c 0 -s 2048
    for language in go rust cpp; do
        ! itrace record -o $language -- mishaps-$language
        ! itrace record -o $language-other -- mishaps-$language other
    done""", PROGRAMS)


def place(frame: Any) -> str:
    return f"{frame['file']}:{frame['line']}"


class Languages(Story):
    def test_story(self) -> None:
        self.check_story(STORY)

    def test_go_reports_a_fault_or_recovers_from_it(self) -> None:
        crash = self.crash(RUNS.folder / "go")
        self.assertEqual(place(crash["cause"]), line_of("mishaps.go", "null"))
        self.assertEqual(place(crash["stack"][0]), line_of("mishaps.go", "bump dies"))
        self.refused("exited with status 2", "crash", RUNS.folder / "go-other")

    def test_rust_handles_a_fault_first(self) -> None:
        self.assertEqual(place(self.crash(RUNS.folder / "rust")["cause"]),
                         line_of("mishaps.rs", "null"))
        crash = self.crash(RUNS.folder / "rust-other")
        self.assertEqual((crash["signal"], crash["kind"], place(crash["cause"])),
                         (11, "stack-overflow", line_of("mishaps.rs", "recursion")))

    def test_cpp(self) -> None:
        error = self.crash(RUNS.folder / "cpp")["heap_error"]
        self.assertEqual(error["kind"], "use-after-free")
        self.assertIn(line_of("mishaps.cpp", "deleted"), map(place, error["freed"]))
        crash = self.crash(RUNS.folder / "cpp-other")
        self.assertIn("no such shape", crash["message"])
        self.assertIn(line_of("mishaps.cpp", "throw dies"), map(place, crash["stack"]))
