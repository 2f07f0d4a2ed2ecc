# SPDX-License-Identifier: GPL-2.0
"""What every reading command must say of a trace of fixtures/tour.c, on either architecture."""

import json
import re
import struct
from collections import Counter
from pathlib import Path
from typing import Any

from arches import Arch
from case import Case, output_of

FIXTURES = Path(__file__).resolve().parent / "fixtures"
RECORD = "itrace record --function tour"
CALLS = {"tour": 1, "pass_on": 1, "fill": 1, "descend": 3, "at_least_ten": 2, "handler": 1,
         "add_atomically": 1}
SIGUSR1 = 10


class Tour(Case):
    def rows(self, trace: Path, *options: str) -> Any:
        return json.loads(self.itrace("report", "--json", *options, trace).stdout)

    def converted(self, trace: Path, name: str, *options: str) -> bytes:
        data = self.itrace("convert", "-f", name, *options, trace).stdout
        # This machine lacks the guest's libraries.
        self.assertEqual(re.sub(".*(no source lines|never run).*\n", "", self.warnings), "", name)
        return data

    def check_events(self, trace: Path) -> None:
        events = self.jsonl(trace)
        self.assertEqual([(event["type"], event["name"]) for event in events
                          if event["type"] in ("syscall", "signal")][-3:],
                         [("syscall", "tgkill"), ("signal", "SIGUSR1"),
                          ("syscall", "rt_sigreturn")])
        stores = [access for event in events if event.get("sym") == "fill"
                  for access in event.get("mem", []) if access["op"] == "w"]
        first = int(stores[0]["addr"], 16)
        self.assertEqual(stores, [{"op": "w", "addr": hex(first + 8 * i), "size": 8,
                                   "value": hex(0x100 + i)} for i in range(8)])
        self.assertIn(hex(SIGUSR1 + 5), [access["value"] for event in events[-3000:]
                                         if re.search("add_atomically|ldadd", event.get("sym", ""))
                                         for access in event.get("mem", []) if access["op"] == "w"])

    def check_dump(self, trace: Path) -> None:
        text = self.itrace("dump", trace).stdout.decode()
        self.assertNotRegex(text, r"\.byte|\$x|plt_call")
        self.assertRegex(text, r"fill\+\w+ +st[rd]\w* [xr]\d+, .* w8 ")
        self.assertRegex(text, r"raise@plt\+\w+ +(br x17|bctr) ")

    def check_reports(self, trace: Path) -> None:
        info = json.loads(self.itrace("info", "--json", trace).stdout)
        self.assertEqual((info["complete"], info["lost"]), (True, 0))
        for key in ("sym", "object", "class", "mnemonic"):
            rows = self.rows(trace, "--by", key)
            self.assertEqual(sum(row["instructions"] for row in rows if row[key]) +
                             sum(row["instructions"] for row in rows if key == "sym" and
                                 not row[key]), info["instructions"], key)
        tagged = {row["sym"] for row in self.rows(trace, "--by", "tag,sym") if row["tag"] == 7}
        self.assertEqual(tagged, {"tour", "pass_on", "fill"})
        stores = {row["data"]: row["stores"] for row in self.rows(trace, "--by", "data")}
        self.assertEqual(stores["table"], 8)
        self.assertGreater(stores["[stack]"], 20)

    def check_stacks(self, trace: Path) -> None:
        stacks = {line.rpartition(" ")[0]
                  for line in self.converted(trace, "folded").decode().splitlines()}
        ours = {";".join(name for name in stack.split(";") if name in CALLS) for stack in stacks}
        self.assertEqual(ours, {
            "tour", "tour;pass_on", "tour;pass_on;fill", "tour;descend", "tour;descend;descend",
            "tour;descend;descend;descend", "tour;descend;descend;descend;at_least_ten",
            "tour;handler", "tour;handler;at_least_ten", "tour;add_atomically"})
        # Lazy binding leaves nothing between a caller and the function that it wanted.
        self.assertTrue(any(re.search(r"tour;(raise|gsignal)$", stack) for stack in stacks), stacks)
        entered = Counter(event["name"] for event in
                          json.loads(self.converted(trace, "chrome"))["traceEvents"]
                          if event["ph"] in "BX")
        self.assertEqual({name: entered[name] for name in CALLS}, CALLS)

    def check_simulators(self, arch: Arch, trace: Path) -> None:
        insns = [event for event in self.jsonl(trace) if event["type"] == "insn"]
        records = list(struct.iter_unpack("<QBB6s48x", self.converted(trace, "champsim")))
        self.assertEqual([hex(record[0]) for record in records], [insn["ip"] for insn in insns])
        self.assertGreater(sum(any(record[3]) for record in records), 0.95 * len(records))
        source = self.folder / "loops.s"
        source.write_bytes(self.converted(trace, "mca"))
        cpu = {"arm64": "neoverse-n1", "ppc64le": "pwr9"}[arch.name]
        analysis = output_of("llvm-mca", f"-mtriple={arch.triplet}", f"-mcpu={cpu}",
                             "-iterations=1", source).decode()
        self.assertEqual(re.findall(r"^Instructions: +(\d+)", analysis, re.M),
                         re.findall(r"trips of (\d+) instructions", source.read_text()))
        self.assertIn("fill, ", analysis)

    def check_other_formats(self, trace: Path) -> None:
        for name in ("callgrind", "dinero", "drcov", "bolt", "llvm-profgen"):
            self.assertTrue(self.converted(trace, name), name)
        data = self.folder / "perf.data"
        data.write_bytes(self.converted(trace, "perf"))
        self.assertTrue(output_of("perf", "script", "-i", data, "-F", "ip"))

    def check_all(self, arch: Arch, trace: Path) -> None:
        self.check_events(trace)
        self.check_dump(trace)
        self.check_reports(trace)
        self.check_stacks(trace)
        self.check_simulators(arch, trace)
        self.check_other_formats(trace)
