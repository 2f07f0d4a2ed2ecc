# SPDX-License-Identifier: GPL-2.0
"""A frame that has returned is gone, and the stack of a crash begins where it faulted."""

import re

from case import output_of
from frames import FramesCase
from recording import SOURCES, Program, Recording, record

ENDINGS = Program("endings", "gcc -O2 -g -static endings.c")
THUNKS = [Program("endings-clang", "clang -O2 -g -static -mretpoline -w endings.c"),
          *(Program(f"endings-{kind}", "gcc -O2 -g -static -fcf-protection=none endings.c "
                    f"-mindirect-branch={kind}") for kind in ("thunk", "thunk-inline"))]
WHOLE = record("endings", ENDINGS, "-")
THROUGH_THUNKS = [record(program.name, program, "-") for program in THUNKS]
KERNEL = record("endings-kernel", ENDINGS, "-", "--syscalls brk")
CRASHES = {how: [Recording(f"endings-{how}-{mode}",
                           f"itrace record --mode {mode} -- endings {how} || [ $? = 139 ]",
                           (ENDINGS,)) for mode in ("step", "branch")] for how in "fn"}


def place(comment: str) -> str:
    lines = (SOURCES / "endings.c").read_text().splitlines()
    return f"endings.c:{1 + [comment in line for line in lines].index(True)}"


class Endings(FramesCase):
    def last_stack(self, recording: Recording) -> list[str]:
        text = self.itrace("dump", "--last", "--stack", recording.trace).stdout.decode()
        return re.findall(r"#\d+ +(.*)", re.sub(r" at /.*/", " ", text.split("-- fault at")[1]))

    def test_crash_in_a_first_instruction(self) -> None:
        for recording in CRASHES["f"]:
            self.assertEqual(self.last_stack(recording)[:3], [
                f"peek {place('in peek')}, inlined", f"victim {place('in victim')}",
                f"crash {place('calls victim')}"])
            fault, = [event for event in self.jsonl("-O", "stack", recording.trace)
                      if event["type"] == "fault"]
            self.assertEqual(fault["stack"][0], {
                "function": "peek", "file": str(SOURCES / "endings.c"),
                "line": int(place("in peek").split(":")[1]), "inlined": True})

    def test_call_of_a_null_pointer(self) -> None:
        for recording in CRASHES["n"]:
            self.assertEqual(self.last_stack(recording)[:2],
                             ["0x0", f"crash {place('calls nothing')}"])

    def test_retpolines_give_way(self) -> None:
        for recording in THROUGH_THUNKS:
            self.assertEqual(self.from_main(recording.trace, leaf="probe"),
                             {"main;before;after": 1, "main;target": 1}, recording.name)

    def test_return_into_another_symbol(self) -> None:
        costs = {row["sym"]: row["inclusive_instructions"]
                 for row in self.rows(WHOLE.trace, "--inclusive")}
        self.assertEqual([costs[name] for name in ("before", "early", "after")], [6, 2, 3])
        self.itrace("convert", "-f", "perf", "-O", "call-graph", "-o", "perf.data", WHOLE.trace)
        chains = output_of("perf", "script", "-f", "--no-inline", "-i", self.folder / "perf.data",
                           "-F", "ip,sym").decode().split("\n\n")
        self.assertEqual([chain.split()[1:6:2] for chain in chains if "early" in chain.split()],
                         [["early", "before", "main"]] * 2)

    def test_inclusive_costs_are_those_of_the_stacks(self) -> None:
        """Following a system call begins in a function that soon returns."""
        stacks = self.folded(KERNEL.trace)
        self.assertTrue(any("sys_brk" in stack for stack in stacks))
        for row in self.rows(KERNEL.trace, "--inclusive", "--by", "function"):
            # Code without a symbol may run as a part of several functions.
            if "0x" in row["function"]:
                continue
            names = {row["function"], row["function"] + "_[i]"}
            self.assertEqual(row["inclusive_instructions"],
                             sum(n for stack, n in stacks.items() if names & {*stack.split(";")}),
                             row["function"])
