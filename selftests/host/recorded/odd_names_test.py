# SPDX-License-Identifier: GPL-2.0
"""Names that mean something in a format stay text in it."""

import os
import shlex

from consumer import ConsumerCase
from counted import BY_FUNCTION, COUNTED
from coverage_test import read_drcov
from mca_test import MCA
from recording import Program, record
from simulators_test import read_vectors

ODD = os.fsdecode(b'a, "b";\nT:1:9 #\x1b[1m\xff')
ESCAPED = r'a, "b";\x0aT:1:9 #\x1b[1m\xff'
RENAMING = 'printf -v name %b "$1" && "${@:2}" && objcopy --redefine-sym "hot=$name" "${@: -1}"'
PROGRAM = Program(ODD, shlex.join(["bash", "-c", RENAMING, "bash", ESCAPED]) + " " +
                  COUNTED.command)
RUN = record("odd-names", PROGRAM, options="--mode branch")


class OddNames(ConsumerCase):
    def test_perf(self) -> None:
        text = self.tool("perf", "script", "-i", self.convert("perf", RUN.trace), "-F",
                         "comm,period")
        # A thread's name is cut to 15 bytes.
        rows = [line.strip().rsplit(maxsplit=1) for line in text.splitlines()]
        self.assertEqual({name for name, _ in rows}, {ESCAPED[:18]})
        self.assertEqual(sum(int(period) for _, period in rows), BY_FUNCTION.total())

    def test_lcov(self) -> None:
        data = self.convert("lcov", RUN.trace)
        self.assertIn("FNDA:10," + ESCAPED.replace(",", r"\x2c") + "\n", data.read_text())
        self.assertIn("(3 of 4 functions)", self.tool("genhtml", "-o", "html", data))

    def test_mca(self) -> None:
        self.assertIn(f"Code Region - 1: {ESCAPED}, 740 trips",
                      self.tool(*MCA, self.convert("mca", RUN.trace)))

    def test_drcov(self) -> None:
        self.assertEqual(list(read_drcov(self.convert("drcov", RUN.trace))),
                         [f"{PROGRAM.path.parent}/" + ESCAPED.replace(",", r"\x2c")])

    def test_bbv(self) -> None:
        self.assertEqual([sum(vector.values()) for vector in
                          read_vectors(self.convert("bbv", RUN.trace))], [BY_FUNCTION.total()])
