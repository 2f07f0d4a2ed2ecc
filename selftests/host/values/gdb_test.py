# SPDX-License-Identifier: GPL-2.0
"""At each statement, every frame's variables are those that gdb shows of the live program."""

import json
import math
import os
import re
import subprocess
from typing import Any

from builds import HERE, Subject, every_build, traced
from case import Case, output_of

RUNS = 2
LEAF = re.compile(r"""\w+=|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+')(?:\.\.\.)?|"""
                  r"(<[a-z ]+>|[@\w.+-]{2,}|\w)")


def same(ours: str, theirs: Any) -> bool:
    if ours[0] in "\"'":
        return bool(ours[1:-1].encode().decode("unicode_escape") == theirs)
    if isinstance(theirs, float):
        # A trace does not tell what floating-point arithmetic leaves in a register.
        return ours == "<unknown>" or math.isclose(float(ours.rstrip("i")), theirs, rel_tol=1e-5)
    return {"true": "1", "false": "0"}.get(ours, ours) == str(theirs)


def agrees(text: str, wanted: list[Any]) -> bool:
    leaves = [quoted or plain for quoted, plain in LEAF.findall(text) if quoted or plain]
    return len(leaves) == len(wanted) and all(
        leaf[0] != "<" if theirs is None else same(leaf, theirs)
        for leaf, theirs in zip(leaves, wanted))


def frames_of(view: Any) -> list[Any]:
    """Those up to main that gdb has too"""
    frames = view["frames"]
    return [frame for frame, callee in zip(frames, [{}] + frames)
            if "arguments" in frame and not callee.get("tail") and not callee.get("cold")]


class AgainstGdb(Case):
    def statements(self, subject: Subject, source: str) -> list[int]:
        table = output_of("objdump", "--dwarf=decodedline", subject.program).decode()
        return sorted({int(address, 16) for address in
                       re.findall(rf"(?m){source} +\d+ +(0x\w+).*x$", table)})

    def live(self, subject: Subject, addresses: list[int], optimised: bool) -> list[Any]:
        (self.folder / "addresses").write_text("".join(f"{each:x}\n" for each in addresses))
        subprocess.run(["gdb", "-nx", "-batch", "-iex", "set auto-solib-add off", "-ex",
                        "set breakpoint always-inserted on", "-x", HERE / "live.py",
                        subject.program],
                       cwd=self.folder, timeout=120, stdout=subprocess.DEVNULL, check=True,
                       env=os.environ | {"RUNS": str(RUNS), "OPTIMISED": "1" * optimised})
        return [json.loads(line) for line in (self.folder / "live.jsonl").read_text().splitlines()]

    def compare(self, command: str) -> None:
        subject = traced(command)
        addresses = self.statements(subject, command.split()[-1])
        ours = subject.inspect(addresses, runs=RUNS)
        theirs = self.live(subject, addresses, "-O2" in command)
        self.assertEqual([each["address"] for each in ours], [each["address"] for each in theirs])
        compared, differences = 0, []
        for our, their in zip(ours, theirs):
            # At an inlined call's first instruction, gdb has yet to step into it.
            for frame, live in zip(frames_of(our)[-len(their["frames"]):], their["frames"],
                                   strict=True):
                texts = {name: text for each in reversed(frame["variables"])
                         for name, text in each.items()}
                for name, wanted in live.items():
                    compared += bool(wanted)
                    if wanted and not agrees(texts[name], wanted):
                        differences.append((hex(our["address"]), name, texts[name], wanted))
        self.assertEqual(differences, [])
        self.assertGreater(compared, 2 * len(ours))

    maxDiff = None

    def test_c(self) -> None:
        for command in every_build("kinds.c"):
            with self.subTest(command):
                self.compare(command)

    def test_cplusplus(self) -> None:
        for command in every_build("classes.cpp"):
            with self.subTest(command):
                self.compare(command)
