# SPDX-License-Identifier: GPL-2.0
"""The pprof format, as "go tool pprof" reads it."""

import gzip
import re
from collections import Counter
from pathlib import Path

import encoder as e
from consumer import ConsumerCase
from counted import BRANCHES, BY_FUNCTION, COUNTED, LINES, STEPS, TOTAL
from frames import FramesCase
from inlined_frames_test import INCLUSIVE, OWN, RUNS
from odd_names_test import ESCAPED, RUN
from perf_test import KERNEL

INLINED = RUNS[0]
del RUNS


class Pprof(ConsumerCase, FramesCase):
    def pprof(self, profile: Path, *options: str) -> str:
        text = self.tool("go", "tool", "pprof", "-nodefraction=0", *options, profile)
        self.assertEqual(self.warnings, "")
        return text

    def top(self, profile: Path, *options: str) -> dict[str, tuple[int, int]]:
        """Flat and cumulative counts"""
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?)(?: \(\S*inline\))?$",
                          self.pprof(profile, "-top", *options), re.M)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    def test_known_counts(self) -> None:
        wanted = {"_start": (BY_FUNCTION["_start"], TOTAL), "cold": (33, 33),
                  "hot": (BY_FUNCTION["hot"], BY_FUNCTION["hot"] + 30)}
        profile = self.convert("pprof", STEPS.trace)
        self.assertEqual(self.top(profile), wanted)
        # With return addresses, and cold's counter
        self.assertEqual(self.top(profile, "-sample_index=loads"),
                         {"_start": (0, 1032), "hot": (1010, 1030), "cold": (22, 22)})
        self.assertEqual(self.top(profile, "-sample_index=stores"),
                         {"_start": (11, 282), "hot": (260, 270), "cold": (11, 11)})
        self.assertEqual({int(name.rsplit(":")[-1]): flat
                          for name, (flat, _) in self.top(profile, "-lines").items()},
                         {line.number: line.count for line in LINES if line.count})

        profile = self.convert("pprof", BRANCHES.trace)
        self.assertEqual(self.top(profile), wanted)
        self.assertIn("Samples:\ninstructions/count[dflt]\n", self.pprof(profile, "-raw"))

    def test_mapping(self) -> None:
        raw = self.pprof(self.convert("pprof", STEPS.trace), "-raw")
        (start, offset, path, build_id), = re.findall(r"^1: (\w+)/\w+/(\w+) (\S+) (\w+)", raw, re.M)
        self.assertEqual(path, str(COUNTED.path))
        self.assertIn(f"Build ID: {build_id}\n", self.tool("readelf", "-n", path))
        # The program's file offsets are its addresses.
        offsets = {int(address, 16) - int(start, 16) + int(offset, 16)
                   for address in re.findall(r": (0x\w+) M=1", raw)}
        insns = zip(self.disassemble(COUNTED), LINES)
        self.assertEqual(offsets, {insn.address for insn, line in insns if line.count})

    def test_inlined(self) -> None:
        profile = self.convert("pprof", INLINED.trace)
        top = self.top(profile, "-sample_index=stores")
        self.assertEqual({name: top[name] for name in OWN},
                         {name: (OWN[name], INCLUSIVE[name]) for name in OWN})
        self.assertEqual(self.top(profile, "-sample_index=stores", "-noinlines")["outer"],
                         (615, 618))
        lines = {name.rsplit("/")[-1]: cumulative for name, (_, cumulative) in
                 self.top(profile, "-sample_index=stores", "-lines").items()}
        self.assertEqual([lines[f"inlines.c:{line}"] for line in (21, 22, 28, 30)],
                         [300, 6, 312, 300])

    def test_by_line(self) -> None:
        whole = self.convert("pprof", INLINED.trace).rename(self.folder / "whole")
        small = self.convert("pprof", INLINED.trace, "-O", "lines")
        self.assertEqual(self.top(small, "-lines"), self.top(whole, "-lines"))
        self.assertLess(small.stat().st_size, whole.stat().st_size / 4)

    def test_kernel_and_threads(self) -> None:
        profile = self.convert("pprof", KERNEL.trace, "-O", "threads")
        flat: Counter[str] = Counter()
        cumulative: Counter[str] = Counter()
        for stack, count in self.folded(KERNEL.trace).items():
            names = stack.replace("_[i]", "").split(";")
            flat[names[-1]] += count
            cumulative.update(dict.fromkeys(names, count))
        self.assertIn("do_wait", flat)
        self.assertEqual(self.top(profile),
                         {name: (flat[name], cumulative[name]) for name in cumulative})
        # The dynamic linker ran first.
        self.assertIn("File: tagged\n", self.pprof(profile, "-top"))
        tags = self.pprof(profile, "-tags").split("tid:")[1]
        counts = re.findall(r"(\d+)(?:\.0)? \(.*: (\d+)", tags)
        self.assertEqual({int(tid): int(count) for count, tid in counts},
                         {row["tid"]: row["instructions"]
                          for row in self.rows(KERNEL.trace, "--by", "tid")})

    def test_odd_names(self) -> None:
        profile = self.convert("pprof", RUN.trace)
        self.assertEqual(self.top(profile)[ESCAPED][0], BY_FUNCTION["hot"])
        self.assertNotIn(b"\x1b[1m", gzip.decompress(profile.read_bytes()))

    def test_more_blocks_than_are_kept(self) -> None:
        """Each of 70 threads runs the same 2000 blocks, so some samples are written early."""
        code = e.visits(list(range(0x1000, 0x1000 + 2000)))
        trace, = self.files(b"".join(
            bytes(e.Chunk(e.event(e.START, 0, 0) + code + e.event(e.EXIT, 0), tid=tid, thread=tid,
                          time=tid, span=tid)) for tid in range(1, 71)))
        top = self.top(self.convert("pprof", trace, "-O", "threads"), "-symbolize=none")
        self.assertEqual(sum(flat for flat, _ in top.values()), 140000)
