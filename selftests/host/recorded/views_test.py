# SPDX-License-Identifier: GPL-2.0
"""itrace report's keys and views, and dump's filters, against counts known by construction."""

import json
import re
from collections import Counter

from counted import BRANCHES, LINES, SOURCE, STEPS, TOTAL
from subjects import ERRANDS_RUNS, WALKED, Asking, line_of

KEYS = "sym function line file object pid tid comm tag syscall data class mnemonic".split()


class Report(Asking):
    def test_lines(self) -> None:
        for recording in STEPS, BRANCHES:
            rows = self.by("line", recording.trace)
            self.assertEqual({line: row["instructions"] for line, row in rows.items()},
                             {f"{SOURCE}:{line.number}": line.count
                              for line in LINES if line.count})

    def test_each_key_is_a_sum_over_the_others(self) -> None:
        model = ["--cache", "--LL=1M,8,64", ERRANDS_RUNS.folder / "kernel"]
        rows = self.rows("--by", ",".join(KEYS), *map(str, model))
        for key in KEYS:
            for field in "instructions", "loads", "stores", "d1_misses", "ll_misses":
                sums: Counter[object] = Counter()
                for row in rows:
                    sums[row[key]] += row[field]
                alone = self.by(key, *map(str, model))
                self.assertEqual(+sums,
                                 +Counter({value: row[field] for value, row in alone.items()}))

    def test_inclusive_under_recursion(self) -> None:
        for name in "itrace.data", "branch":
            rows = self.by("sym", "--inclusive", ERRANDS_RUNS.folder / name)
            own = {name: row["instructions"] for name, row in rows.items()}
            self.assertEqual((rows["fib"]["inclusive_instructions"], rows["fib"]["called"]),
                             (own["fib"], 465))
            self.assertEqual(rows["even"]["inclusive_instructions"],
                             own["even"] + own["odd"] + own["leaf"])
            self.assertEqual(rows["pay_interest"]["inclusive_instructions"],
                             own["pay_interest"] + own["deposit"] // 3)
            under_main = self.rows("--function", "main", ERRANDS_RUNS.folder / name)
            for field in "instructions", "loads":
                self.assertEqual(rows["main"]["inclusive_" + field],
                                 sum(row[field] for row in under_main))

    def test_inclusive_by_tag(self) -> None:
        rows = self.rows("--inclusive", "--by", "sym,tag", ERRANDS_RUNS.trace)
        for tag in 1, 2:
            tagged = {row["sym"]: row for row in rows if row["tag"] == tag}
            self.assertEqual(tagged["main"]["inclusive_instructions"],
                             sum(row["instructions"] for row in tagged.values()))
            self.assertEqual("fib" in tagged, tag == 1)

    def test_time_of_a_sleep(self) -> None:
        events = [event for event in self.jsonl(ERRANDS_RUNS.trace)
                  if event.get("name") == "clock_nanosleep"]
        slept = events[1]["time"] - events[0]["time"]
        self.assertGreater(slept, 200_000_000)
        row = self.by("syscall", "--time", ERRANDS_RUNS.trace)["clock_nanosleep"]
        self.assertEqual((row["time_ns"], row["calls"]), (slept, 1))
        self.assertGreater(row["off_cpu_ns"], 0)
        self.assertGreater(row["tsc"], 0)
        nap = self.by("sym", "--time", "--inclusive", ERRANDS_RUNS.trace)["nap"]
        self.assertGreaterEqual(nap["inclusive_time_ns"], slept)

    def test_mix(self) -> None:
        mix = {row["class"]: row["instructions"]
               for row in self.rows("--mix", "--sym", "fib", ERRANDS_RUNS.trace)}
        self.assertEqual((mix["call"], mix["return"]), (464, 465))
        self.assertEqual(sum(row["instructions"] for row in self.rows("--mix", STEPS.trace)), TOTAL)

    def test_annotate(self) -> None:
        text = self.text("report", "--annotate", "--top", "99", STEPS.trace)
        source = SOURCE.read_text().expandtabs().splitlines()
        shown = {int(number): (int(count), rest) for count, number, rest in
                 re.findall(r"^ *(\d+) +[\d.]+% +(\d+)  (.*)$", text, re.M)}
        self.assertEqual(shown, {line.number: (line.count, source[line.number - 1])
                                 for line in LINES if line.count})
        self.assertEqual(sum(map(int, re.findall(r"^ *(\d+) +[\d.]+% +0x", text, re.M))), TOTAL)

    def test_loops(self) -> None:
        loops = {(loop["sym"], loop["depth"]): loop
                 for loop in json.loads(self.text("report", "--loops", "--json", WALKED.trace))}
        for function, comment, trips, stride in (("by_rows", "by rows", 192, 8),
                                                 ("by_columns", "by columns", 192, 192 * 8),
                                                 ("along_list", "list", 3 * 4096, None)):
            loop = loops[function, 1 if stride is None else 2]
            self.assertEqual(loop["iterations"], trips * loop["entries"])
            [load] = [insn for insn in loop["body"]
                      if insn["loads"] and insn["line"] == line_of("walks.c", comment)]
            self.assertEqual(load["load_stride"], stride)
            self.assertEqual([insn["taken"] for insn in loop["body"] if "taken" in insn],
                             [loop["iterations"] - loop["entries"]])
        outer, inner = loops["by_rows", 1], loops["by_rows", 2]
        self.assertEqual((outer["entries"], outer["iterations"], inner["entries"]), (1, 192, 192))
        self.assertEqual(outer["nested_instructions"],
                         outer["instructions"] + inner["instructions"])
        self.assertRegex(self.text("report", "--loops", "--sym", "by_columns", WALKED.trace),
                         r"192\.0 trips\n.*load stride \+1536 .*\n.*taken 99\.5%")

    def test_loop_that_tests_at_its_top(self) -> None:
        for name in "itrace.data", "branch":
            [loop] = self.rows("--loops", "--sym", "main,fib", ERRANDS_RUNS.folder / name)
            self.assertEqual((loop["sym"], loop["entries"], loop["iterations"]), ("main", 1, 8))


class WhoWrote(Asking):
    def test_last_store_with_its_stack(self) -> None:
        text = self.text("dump", "--who-wrote", "balance", ERRANDS_RUNS.trace)
        lines = text.splitlines()
        found = re.search(r"deposit\+.* w4 (0x\w+)=(0x\w+)$", lines[0])
        assert found, text
        self.assertEqual(int(found[2], 16), 144 + 20 + 7)
        calls = [("deposit", "store"), ("pay_interest", "interest"), ("main", "main")]
        self.assertEqual([line.strip() for line in lines[1:4]],
                         [f"#{depth}  {function} at {line_of('errands.c', comment)}"
                          for depth, (function, comment) in enumerate(calls)])
        inside = int(found[1], 16) + 3
        for what in hex(inside), f"{inside:#x}+1", f"{inside:#x}-{inside + 1:x}":
            self.assertEqual(self.text("dump", "--who-wrote", what, ERRANDS_RUNS.trace), text)

    def test_filters_agree_with_jsonl(self) -> None:
        insns = [event for event in self.jsonl(ERRANDS_RUNS.trace) if event["type"] == "insn"]
        [address] = {access["addr"] for event in insns if event.get("sym") == "deposit"
                     for access in event["mem"] if int(access["addr"], 16) < 0x7 << 44}
        for options, ops in ("", "rw"), ("--loads", "r"), ("--stores", "w"):
            wanted = [event["ip"] for event in insns if any(
                access["addr"] == address and access["op"] in ops for access in event["mem"])]
            for last, count in ("", len(wanted)), ("--last=2", 2):
                text = self.text(*f"dump --var balance {options} {last}".split(),
                                 ERRANDS_RUNS.trace)
                self.assertEqual([line.split()[1] for line in text.splitlines()], wanted[-count:])
        self.assertEqual(self.text("dump", "--sym", "leaf", ERRANDS_RUNS.trace).count("  leaf+"),
                         sum(event.get("sym") == "leaf" for event in insns))

    def test_store_before_its_objects_first_instruction(self) -> None:
        """Only the loader writes it, when it relocates libc."""
        text = self.text("dump", "--who-wrote", "stdout", ERRANDS_RUNS.trace)
        [address] = re.findall(r" w8 (0x\w+)=", text)
        self.assertEqual(self.text("dump", "--who-wrote", address, ERRANDS_RUNS.trace), text)

    def test_store_by_the_kernel(self) -> None:
        self.assertRegex(self.text("dump", "--who-wrote", "inbox", ERRANDS_RUNS.folder / "kernel"),
                         r"(?s)#\d+ +vfs_read.*#\d+ +main at")
        self.assertRegex(self.text("dump", "--who-wrote", "inbox", ERRANDS_RUNS.trace),
                         r"(?s)-- sysret read = .*#\d+ +main at")

    def test_mistakes(self) -> None:
        self.refused("variable named balanse", "dump", "--var", "balanse", ERRANDS_RUNS.trace)
        self.refused("no function named fob", "dump", "--sym", "fob", ERRANDS_RUNS.trace)
        self.refused("branch", "dump", "--var", "balance", ERRANDS_RUNS.folder / "branch")
        self.refused("an address is as", "dump", "--address", "0x20-0x10", status=2)
