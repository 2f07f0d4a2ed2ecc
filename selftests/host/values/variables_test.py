# SPDX-License-Identifier: GPL-2.0
"""Variables by their paths, and where gdb is no judge."""

import re

from builds import Subject, every_build, traced
from case import Case, output_of


def instructions_of(subject: Subject, function: str) -> list[int]:
    listing = output_of("objdump", f"--disassemble={function}", "--no-show-raw-insn",
                        subject.program).decode()
    return [int(address, 16) for address in re.findall(r"(?m)^ +(\w+):\t", listing)]


class Variables(Case):
    def test_paths(self) -> None:
        wanted = {
            "request->path": r'"/a\n\"\x1b"',
            "request -> next.path[ 1 ]": "'b'",
            "*request->next": '{id=8, path="/b", head={ids={0, 0, 0}}, number=0, real=0, next=0x0}',
            "request->number": "9",
            "request->next->next->id": "<unknown>",
            "grid[1][0x1]": "5",
            "served": "1",
            "stats.hits": "{81, 161, 241, 0}",
            "per_thread": "78",
            "&slot[0]": "first.head.ids[2]",
            "&grid[1]": "grid[1]",
            "absent": "no variable named absent is in scope there",
            "request->size": "request has no member named size",
            "grid[2]": "[2] is outside its array",
            "grid[": "an index is a number in brackets, not '['",
            "*served": "served is not a pointer",
            "served + 1": "a variable goes on with .NAME, ->NAME or [NUMBER], not '+ 1'",
            "1st": "'1st' does not begin with a variable's name",
        }
        for command in every_build("kinds.c")[:3] + ["gcc -g -gsplit-dwarf -O2 kinds.c"]:
            with self.subTest(command):
                subject = traced(command)
                (view,) = subject.inspect([subject.address_of("look")], *wanted)
                self.assertEqual(view["paths"], wanted)

    def test_paths_in_cplusplus(self) -> None:
        wanted = {"shop::opened": "1999", "opened": "1999", "this->cents": "250", "sum": "1000",
                  "item.unit": "crate",
                  "std::opened": "no variable named std::opened is in scope there"}
        for command in every_build("classes.cpp"):
            with self.subTest(command):
                subject = traced(command)
                (view,) = subject.inspect([subject.address_of("_ZNK4shop4Item4costEi")], *wanted)
                self.assertEqual(view["paths"], wanted)

    def test_parameters_from_the_first_instruction_to_the_last(self) -> None:
        for command in every_build("kinds.c")[::2]:
            subject = traced(command)
            for function, wanted in (
                    ("integers", f"a=-1, b=65535, c=-3, d={2 ** 64 - 1}, e=-5, f=true, g='x', "
                                 "h=BLUE"),
                    ("forward", "value=21")):
                views = subject.inspect(instructions_of(subject, function))
                self.assertGreater(len(views), 8)
                self.assertEqual({view["frames"][0]["arguments"] for view in views}, {wanted})

    def test_a_fault_in_a_recursion(self) -> None:
        for command in every_build("busy.c"):
            with self.subTest(command):
                (view,) = traced(command, "2").inspect([])
                self.assertEqual([frame["arguments"].replace("@entry", "")
                                  for frame in view["frames"] if frame["function"] == "descend"],
                                 [f"level={3 - n}, path={2 ** n - 1}" for n in (3, 2, 1, 0)])
