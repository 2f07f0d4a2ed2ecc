# SPDX-License-Identifier: GPL-2.0
"""The perf format, read by perf."""

import json
import re
from collections import Counter
from pathlib import Path

from case import HERE
from consumer import SQUEEZED, ConsumerCase
from counted import BRANCHES, BY_FUNCTION, COUNTED, LINES, STEPS, TOTAL
from recording import Program, Recording, record

TAGGED = Program("tagged", f"gcc -O1 -static -pthread -I{HERE.parents[2]}/uapi tagged.c")
TAGS = record("tagged", TAGGED, options="--mode branch")
SHELL = record("perf-shell", Path("/usr/bin/dash"), "-c '/usr/bin/true; :'", "--mode branch")
KERNEL = Recording("perf-kernel", "itrace record --mode branch --syscalls wait4 -- tagged\n"
                   "cat /proc/kallsyms > kallsyms", (TAGGED,))


class Perf(ConsumerCase):
    def rows(self, data: Path, *options: str | Path) -> list[list[str]]:
        text = self.tool("perf", "report", "-i", data, "--stdio", "-q", "-t", "\t", *options)
        return [[field.strip() for field in line.split("\t")] for line in text.splitlines() if line]

    def periods(self, data: Path, keys: str, *options: str | Path) -> Counter[str]:
        counts: Counter[str] = Counter()
        for period, *names in self.rows(data, "-F", f"period,{keys}", "-s", keys, *options):
            counts[re.sub(r"\[\.\] ", "", " ".join(names)).rstrip(" -")] += int(period)
        return counts

    def stacks(self, data: Path) -> Counter[str]:
        counts: Counter[str] = Counter()
        text = self.tool("perf", "script", "-i", data, "-F", "period,ip,sym", "--no-inline")
        for sample in text.strip().split("\n\n"):
            period, *frames = sample.split()
            counts[";".join(frames[:0:-2])] += int(period)
        return counts

    def own_report(self, trace: Path, field: str) -> dict[str, int]:
        rows = json.loads(self.itrace("report", "--json", "--by", "sym", trace).stdout)
        return {row["sym"]: row[field] for row in rows if row[field]}

    def test_report(self) -> None:
        for recording in (STEPS, BRANCHES):
            data = self.convert("perf", recording.trace)
            self.assertEqual(self.periods(data, "sym"), BY_FUNCTION)
            self.assertEqual(self.warnings, "")
            self.assertEqual(self.periods(data, "comm,dso"), {"counted counted": TOTAL})

    def test_through_a_pipe(self) -> None:
        data = self.itrace("convert", "-f", "perf", STEPS.trace).stdout
        self.assertRegex(self.tool("perf", "report", "-i", "-", "--stdio", input=data),
                         rf"Event count \(approx.\): {TOTAL}\n")
        self.assertEqual(self.warnings, "")

    def test_header_counts_cpus(self) -> None:
        """Recent versions warn otherwise."""
        self.assertIn("nrcpus avail : 1\n", self.tool(
            "perf", "report", "--header-only", "-i", self.convert("perf", STEPS.trace)))

    def test_annotate(self) -> None:
        text = self.tool("perf", "annotate", "-i", self.convert("perf", BRANCHES.trace), "--stdio",
                         "--show-total-period", "--no-source")
        shown = {int(address, 16): int(count)
                 for count, address in re.findall(r"^ +(\d+) +: +(\w+): ", text, re.M)}
        self.assertEqual(shown, {insn.address: line.count for insn, line in
                                 zip(self.disassemble(COUNTED), LINES, strict=True)
                                 if line.function != "unused"})

    def test_script_in_order(self) -> None:
        ran = [[event["ip"][2:], event["sym"]] for event in self.jsonl(STEPS.trace)
               if event["type"] == "insn"]
        self.assertEqual(len(ran), TOTAL)
        for period in (1, 7):
            data = self.convert("perf", STEPS.trace, "-O", f"period={period}")
            text = self.tool("perf", "script", "-i", data, "-F", "period,ip,sym")
            self.assertEqual([line.split() for line in text.splitlines()],
                             [[str(period), *insn] for insn in ran[period - 1::period]])

    def test_call_chains(self) -> None:
        data = self.convert("perf", BRANCHES.trace, "-O", "call-graph")
        self.assertEqual(self.stacks(data), {
            "_start": BY_FUNCTION["_start"], "_start;hot": BY_FUNCTION["hot"],
            "_start;hot;cold": 30, "_start;cold": 3})
        inclusive = {row[-1]: row[0] for row in self.rows(data, "--children", "-s", "sym",
                                                          "-g", "none")}
        self.assertEqual(inclusive["[.] _start"], "100.00%")
        self.assertEqual(inclusive["[.] hot"], f"{100 * (BY_FUNCTION['hot'] + 30) / TOTAL:.2f}%")

    def test_mem_mode(self) -> None:
        data = self.convert("perf", STEPS.trace, "-O", "mem")
        counts = self.periods(data, "sym,symbol_daddr", "--mem-mode")
        wanted = {f"hot table+{8 * i:#x}": 20 if i % 4 == 0 else 10 for i in range(100)}
        self.assertEqual({key: count for key, count in counts.items() if "+" in key},
                         {**wanted, "cold calls+0x0": 22})
        # The others are the return addresses of 21 calls, stored and loaded.
        self.assertEqual(counts.total(), 1250 + 22 + 2 * 21)
        text = self.tool("perf", "script", "-i", data, "-F", "period,data_src")
        self.assertEqual(sum(int(line.split()[0]) for line in text.splitlines()
                             if "OP STORE" in line), 250 + 11 + 21)
        self.refused("--mode step", "convert", "-f", "perf", "-O", "mem", BRANCHES.trace)

    def test_tags_threads_and_children(self) -> None:
        counts = self.periods(self.convert("perf", TAGS.trace), "comm,sym", "-w", "20,30,30")
        work = {key: count for key, count in counts.items() if key.endswith(" work")}
        named, child = work.pop(r"a\x0a\x1b[1m\xff work"), work.pop("tagged work")
        trip, rest = divmod(child - named, 100)
        self.assertEqual((trip > 0, rest), (True, 0))
        self.assertEqual(work, {"tag:7 work": 3 * (named - 200 * trip),
                                f"tag:{2**64 - 1} work": 3 * (named - 100 * trip)})

    def test_kernel(self) -> None:
        wanted = self.own_report(KERNEL.trace, "kernel_instructions")
        self.assertIn("kernel_wait4", wanted)
        counts = self.periods(self.convert("perf", KERNEL.trace), "sym")
        self.assertEqual({name[4:]: count for name, count in counts.items() if "[k]" in name},
                         wanted)

        data = self.convert("perf", KERNEL.trace, "-O", "kallsyms")
        counts = self.periods(data, "dso,sym", "--kallsyms", KERNEL.folder / "kallsyms")
        self.assertEqual(counts["[kernel.kallsyms] [k] kernel_wait4"], wanted["kernel_wait4"])

        stacks = self.stacks(self.convert("perf", KERNEL.trace, "-O", "call-graph"))
        self.assertRegex(next(stack for stack in stacks if stack.endswith(";do_wait")),
                         r";main;.*wait4;.*;kernel_wait4;do_wait$")

    def test_programs_of_a_shell(self) -> None:
        counts = self.periods(self.convert("perf", SHELL.trace), "comm,dso")
        rows = json.loads(self.itrace("report", "--json", "--by", "pid,object", SHELL.trace).stdout)
        child = next(row["pid"] for row in rows if row["object"] == "/usr/bin/true")
        wanted = {Path(row["object"]).name: row["instructions"] for row in rows
                  if row["pid"] == child}
        # The child runs the shell's libraries before its exec, and its own after it.
        self.assertEqual(counts["true true"], wanted["true"])
        self.assertEqual(counts.total(), sum(row["instructions"] for row in rows))
        # A recent C library calls the vDSO as it starts.
        self.assertEqual({key for key in counts if "[vdso]" not in key},
                         {f"{name} {dso}" for name in ("dash", "true")
                          for dso in (name, "libc.so.6", "ld-linux-x86-64.so.2")})

    def test_real_program(self) -> None:
        counts = self.periods(self.convert("perf", SQUEEZED.trace), "sym")
        wanted = self.own_report(SQUEEZED.trace, "instructions")
        self.assertEqual(counts.total(), sum(wanted.values()))
        for name in ("longest_match", "deflate_slow", "inflate_fast", "main", "_dl_start"):
            self.assertEqual(counts[name], wanted[name])
