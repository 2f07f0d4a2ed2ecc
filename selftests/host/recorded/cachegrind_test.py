# SPDX-License-Identifier: GPL-2.0
"""The cache model against Valgrind's, line by line."""

import subprocess
from collections import Counter

from subjects import ERRANDS_RUNS, WALKED, WALKS, Asking, line_of

GEOMETRIES = [["--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,16,64"],
              ["--I1=4096,2,32", "--D1=12288,3,32", "--LL=131072,4,64"]]
# The stack lies elsewhere under Valgrind, which can add or save a line's first miss.
STACK_SLACK = 2


class Cachegrind(Asking):
    def cachegrind(self, geometry: list[str]) -> dict[str, Counter[str]]:
        output = self.folder / "cachegrind.out"
        subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes",
                        *geometry, f"--cachegrind-out-file={output}", WALKS.path],
                       check=True, capture_output=True)
        lines: dict[str, Counter[str]] = {}
        file, events = "", []
        for text in output.read_text().splitlines():
            if text.startswith("events:"):
                events = text.split()[1:]
            elif text.startswith("fl="):
                file = text[3:]
            elif text[:1].isdigit() and file.endswith("/walks.c"):
                number, *counts = map(int, text.split())
                lines.setdefault(f"{file}:{number}", Counter()).update(dict(zip(events, counts)))
        return lines

    def test_misses_of_each_line(self) -> None:
        for geometry in GEOMETRIES:
            ours, theirs = self.by("line", *geometry, WALKED.trace), self.cachegrind(geometry)
            for comment in "by rows", "by columns", "list", "sort":
                self.assertGreater(theirs[line_of("walks.c", comment)]["D1mr"], 1000, comment)
            for line, counts in theirs.items():
                self.assertEqual(ours[line]["instructions"], counts["Ir"], line)
                self.assertEqual(ours[line]["predictions"], counts["Bc"] + counts["Bi"], line)
                for field, wanted in (("d1_misses", counts["D1mr"] + counts["D1mw"]),
                                      ("d1_store_misses", counts["D1mw"]),
                                      ("ll_misses", counts["DLmr"] + counts["DLmw"])):
                    self.assertAlmostEqual(ours[line][field], wanted, msg=f"{line} {field}",
                                           delta=max(0.02 * wanted, STACK_SLACK))

    def test_misses_of_each_variable(self) -> None:
        rows = {(row["sym"], row["data"]): row["d1_misses"]
                for row in self.rows("--by", "sym,data", *GEOMETRIES[0], WALKED.trace)}
        self.assertEqual(rows["by_columns", "matrix"], 192 * 192)
        self.assertAlmostEqual(rows["by_rows", "matrix"], 192 * 192 // 8, delta=1)
        self.assertEqual(rows["along_list", "nodes"], 3 * 4096)
        # Its 40 bytes of frame span two lines at most, which miss on entry and again on return.
        self.assertLessEqual(rows["shell_sort", "[stack]"], 4)

    def test_kernel_accesses(self) -> None:
        rows = self.rows("--by", "syscall,data", *GEOMETRIES[0], ERRANDS_RUNS.folder / "kernel")
        in_read = {row["data"]: row for row in rows if row["syscall"] == "read"}
        self.assertAlmostEqual(in_read["inbox"]["d1_store_misses"], 16384 // 64, delta=4)
        self.assertGreater(in_read["zero_fops"]["d1_misses"], 0)
        self.assertGreater(in_read["[kernel]"]["d1_misses"], 0)

    def test_it_says_that_it_is_a_model(self) -> None:
        first = self.text("report", *GEOMETRIES[0], ERRANDS_RUNS.trace).splitlines()[0]
        self.assertRegex(first, "modelled.* D1=32K,8,64 LL=256K,16,64")
        self.assertTrue(self.rows("--cache", ERRANDS_RUNS.trace)[0]["modelled"])
        self.assertIn("modelled", self.warnings)

    def test_branch_trace(self) -> None:
        step, branch = (self.by("sym", "--cache", ERRANDS_RUNS.folder / name)["fib"]
                        for name in ("itrace.data", "branch"))
        self.assertIn("a branch trace has no data accesses", self.warnings)
        self.assertIsNone(branch["d1_misses"])
        self.assertEqual((branch["predictions"], branch["i1_misses"]), (465, step["i1_misses"]))
