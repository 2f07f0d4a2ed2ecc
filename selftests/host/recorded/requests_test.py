# SPDX-License-Identifier: GPL-2.0
"""Costs by request where there are threads, processes and windows."""

import json
from pathlib import Path
from typing import Any

from recording import Program, Recording
from subjects import Asking

WORKERS = Program("workers", "gcc -O2 -g -pthread -static workers.c")
PLAIN = Program("workers-plain", "gcc -O0 -g -pthread -static workers.c")
RUNS = Recording("workers", """
    itrace record -o whole -- workers
    itrace record -o windows --function handle -- workers
    itrace record -o kernel --function handle --nth 1 --syscalls sched_yield -- workers
    itrace record -o watched --function handle --watch phase -- workers
    itrace record -o branch --function handle --mode branch -- workers
    itrace record -o bare --function handle --no-values -- workers
    itrace record -o callee --function spend -- workers
    itrace record -o plain-windows --function handle -- workers-plain
    itrace record -o plain-callee --function spend -- workers-plain""", (WORKERS, PLAIN))
WHOLE, WINDOWS, KERNEL, WATCHED, BRANCH, BARE = (
    RUNS.folder / name for name in ("whole", "windows", "kernel", "watched", "branch", "bare"))
SPENT = {request: 2000 * request + 1 for request in range(1, 6)}


class Requests(Asking):
    def spent(self, key: str, *arguments: str | Path) -> dict[Any, int]:
        return {value: row["instructions"]
                for value, row in self.by(key, "--sym", "spend", *arguments).items()}

    def test_each_thread_has_its_own_local(self) -> None:
        for trace in WHOLE, WINDOWS, RUNS.folder / "plain-windows":
            self.assertEqual(self.spent("local:request_id", trace), SPENT)

    def test_a_handler_counts_under_what_it_interrupts(self) -> None:
        self.assertEqual(set(self.by("local:request_id", "--sym", "on_signal", WHOLE)), set(SPENT))

    def test_a_caller_from_before_the_window(self) -> None:
        for name in "callee", "plain-callee":
            self.assertEqual(self.spent("local:request_id", RUNS.folder / name), SPENT)

    def test_a_later_load_tells_a_global(self) -> None:
        self.assertEqual(self.spent("var:setting", "--window", "5", WINDOWS), {5: SPENT[5]})
        self.refused("--watch setting", "report", "--by", "var:setting", RUNS.folder / "callee")

    def test_a_window_is_a_request_from_first_to_last(self) -> None:
        rows = self.rows("--by", "window,local:request_id", WINDOWS)
        self.assertEqual(sorted(row["window"] for row in rows), list(SPENT))
        self.assertEqual(sorted(row["local:request_id"] for row in rows), list(SPENT))
        self.assertEqual(len({row["instructions"] - SPENT[row["local:request_id"]]
                              for row in rows}), 1)
        for trace in BRANCH, BARE:
            self.assertEqual(sorted(self.spent("window", trace).values()), list(SPENT.values()))

    def test_selections_leave_the_values_alone(self) -> None:
        rows = self.rows("--by", "tid,window,local:request_id", WINDOWS)
        for row in rows:
            self.assertEqual(self.rows("--by", "tid,window,local:request_id", "--window",
                                       str(row["window"]), WINDOWS), [row])
        total = sum(row["instructions"] for row in rows)
        [last] = self.rows("--by", "window,local:request_id", "--skip", str(total - 99), WINDOWS)
        self.assertEqual((last["window"], last["local:request_id"], last["instructions"]),
                         (5, 5, 99))

    def test_the_kernel_counts_under_its_caller_s_local(self) -> None:
        [row] = self.rows("--by", "local:request_id", KERNEL)
        self.assertIn(row["local:request_id"], (1, 2))
        self.assertGreater(row["kernel_instructions"], 0)
        self.assertEqual(self.by("reg:rbx", KERNEL)[None]["instructions"],
                         row["kernel_instructions"])

    def test_a_child_inherits_a_global(self) -> None:
        wanted = {1: sum(SPENT.values()) - SPENT[5], 2: SPENT[5]}
        self.assertEqual(self.spent("var:phase", WHOLE), wanted)
        self.assertEqual(self.spent("var:phase", WATCHED), wanted)

    def test_a_global_that_windows_do_not_show(self) -> None:
        self.refused("record with --watch phase", "report", "--by", "var:phase", BARE)

    def test_diff_takes_the_keys(self) -> None:
        changes = json.loads(self.text("diff", "--counts", "--json", "--by", "local:request_id",
                                       WHOLE, WINDOWS, status=1))
        self.assertEqual([change["local:request_id"] for change in changes], [None])

    def test_messages_say_how_to_record(self) -> None:
        self.refused("record with --function", "report", "--by", "window", WHOLE)
        for key in "local:request_id", "reg:rdi", "alloc":
            self.refused("record again in step mode", "report", "--by", key, BRANCH)
            self.refused("without --no-values", "report", "--by", key, BARE)
        self.refused("record with --mode step", "report", "--sharing", BRANCH)
