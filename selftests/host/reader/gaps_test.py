# SPDX-License-Identifier: GPL-2.0
"""When each gap began, and how long it lasted."""

import re
from pathlib import Path
from typing import Any

import encoder as e
from case import HERE, Case

FULL, UNSEEN, CHILD = 1, 2, 3
START, EXIT, RESUME = e.event(e.START, 0, 0), e.event(e.EXIT, 0), e.event(e.RESUME, 0x1000)


def after(elapsed: int, kind: int, *numbers: int) -> bytes:
    return e.typed(kind, e.number(elapsed, *numbers))


def stream(*chunks: tuple[int, int, bytes]) -> bytes:
    """From the time, thread and records of each chunk."""
    return b"".join(
        bytes(e.Chunk(records, time=time, thread=thread, tid=6 + thread, span_index=index,
                      sequence=sum(earlier[1] == thread for earlier in chunks[:index])))
        for index, (time, thread, records) in enumerate(chunks))


class Gaps(Case):
    def gaps(self, data: bytes) -> list[tuple[Any, ...]]:
        info = self.info(data)
        self.assertEqual(info["lost_ns"], sum(gap["ns"] for gap in info["gaps"]))
        self.assertEqual(info["lost_ns"], sum(thread["lost_ns"] for thread in info["threads"]))
        self.assertFalse(info["complete"])
        return [tuple(gap[key] for key in ("tid", "reason", "time", "ns", "whole"))
                for gap in info["gaps"]]

    def test_no_loss(self) -> None:
        info = self.info(e.whole_thread(RESUME))
        self.assertEqual((info["complete"], info["lost_ns"], info["gaps"]), (True, 0, []))

    def test_gap_lasts_until_its_own_thread_goes_on(self) -> None:
        data = stream((100, 1, START + after(10, e.LOST, FULL) + after(20, e.SWITCH, 1)),
                      (200, 2, START + RESUME + after(5, e.LOST, UNSEEN)),
                      (500, 1, after(10, e.RESUME, 0x1000) + after(20, e.RESUME, 0x1000)),
                      (700, 1, EXIT), (905, 2, EXIT))
        self.assertEqual(self.gaps(data),
                         [(7, "full", 110, 400, True), (8, "unseen", 205, 700, True)])
        self.assertEqual([(event["type"], event["time"], event["lost_ns"])
                          for event in self.events(data) if "lost_ns" in event],
                         [("resume", 510, 400), ("exit", 905, 700)])
        text = self.itrace("dump", *self.files(data)).stdout.decode()
        self.assertIn("7/7  -- lost full at 0.000000110 s\n", text)
        self.assertIn("7/7  -- resume at 0x1000, after a gap of 0.000000400 s\n", text)
        self.assertIn("7/7  full, 0.000000010 s into the trace, for 0.000000400 s\n",
                      self.itrace("info", *self.files(data)).stdout.decode())

    def test_mark_that_found_no_room_counts_from_the_last_record(self) -> None:
        data = stream((100, 1, START + after(30, e.RESUME, 0x1000)),
                      (150, 0, e.event(e.LOST, FULL)),
                      (900, 1, e.event(e.LOST, FULL) + RESUME + EXIT))
        self.assertEqual(self.gaps(data),
                         [(0, "full", 150, 0, False), (7, "full", 130, 770, True)])

    def test_end_that_found_no_room(self) -> None:
        data = stream((100, 1, START), (150, 0, e.event(e.LOST, FULL)), (400, 2, START + EXIT))
        self.assertEqual(self.gaps(data)[1:], [(7, "full", 100, 300, False)])

    def test_lost_child_has_no_length(self) -> None:
        data = stream((100, 1, START + e.event(e.LOST, CHILD)), (400, 1, EXIT))
        self.assertEqual(self.gaps(data), [(7, "child", 100, 0, False)])

    def test_missing_chunks(self) -> None:
        data = (bytes(e.Chunk(START + after(5, e.SWITCH, 1), time=100)) +
                bytes(e.Chunk(EXIT, time=300, sequence=2, span=1)))
        self.assertEqual(self.gaps(data), [(7, "missing", 105, 195, True)])

    def test_readme_has_the_recipe_that_is_tested(self) -> None:
        def lines(path: Path, pattern: str) -> list[str]:
            found = re.findall(pattern, path.read_text(), re.DOTALL)[0]
            return [line.strip().removesuffix(" || return") for line in found.splitlines()]

        self.assertEqual(lines(HERE.parents[2] / "README.md",
                               r"    modprobe itrace\n(.*?)\n    itrace dump"),
                         lines(HERE.parents[1] / "trace/shell.sh", r"recipe\(\) \{\n(.*?)\n\}"))
