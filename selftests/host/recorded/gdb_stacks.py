# SPDX-License-Identifier: GPL-2.0
"""Stops a program in gdb at points of its trace, and compares the stacks there.

A point is the Nth run of one of the program's own instructions. The libraries' differ between the
guest's processor and this one.
"""

import json
import random
import re
from collections import Counter
from typing import Any

from case import Case, output_of
from recording import Program, Recording, record

CATALOGUE = Program("catalogue", "g++ -O2 -g -no-pie -fno-pie catalogue.cpp")
CPP = (CATALOGUE, record("catalogue", CATALOGUE), "main")

SCRIPT = """
import json
wanted, stacks = json.load(open(FOLDER + "/points")), {}

def stack():
    frames, frame = [], gdb.newest_frame()
    while not frames or frames[-1]["function"].split("::")[-1] != ROOT:
        if frame.type() != gdb.TAILCALL_FRAME:
            place = frame.find_sal()
            frames.append({"function": frame.name(), "line": place.line or None,
                           "inlined": frame.type() == gdb.INLINE_FRAME})
        frame = frame.older()
    return frames

class Point(gdb.Breakpoint):
    runs = 0

    def stop(self):
        self.runs += 1
        if self.runs in wanted[self.location[1:]]:
            stacks[f"{self.location[1:]} {self.runs}"] = stack()
        return False

gdb.execute(f"tbreak *{START}")
gdb.execute("run")
points = [Point("*" + address) for address in wanted]
gdb.execute("continue")
json.dump(stacks, open(FOLDER + "/stacks", "w"))
"""


def plain(name: str) -> str:
    """The two spell scopes, parameters and template arguments in their own ways."""
    if re.search(r"\boperator\b", name):
        return "operator"
    if re.search(r"\{\{?closure[^:]*$", re.sub(r"<.*>$", "", name)):
        return "closure"
    name = name.replace("->", "")
    while (less := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]| const\b", "", name)) != name:
        name = less
    return name.rstrip(": &").split("::")[-1].split()[-1].split(".")[0]


def outline(stack: list[Any]) -> list[tuple[str, bool, Any]]:
    """Only the lines of inlined calls: for an address, gdb may give that of an earlier one."""
    return [(plain(frame["function"]), frame["inlined"], callee["inlined"] and frame["line"])
            for callee, frame in zip([{"inlined": False}, *stack], stack)]


class GdbCase(Case):
    def own_stacks(self, program: Program, recording: Recording, root: str) -> dict[str, Any]:
        """By point. gdb lacks most functions that have made a tail call, so all are left out."""
        stacks: dict[str, Any] = {}
        runs: Counter[str] = Counter()
        jumped: dict[int, bool] = {}
        for event in self.jsonl("-O", "stack", "--object", program.name, recording.trace):
            names = [frame["function"] for frame in event.get("stack", [])]
            if root not in names:
                continue
            stack = event["stack"][:names.index(root) + 1]
            depth = sum(not frame["inlined"] for frame in stack)
            kept, level, jumped[depth] = [], depth, False
            for frame in stack:
                kept += [] if jumped.get(level) else [frame]
                level -= not frame["inlined"]
            jumped[depth] = "target" in event and all(each["op"] == "r" for each in event["mem"])
            runs[event["ip"]] += 1
            if not names[0].endswith("@plt") and kept[0]["line"]:
                stacks[f"{event['ip']} {runs[event['ip']]}"] = kept
        return stacks

    def compare_with_gdb(self, program: Program, recording: Recording, root: str,
                         points: int) -> None:
        ours = self.own_stacks(program, recording, root)
        start, *others = ours
        chosen = random.Random(1).sample(others, points)
        wanted: dict[str, list[int]] = {}
        for address, run in map(str.split, chosen):
            wanted.setdefault(address, []).append(int(run))
        (self.folder / "points").write_text(json.dumps(wanted))
        (self.folder / "script.py").write_text(
            f"FOLDER, ROOT, START = {str(self.folder)!r}, {root!r}, {start.split()[0]!r}" + SCRIPT)
        output_of("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex",
                  "set debuginfod enabled off", "-ex", "set breakpoint always-inserted on",
                  "-ex", "set disable-randomization off",
                  "-x", self.folder / "script.py", program.path)
        theirs = json.loads((self.folder / "stacks").read_text())

        self.assertGreater(sum(ours[point][0]["inlined"] for point in chosen), points / 3)
        self.assertEqual([(point, outline(ours[point]), outline(theirs[point])) for point in chosen
                          if outline(ours[point]) != outline(theirs[point])], [])
