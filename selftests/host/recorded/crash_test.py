# SPDX-License-Identifier: GPL-2.0
"""Crashes that need the module: of several threads and processes, and with parts left out."""

from crash_story import Story, story
from recording import Program, Recording
from subjects import line_of

STORY = story("O2", "2M")
MISHAPS = Program("mishaps", "gcc -O2 -g -w -static mishaps.c")
RUNS = Recording("mishaps", """
    ulimit -c 0
    itrace record -o children -- mishaps children
    ! itrace record -o killed -- mishaps killed
    ! itrace record -o late --start sym:work -- mishaps null
    ! itrace record -o windows --function forget,work -- mishaps copied
    ! itrace record -o unseen --function forget -- mishaps null""", (MISHAPS,))


class Crashes(Story):
    def test_story(self) -> None:
        self.check_story(STORY)

    def test_children_inherit_the_bad_value_and_each_has_its_crash(self) -> None:
        first = self.crash(RUNS.folder / "children")
        self.assertEqual("{file}:{line}".format(**first["cause"]), line_of("mishaps.c", "null"))
        self.assertNotEqual(first["cause"]["tid"], first["pid"])
        [other] = first["others"]
        second = self.crash(RUNS.folder / "children", "--pid", str(other["pid"]))
        self.assertEqual((second["kind"], second["pos"]), ("division-by-zero", other["pos"]))

    def test_signal_from_another_process(self) -> None:
        self.assertEqual(self.crash(RUNS.folder / "killed")["kind"], "sent")

    def test_history_says_where_it_leaves_the_trace(self) -> None:
        crash = self.crash(RUNS.folder / "late")
        self.assertEqual((crash["origin_end"], crash["cause"]), ("before-trace", None))
        self.assertIn("job.counter was set before the trace begins",
                      self.text("crash", RUNS.folder / "late"))
        self.assertEqual(self.crash(RUNS.folder / "windows")["origin_end"], "unrecorded")
        self.refused("in code that was not recorded", "crash", RUNS.folder / "unseen", status=2)
