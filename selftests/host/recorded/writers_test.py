# SPDX-License-Identifier: GPL-2.0
"""The answers of dump and diff that need whole state, and diff of windows and of stat's counts."""

import json
import re
from pathlib import Path
from typing import Any

from recording import Program, Recording
from subjects import Asking, line_of

WRITERS = Program("writers", "gcc -O1 -g -mavx2 -pthread -static-pie writers.c")
RUNS = Recording("writers", """
    itrace record -o wrote -- writers w 8
    for run in 65 122 065; do
        itrace record -o gather-$run --function gather -- writers g $run
        itrace record -o page-$run --function look_up -- writers p $run
    done
    itrace record -o baton -- writers b 30
    itrace record -o ring --ring 512K -- writers b 2000
    itrace record -o requests --function serve -- writers s 500
    for size in 200 500; do
        itrace stat --json -o $size.json --function serve -- writers s $size
    done""", (WRITERS,))
WROTE, REQUESTS = RUNS.folder / "wrote", RUNS.folder / "requests"


class Writers(Asking):
    def dump(self, *arguments: str | Path) -> list[Any]:
        return list(map(json.loads, self.text("dump", "--json", *arguments).splitlines()))

    def test_masked_store(self) -> None:
        text = self.text("dump", "--who-wrote", "lanes+0x8", WROTE)
        self.assertRegex(text, r"vpmaskmovd.*\n +#0  store_masked at " +
                         re.escape(line_of("writers.c", "masked")))
        self.assertEqual(self.warnings, "")
        self.assertIn("#0  stale", self.text("dump", "--who-wrote", "lanes+0x10", WROTE))

    def test_system_call(self) -> None:
        [call] = self.dump("--who-wrote", "balance", WROTE)
        self.assertEqual(self.warnings, "")
        [write] = call["mem"]
        self.assertEqual((call["type"], call["name"], write["size"], write["value"]),
                         ("sysret", "read", 8, "0x0"))
        self.assertIn("main", [frame["function"] for frame in call["stack"]])
        self.assertIn(write, [each for event in self.jsonl(WROTE) if event["type"] == "sysret"
                              for each in event.get("mem", [])])
        [masked] = self.dump("--who-wrote", "lanes+0x8", WROTE)
        [store] = self.dump("--who-wrote", "balance", "--at", str(masked["pos"]), WROTE)
        self.assertEqual((store["sym"], store["mem"][0]["value"]), ("stale", "0x7"))

    def test_origin(self) -> None:
        def made_by(*arguments: str | Path) -> tuple[str, str]:
            step = self.dump("--origin", *arguments)[-1]
            return step["function"], step["value"]

        trace = RUNS.folder / "baton"
        self.assertEqual(self.dump("--origin", "balance", WROTE)[-1]["syscall"], "read")
        [masked] = self.dump("--who-wrote", "lanes+0x8", WROTE)
        self.assertEqual(made_by("balance", f"--at={masked['pos']}", WROTE), ("stale", "0x7"))
        for store in self.dump("--who-wrote", "baton", "--last=2", trace):
            self.assertIn(f"thread {store['pid']}/{store['tid']}.", self.text(
                "dump", "--origin=%rax", f"--pid={store['pid']}", f"--tid={store['tid']}", trace))
        self.refused("no such thread", "dump", "--origin=%rax", "--pid=1", trace)
        self.refused("goes only with", "dump", "--origin=%rax", "--last", trace, status=2)

    def test_stores_under_a_lock(self) -> None:
        for name, turns, count in ("baton", 30, 30), ("ring", 2000, 10):
            stores = self.dump("--who-wrote", "baton", f"--last={count}", RUNS.folder / name)
            self.assertEqual([int(store["mem"][0]["value"], 16) for store in stores],
                             list(range(turns - count + 1, turns + 1)))
            self.assertEqual(len({store["tid"] for store in stores}), 2)
            self.assertEqual({store["stack"][0]["function"] for store in stores}, {"pass_baton"})
            self.assertNotIn("may", self.warnings)

    def test_no_store_is_in_the_trace(self) -> None:
        for trace, began_late in (WROTE, False), (RUNS.folder / "ring", True):
            self.refused("no such store", "dump", "--who-wrote", "sink", trace)
            self.assertEqual("already running" in self.warnings, began_late)

    def test_secret_index(self) -> None:
        for name, place in ("gather", r"table\+0x1e8"), ("page", r"\]\+0x7a000"):
            one, other, again = (RUNS.folder / f"{name}-{run}" for run in ("65", "122", "065"))
            self.text("diff", one, other)
            self.text("diff", "--data", one, again)
            self.assertRegex(self.text("diff", "--data", one, other, status=1),
                             "B loaded.*" + place)

    def test_registers(self) -> None:
        entries = [event for event in self.dump("--regs", "--sym", "serve", REQUESTS)
                   if event["type"] == "insn" and event["bytes"].startswith("53")]
        self.assertEqual([event["regs"]["rdi"] for event in entries], ["0x1", "0x1f4", "0x3"])
        for event in entries:
            self.assertEqual(event["regs"]["rip"], event["ip"])
            self.assertLessEqual({"rax", "rsp", "r15", "eflags"}, set(event["regs"]))
            self.assertEqual(event["eflags_unknown"], event["regs"]["eflags_unknown"])
            self.assertEqual(self.dump("--regs", "--at", str(event["pos"]), REQUESTS), [event])
        self.assertRegex(self.text("dump", "--regs", "--at", str(entries[0]["pos"] + 1), REQUESTS),
                         r"mov %edi, %ebx  rbx=0x1\n$")

    def test_two_windows(self) -> None:
        for options in "", "--data --sym=retry,serve":
            text = self.text("diff", "--windows", "1,2", *options.split(), REQUESTS, status=1)
            self.assertIn(f"#0  serve at {line_of('writers.c', 'large')}\n    #1  main", text)
        [position] = re.findall(r"at position (\d+)", text)
        self.assertEqual(self.dump("--stack", "--at", position, REQUESTS)[0]["stack"][0]["line"],
                         int(line_of("writers.c", "large").split(":")[1]))
        self.text("diff", "--windows", "1,3", REQUESTS)
        self.text("diff", "--counts", "--windows", "3,1", REQUESTS)
        rows = json.loads(self.text("diff", "--counts", "--json", "--windows=3,2", REQUESTS,
                                    status=1))
        self.assertEqual((rows[0]["sym"], rows[0]["a"], rows[0]["b"]),
                         ("retry", 0, self.by("sym", REQUESTS)["retry"]["instructions"]))

    def test_results_of_stat(self) -> None:
        small, large = RUNS.folder / "200.json", RUNS.folder / "500.json"
        rows = {row["counter"]: row for row in json.loads(
            self.text("diff", "--counts", "--json", "--threshold=50", small, large, status=1))}
        self.assertEqual(rows["instructions"]["b"],
                         sum(row["instructions"] for row in self.rows(REQUESTS)))
        self.assertEqual(rows["stores"]["change"], 300)
        self.text("diff", "--counts", "--threshold=0", large, small)
