# SPDX-License-Identifier: GPL-2.0
"""Cache lines that pass between the threads of real runs."""

from typing import Any

from page_test import Page
from recording import Program, Recording
from subjects import Asking, line_of

BUILD = "gcc -O1 -g -pthread -static sharing.c"
PROGRAMS = Program("sharing", BUILD), Program("sharing-padded", BUILD + " -DPADDED")
RUNS = Recording("sharing", """
    for mode in plain same atomic heap; do itrace record -o $mode -- sharing $mode; done
    itrace record -o one-cpu --no-values -- taskset 1 sharing plain
    itrace record -o padded -- sharing-padded plain""", PROGRAMS)
ROUNDS = 30000


class Sharing(Asking):
    def lines(self, run: str, *options: str) -> list[dict[str, Any]]:
        return self.rows("--sharing", *options, RUNS.folder / run)

    def counting(self, line: dict[str, Any]) -> list[tuple[Any, ...]]:
        return [(use["field"], use["offset"], use["size"], use["loads"], use["stores"],
                 len(use["tids"])) for use in line["accesses"]
                if use["line"] == line_of("sharing.c", "plain")]

    def test_false_sharing_comes_first(self) -> None:
        for run in "plain", "one-cpu":
            first = self.lines(run)[0]
            self.assertEqual((first["data"], first["kind"]), (["counters"], "false"))
            self.assertEqual(int(first["address"], 16) % 64, 0)
            self.assertEqual(self.counting(first), [("counters.first", 0, 8, ROUNDS, ROUNDS, 1),
                                                    ("counters.second", 8, 8, ROUNDS, ROUNDS, 1)])
            self.assertIn("follow the traced run's interleaving", self.warnings)
        self.assertRegex(self.text("report", "--sharing", RUNS.folder / "plain"),
                         r"(?s)interleaving.*false sharing.*: counters\n.*counters.second +count")

    def test_padding_removes_the_row(self) -> None:
        self.assertEqual([line for line in self.lines("padded") if "counters" in line["data"]], [])

    def test_true_sharing(self) -> None:
        first = self.lines("same")[0]
        self.assertEqual((first["data"], first["kind"]), (["common"], "true"))
        self.assertEqual(self.counting(first), [("common.count", 0, 8, 2 * ROUNDS, 2 * ROUNDS, 2)])

    def test_atomics_have_a_known_order(self) -> None:
        [line] = [line for line in self.lines("atomic") if line["data"] == ["counters"]]
        self.assertEqual((line["kind"], line["unordered"]), ("false", 0))

    def test_heap_blocks_go_by_their_allocation(self) -> None:
        site = line_of("sharing.c", "block")
        [line] = self.lines("heap", "--top", "1")
        self.assertEqual((line["data"], line["kind"]), ([site], "false"))
        self.assertEqual([use[0] for use in self.counting(line)],
                         [f"[{site.rpartition('/')[2]}]+{offset}" for offset in (0, 8)])
        workers = {tid for use in line["accesses"] if use["stores"] for tid in use["tids"]}
        [selected] = self.lines("heap", "--top", "1", "--tid", ",".join(map(str, workers)))
        self.assertEqual((selected["data"], selected["tids"]), ([site], sorted(workers)))

    def test_page(self) -> None:
        def sections(run: str) -> list[str]:
            page = Page(self.text("report", "--html", RUNS.folder / run))
            return [names["id"] for tag, names in page.elements if tag == "section"]

        self.assertEqual(sections("heap"), ["stacks", "hot", "allocations", "sharing", "source"])
        self.assertEqual(sections("one-cpu"), ["stacks", "hot", "sharing", "source"])
        self.assertNotIn("sharing", sections("padded"))
        texts = Page(self.text("report", "--html", "--cache", RUNS.folder / "heap")).texts
        self.assertIn(line_of("sharing.c", "block"), texts)
        self.assertIn(f"{4 * ROUNDS // 2 + 2:,}", texts)
