# SPDX-License-Identifier: GPL-2.0
"""Crashes that need the module: of several threads and processes, and with parts left out."""

from crash_story import Story, story
from recording import Program, Recording
from subjects import line_of

STORY = story("O2", "2M")
MISHAPS = Program("mishaps", "gcc -O2 -g -w -static mishaps.c")
HANDLERS = ("raise", "abort", "exit", "default")
RUNS = Recording("mishaps", f"""
    ulimit -c 0
    itrace record -o children -- mishaps children
    ! itrace record -o killed -- mishaps killed
    for how in {" ".join(HANDLERS)}; do ! itrace record -o $how -- mishaps handler-$how; done
    itrace record -o survive -- mishaps handler-survive
    ! itrace record -o abort-later -- mishaps survive-then-abort
    for how in recursion heap; do ! itrace record -o $how -- mishaps $how in-a-thread; done
    ! itrace record -o old-blocks --start sym:overflow -- mishaps heap
    ! itrace record -o kernel --syscalls read --start sym:input -- mishaps input
    ! itrace record -o late --start sym:work -- mishaps null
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

    def test_fault_is_explained_however_its_handler_gives_up(self) -> None:
        for how in HANDLERS:
            crash = self.crash(RUNS.folder / how)
            self.assertEqual((crash["signal"], crash["stack"][0]["function"]), (11, "bump"), how)
            self.assertEqual("{file}:{line}".format(**crash["cause"]), line_of("mishaps.c", "null"))

    def test_fault_that_is_handled_is_no_crash(self) -> None:
        self.refused("nothing crashed", "crash", RUNS.folder / "survive")
        self.assertEqual(self.crash(RUNS.folder / "abort-later")["kind"], "abort")

    def test_in_a_thread_with_older_blocks_and_through_the_kernel(self) -> None:
        for trace, kind, cause in (("recursion", "stack-overflow", "recursion"),
                                   ("heap", "heap", "heap"), ("old-blocks", "heap", "heap"),
                                   ("kernel", "wild-pointer", "input")):
            with self.subTest(trace):
                crash = self.crash(RUNS.folder / trace)
                self.assertEqual((crash["kind"], "{file}:{line}".format(**crash["cause"])),
                                 (kind, line_of("mishaps.c", cause)))

    def test_signal_from_another_process(self) -> None:
        self.assertEqual(self.crash(RUNS.folder / "killed")["kind"], "sent")

    def test_history_says_where_it_leaves_the_trace(self) -> None:
        crash = self.crash(RUNS.folder / "late")
        self.assertEqual((crash["origin_end"], crash["cause"]), ("unrecorded", None))
        self.assertIn("job.counter may have been set in code outside the recording's windows",
                      self.text("crash", RUNS.folder / "late"))
        self.assertIn("customers[0].account was set before the trace begins",
                      self.text("dump", "--origin", "customers[0].account", STORY.trace))
        self.refused("in code that was not recorded", "crash", RUNS.folder / "unseen", status=2)
