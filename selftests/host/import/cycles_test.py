# SPDX-License-Identifier: GPL-2.0
"""Reports and formats give each function the cycles that were encoded for it."""

import json
import re
import subprocess
from collections import Counter

from case import output_of
from importing import ImportCase
from intel_pt import TSC_BIT, Core, kind_of
from traced import nest, perf_home


class ExactCore(Core):
    """Each branch that needs a packet gets one of its own, and so a count."""

    def outcome(self, taken: bool) -> None:
        super().outcome(taken)
        self.flush()


class Cycles(ImportCase):
    def setUp(self) -> None:
        super().setUp()
        self.subject, self.core = nest(), ExactCore()
        self.load(self.subject.per_thread(self.core))
        self.total = sum(insn.cycles for insn in self.subject.insns)
        symbols = sorted((int(address, 16), name) for address, name in re.findall(
            r"(\w+) [tT] (\w+)", output_of("nm", self.subject.maps[0].path).decode()))

        self.by_ip: Counter[int] = Counter()
        insns = iter(self.subject.insns)
        for cycles, count in self.core.counts:
            for index in range(count):
                self.by_ip[next(insns).ip] += (cycles * (index + 1) // count -
                                               cycles * index // count)
        self.cycles: Counter[str] = Counter()
        self.instructions: Counter[str] = Counter()
        for ip, runs in Counter(insn.ip for insn in self.subject.insns).items():
            name = [name for address, name in symbols if address <= ip][-1]
            self.cycles[name] += self.by_ip[ip]
            self.instructions[name] += runs
        self.assertEqual(self.cycles.total(), self.total)

    def text(self, *command: str) -> str:
        return self.itrace(*command).stdout.decode()

    def test_report(self) -> None:
        rows = self.json_of("report")
        self.assertEqual([(row["sym"], row["cycles"]) for row in rows], self.cycles.most_common())
        for row in rows:
            self.assertAlmostEqual(row["ipc"], self.instructions[row["sym"]] / row["cycles"], 3)
        self.assertIn(f"in {len(self.core.counts)} counts", self.warnings)
        ipc = self.instructions["inner"] / self.cycles["inner"]
        self.assertRegex(self.text("report"), r"cycles +share +ipc +instructions +function\n" +
                         rf" *{self.cycles['inner']} +\S+ +{ipc:.2f} ")

        inclusive = {row["sym"]: row["inclusive_cycles"]
                     for row in self.json_of("report", "--inclusive")}
        self.assertEqual(inclusive, {"_start": self.total, "inner": self.cycles["inner"],
                                     "outer": self.cycles["outer"] + self.cycles["inner"]})
        halves = [self.json_of("report", "--by", "pid", option, "1001")[0]["cycles"]
                  for option in ("--count", "--skip")]
        self.assertEqual(sum(halves), self.total)

    def test_listings(self) -> None:
        listing = re.findall(r"(?m)^ *(\d+) .* 0x(\w+)  \w", self.text("report", "--annotate"))
        self.assertEqual({int(ip, 16): int(cycles) for cycles, ip in listing}, self.by_ip)
        loop = self.json_of("report", "--loops")[0]
        self.assertEqual((loop["sym"], loop["iterations"]), ("inner", 1200))
        self.assertEqual(loop["cycles"],
                         sum(self.by_ip[int(each["address"], 16)] for each in loop["body"]))
        self.assertIn("<th>ipc", self.text("report", "--html"))

    def test_instructions_without_a_count(self) -> None:
        """Those before an overflow are left out of the instructions per cycle."""
        core, insns = Core(threshold=400), self.subject.insns
        end = next(at for at in range(1000, 2000) if kind_of(insns[at - 1].code) == "conditional")
        core.run(insns[:end])
        core.overflow(insns[3000].ip)
        core.run(insns[3000:])
        self.load(self.subject.per_thread(core))
        (row,) = self.json_of("report", "--by", "pid")
        self.assertEqual((row["cycles"], row["measured"]), tuple(map(sum, zip(*core.counts))))
        self.assertLess(row["measured"], row["instructions"])
        self.assertAlmostEqual(row["ipc"], row["measured"] / row["cycles"], 3)

    def test_callgrind(self) -> None:
        self.itrace("convert", "-f", "callgrind", "-o", "out")
        text = output_of("callgrind_annotate", "--show=Cycles", "--auto=no", "--threshold=100",
                         self.folder / "out").decode().replace(",", "")
        self.assertEqual({name: int(cycles) for cycles, name in
                          re.findall(r"(?m)^ *(\d+) \(.*nest\.S:(\w+)", text)}, self.cycles)
        self.assertIn("Cycles are measured", text)

    def test_folded_and_chrome(self) -> None:
        lines = self.text("convert", "-f", "folded", "-O", "cost=cycles")
        self.assertEqual({name: int(cycles) for name, cycles in re.findall(r"(\w+) (\d+)", lines)},
                         self.cycles)
        events = json.loads(self.text("convert", "-f", "chrome", "-O", "cycles"))["traceEvents"]
        ends = [event for event in events if event["ph"] == "E"]
        self.assertEqual((ends[-1]["name"], ends[-1]["ts"]), ("_start", self.total))
        self.assertEqual(sum(end["args"]["cycles"] for end in ends if end["name"] == "inner"),
                         self.cycles["inner"])

    def test_perf(self) -> None:
        for period in (0, 3):
            self.itrace("convert", "-f", "perf", "-O", "cycles", "-o", "out",
                        *["-O", f"period={period}"] * bool(period))
            lines = subprocess.check_output(["perf", "script", "-f", "-i", self.folder / "out",
                                             "-F", "event,period,ip,sym"],
                                            env=perf_home(self.folder))
            seen: Counter[str] = Counter()
            for cycles, name in re.findall(r"(\d+) +cycles: +\w+ (\w+)", lines.decode()):
                seen[name] += int(cycles)
            self.assertEqual(seen.total(), self.total - self.total % (period or 1))
            if not period:
                self.assertEqual(seen, self.cycles)

    def test_pprof(self) -> None:
        self.itrace("convert", "-f", "pprof", "-o", "out")
        text = output_of("go", "tool", "pprof", "-top", self.folder / "out").decode()
        self.assertEqual({name: int(cycles) for cycles, name in
                          re.findall(r"(?m)^ *(\d+) .*%  (\w+)$", text)}, self.cycles)
        self.assertIn("Cycles are measured", text)

    def test_a_trace_without_cycles(self) -> None:
        self.load(self.subject.per_thread(Core(config=TSC_BIT)))
        self.assertNotIn("cycles", self.json_of("info"))
        row = self.json_of("report", "--time")[0]
        self.assertEqual(("cycles" in row, row["includes_tracer"]), (False, False))
        for command in ("report --sort cycles", "convert -f folded -O cost=cycles",
                        "convert -f chrome -O cycles", "convert -f perf -O cycles -o out"):
            self.refused("the trace has no cycles", *command.split())
