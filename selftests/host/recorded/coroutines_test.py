# SPDX-License-Identifier: GPL-2.0
"""Each fiber and goroutine has a stack of its own."""

import re
from collections import Counter

from case import output_of
from frames import FramesCase
from recording import KEPT, Program, Recording, record

FIBERS = Program("fibers", "gcc -O2 -g -static fibers.c")
WAYS = ["context", "return", "jump", "long-jump", "moved", "copied"]
STEPS = {way: record(f"fibers-{way}", FIBERS, str(number)) for number, way in enumerate(WAYS)}
BRANCHES = record("fibers-branches", FIBERS, "0", "--mode branch")

GO = Program("goroutines", f"env GOCACHE={KEPT}/go CGO_ENABLED=0 sh -c 'go build \"$@\" \"$0\"' "
             "goroutines.go")
GO_BASE = 0x400000
# With one thread the goroutines' order is the trace's. A preemption would add a caller to a probe.
GO_STEPS = Recording("goroutines", "GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 "
                     "itrace record --start sym:main.main -- goroutines", (GO,))
GO_STRIPPED = Recording("goroutines-stripped", "strip -o stripped $(which goroutines)\n"
                        "GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 itrace record -- ./stripped", (GO,))


class Coroutines(FramesCase):
    def test_every_way_to_switch(self) -> None:
        for way, recording in STEPS.items():
            self.assertEqual(self.from_main(recording.trace, leaf="probe"), {
                "first;work": 4, "second;work": 4, "alone": 3, "main;give_turn": 12}, way)

    def test_branch_trace_does_not_guess_between_like_fibers(self) -> None:
        self.assertEqual(self.from_main(BRANCHES.trace, leaf="probe"), {
            "first;work": 1, "second;work": 1, "work": 6, "alone": 3, "main;give_turn": 12})

    def test_inclusive_costs_and_calls(self) -> None:
        trace = STEPS["context"].trace
        rows = {row["function"]: row for row in self.rows(trace, "--inclusive")}
        stacks = self.folded(trace)
        for name in "first", "second", "alone", "main":
            self.assertEqual(rows[name]["inclusive_instructions"],
                             sum(n for stack, n in stacks.items() if name in stack.split(";")))
            self.assertEqual(rows[name]["called"], 1)

    def test_goroutines(self) -> None:
        found: Counter[str] = Counter()
        for stack, count in self.folded(GO_STEPS.trace).items():
            names = stack.split(";")
            if names[-1] == "main.probe":
                found[";".join(name.removeprefix("main.") for name in names[:-1]
                               if re.fullmatch(r"main\.\w+", name))] += count
            if "runtime.schedule" in names:
                self.assertNotIn("main.", stack)
        self.assertEqual(found, {
            "main": 4, "first;work": 3, "second;work": 3, "survive": 1,
            "survive;guard;crash;rescue": 1,
            **{"grow" + ";descend" * depth: 1 for depth in range(1, 21)}})

    def test_goroutines_without_symbols(self) -> None:
        symbols = re.findall(r"(\w+) T (\S+)", output_of("nm", GO.path).decode())
        names = {f"stripped+{int(address, 16) - GO_BASE:#x}": name.removeprefix("main.")
                 for address, name in symbols if re.fullmatch(r"main\.\w+", name)}
        found: Counter[str] = Counter()
        for stack, count in self.folded(GO_STRIPPED.trace).items():
            if names.get(stack.split(";")[-1]) == "probe":
                found[";".join(names[name] for name in stack.split(";") if name in names)] += count
        self.assertEqual([found[stack + ";probe"] for stack in
                          ("main", "first;work", "second;work", "grow" + ";descend" * 20)],
                         [4, 3, 3, 1])
