# SPDX-License-Identifier: GPL-2.0
"""Traces that the module wrote in each released version of the format, of fixtures/tiny.S."""

import json

from case import HERE, Case

LOOP = ["48890f", "4883c708", "ffc9", "75f5"]
EXECUTED = ["488d3df90f0000", "e80d000000", "b903000000", *LOOP * 3, "c3", "b83c000000",
            "8b3df10f0000", "0f05"]


class Versions(Case):
    def check(self, name: str) -> bytes:
        data = (HERE / "fixtures" / name).read_bytes()
        info = self.info(data)
        self.assertEqual([info[key] for key in ("instructions", "branches", "loads", "stores",
                                                "syscalls", "lost", "complete")],
                         [19, 4, 2, 4, 1, 0, True])
        events = self.events(data)
        insns = [event for event in events if event["type"] == "insn"]
        self.assertEqual([insn["bytes"] for insn in insns], EXECUTED)
        self.assertEqual([insn["mem"] for insn in insns if insn["bytes"] == LOOP[0]],
                         [[{"op": "w", "addr": hex(0x402000 + 8 * i), "size": 8,
                            "value": hex(3 - i)}] for i in range(3)])
        self.assertEqual({insn["object"] for insn in insns}, {"/tmp/tiny"})
        self.assertEqual((events[-1]["type"], events[-1]["code"]), ("exit", 2))
        return data

    def test_raw(self) -> None:
        self.check("v2-raw.itrace")

    def test_recorded(self) -> None:
        for name in "v2-recorded.itrace", "v3-recorded.itrace":
            rows = self.report("sym", self.check(name))
            self.assertEqual([(row["sym"], row["instructions"]) for row in rows],
                             [("fill", 14), ("_start", 5)])

    def test_state(self) -> None:
        trace = HERE / "fixtures/v3-recorded.itrace"
        self.itrace("verify", trace)
        last = json.loads(self.itrace("dump", "--json", "--regs", "--at", "-1", trace).stdout)
        self.assertEqual((last["pos"], last["regs"]["rax"], last["regs"]["rdi"]),
                         (18, "0x3c", "0x2"))

    def test_version_2_has_no_state(self) -> None:
        for *command, status in (["verify", "2"], ["dump", "--regs", "1"],
                                 ["dump", "--origin", "%rdi", "1"]):
            self.itrace(*command, HERE / "fixtures/v2-recorded.itrace", status=int(status))
            self.assertRegex(self.warnings, "record (it )?again")
