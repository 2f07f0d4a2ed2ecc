# SPDX-License-Identifier: GPL-2.0
"""callgrind, folded and chrome, as callgrind_annotate, flamegraph.pl and Valgrind see them."""

import json
import re
from collections import Counter
from pathlib import Path

from case import Case, output_of
from counted import BRANCHES, BY_FUNCTION, LINES, STEPS, TOTAL
from recording import Program, Recording, record

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
COLD_CALL = BY_FUNCTION["cold"] // 11
INCLUSIVE = {"_start": TOTAL, "hot": BY_FUNCTION["hot"] + 10 * COLD_CALL, "cold": 11 * COLD_CALL}

MIXED = Program("mixed", "gcc -O2 -g mixed.c")
MIXED_RUNS = [record("mixed-steps", MIXED),
              record("mixed-branches", MIXED, options="--mode branch")]


def annotate(profile: Path, *options: str) -> str:
    return output_of("callgrind_annotate", "--threshold=100", "--show-percs=no", *options,
                     profile).decode()


def by_function(profile: Path, *options: str, file: str = "", event: str = "Ir") -> Counter[str]:
    costs: Counter[str] = Counter()
    text = annotate(profile, "--auto=no", f"--show={event}", *options)
    for cost, name in re.findall(rf"^ *([\d,]+) +\S*{file}:(\w+)", text, re.M):
        costs[name] += int(cost.replace(",", ""))
    return +costs


class CallGraph(Case):
    def convert(self, name: str, recording: Recording, *options: str) -> Path:
        self.itrace("convert", "-f", name, "-o", name, *options, recording.trace)
        self.assertEqual(self.warnings, "")
        return self.folder / name

    def test_callgrind_annotate(self) -> None:
        for recording in STEPS, BRANCHES:
            profile = self.convert("callgrind", recording)
            self.assertEqual(by_function(profile), BY_FUNCTION)
            self.assertEqual(by_function(profile, "--inclusive=yes"), INCLUSIVE)
            text = annotate(profile, "--show=Ir", "--context=99")
            self.assertRegex(text, rf"{TOTAL:,} +PROGRAM TOTALS")
            shown = re.findall(r"^ *([\d,]+|\.) .*/\* = \d+ \*/$", text, re.M)
            self.assertEqual(shown, [f"{line.count:,}" if line.count else "." for line in LINES])
            self.assertEqual(re.findall(r"=> \S+:(\w+) \((\d+)x\)", text),
                             [("hot", "10"), ("cold", "1"), ("cold", "10")])

    def test_loads_and_stores(self) -> None:
        profile = self.convert("callgrind", STEPS)
        self.assertEqual(by_function(profile, event="Dr"), {"hot": 1000 + 10, "cold": 11 + 11})
        self.assertEqual(by_function(profile, event="Dw"),
                         {"_start": 11, "hot": 250 + 10, "cold": 11})
        self.assertEqual(self.convert("folded", STEPS, "-O", "cost=stores").read_text(),
                         "_start 11\n_start;hot 260\n_start;hot;cold 10\n_start;cold 1\n")
        self.refused("--mode step", "convert", "-f", "folded", "-O", "cost=loads", BRANCHES.trace)

    def test_counts_equal_valgrind_s(self) -> None:
        theirs = self.folder / "valgrind"
        output_of("valgrind", "-q", "--tool=callgrind", "--separate-recs=1", "--skip-plt=no",
                  f"--callgrind-out-file={theirs}", MIXED.path)
        wanted = by_function(theirs, file="mixed.c")
        inclusive = by_function(theirs, "--inclusive=yes", file="mixed.c")
        self.assertGreaterEqual(len(wanted), 7)
        for recording in MIXED_RUNS:
            ours = self.convert("callgrind", recording)
            self.assertEqual(by_function(ours, file="mixed.c"), wanted)
            got = by_function(ours, "--inclusive=yes", file="mixed.c")
            # The others call the C library, which runs other code under Valgrind, or recurse.
            for name in "checksum", "scramble", "compute":
                self.assertEqual(got[name], inclusive[name], name)
            self.assertEqual(got["fibonacci"], wanted["fibonacci"])

    def test_flame_graph(self) -> None:
        for recording in STEPS, BRANCHES:
            picture = output_of("perl", FLAMEGRAPH, "--minwidth=0",
                                self.convert("folded", recording)).decode()
            boxes = [(name, int(count.replace(",", ""))) for name, count in
                     re.findall(r"<title>(\w+) \(([\d,]+) samples", picture)]
            self.assertCountEqual(boxes, [("all", TOTAL), ("_start", TOTAL),
                                          ("hot", INCLUSIVE["hot"]), ("cold", 10 * COLD_CALL),
                                          ("cold", COLD_CALL)])

    def slices(self, recording: Recording, *options: str) -> Counter[tuple[str, int]]:
        """Each slice's stack and length"""
        events = json.loads(self.convert("chrome", recording, *options).read_text())["traceEvents"]
        edges = [event for event in events if event["ph"] in "BE"]
        self.assertEqual(edges, sorted(edges, key=lambda event: int(event["ts"])))
        found: Counter[tuple[str, int]] = Counter()
        begun = []
        for event in edges:
            if event["ph"] == "B":
                begun.append(event)
                continue
            found[";".join(each["name"] for each in begun), event["ts"] - begun[-1]["ts"]] += 1
            self.assertEqual(begun.pop()["name"], event["name"])
        self.assertEqual(begun, [])
        self.assertIn(("i", "exit", TOTAL),
                      [(event["ph"], event["name"], event["ts"]) for event in events])
        return found

    def test_chrome(self) -> None:
        long = {("_start", TOTAL): 1, ("_start;hot", INCLUSIVE["hot"] // 10): 10}
        for recording in STEPS, BRANCHES:
            self.assertEqual(self.slices(recording), {**long, ("_start;hot;cold", COLD_CALL): 10,
                                                      ("_start;cold", COLD_CALL): 1})
            self.assertEqual(self.slices(recording, "-O", f"min={COLD_CALL + 1}"), long)
