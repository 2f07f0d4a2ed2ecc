# SPDX-License-Identifier: GPL-2.0
"""A running program's jitdump file, which only its mapping leads to."""

import json

from case import Case
from recording import Program, Recording

COMPILER = Program("jitdump", "gcc -O2 jitdump.c -static")
COMPILED = Recording("jitdump", "mkdir log; itrace record -- jitdump log; rm -r log", (COMPILER,))


class Jitdump(Case):
    def test_each_loop_has_its_own_name(self) -> None:
        rows = json.loads(self.itrace("report", "--json", "--by", "object,function",
                                      COMPILED.trace).stdout)
        self.assertEqual({row["function"]: row["instructions"] for row in rows
                          if row["object"].endswith(".dump")},
                         {"forked": 22, "first": 202, "second": 402})
        self.assertEqual(self.warnings, "")
