# SPDX-License-Identifier: GPL-2.0
"""The lcov format, read by genhtml, and drcov, read as Lighthouse's parser reads it."""

import re
import struct
from pathlib import Path

from consumer import SQUEEZE, SQUEEZED, ConsumerCase
from counted import BRANCHES, COUNTED, LINES, STEPS
from recording import SOURCES, Program, record

COVERAGE = Program("coverage", "gcc -g -static coverage.c")
COVERED = record("coverage", COVERAGE, options="--mode branch")
WANDER = Program("wander", "gcc -g -nostdlib -static -Wl,-z,noexecstack wander.S")
SPUN = record("wander", WANDER)
FOLDED = Program("folded-in", "gcc -O2 -g -static folded_in.c folded_twin.c")
INLINED = record("folded-in", FOLDED, options="--mode branch")


def read_drcov(path: Path) -> dict[str, tuple[range, list[range]]]:
    """For each module, its addresses and the offsets of its blocks"""
    with open(path, "rb") as file:
        def field(name: str) -> list[str]:
            key, value = file.readline().decode().strip().split(": ")
            assert key == name, key
            return value.split(", ")

        assert field("DRCOV VERSION") == ["2"] and field("DRCOV FLAVOR") == ["drcov"]
        version, count = field("Module Table")
        assert version == "version 2" and field("Columns") == ["id", "base", "end", "entry", "path"]
        rows = [file.readline().decode().strip().split(", ")
                for _ in range(int(count.removeprefix("count ")))]
        block_count = int(field("BB Table")[0].removesuffix(" bbs"))
        blocks = list(struct.iter_unpack("<IHH", file.read()))
    assert len(blocks) == block_count and {block[2] for block in blocks} == set(range(len(rows)))
    return {name: (range(int(base, 16), int(end, 16)),
                   [range(at, at + size) for at, size, module in blocks if module == int(number)])
            for number, base, end, _, name in rows}


class Lcov(ConsumerCase):
    def shown(self, trace: Path, source: str) -> tuple[dict[int, int], dict[str, int], str]:
        """From genhtml: the counts of lines and of functions, and its summary"""
        summary = self.tool("genhtml", "-o", "html", self.convert("lcov", trace))
        self.assertEqual(self.warnings, "")
        lines, functions = (next(self.folder.glob(f"html/**/{source}.{page}.html")).read_text()
                            for page in ("gcov", "func"))
        return ({int(number): int(count) for number, count in re.findall(
                    r'"lineNum"> *(\d+) ?</span> ?<span class="(?:line|tla)[^"]*"> *(\d+) :',
                    lines)},
                {name: int(count) for name, count in re.findall(
                    r'">([\w.]+)</a></td>\s*<td class="coverFn\w+">(\d+)', functions)}, summary)

    def test_assembly(self) -> None:
        for recording in (STEPS, BRANCHES):
            lines, functions, summary = self.shown(recording.trace, "counted.S")
            self.assertEqual(lines, {line.number: line.count for line in LINES})
            self.assertEqual(functions, {"_start": 1, "hot": 10, "cold": 11, "unused": 0})
            self.assertIn(f"({len(LINES) - 4} of {len(LINES)} lines)", summary)

    def test_c(self) -> None:
        lines, functions, _ = self.shown(COVERED.trace, "coverage.c")
        wanted = {number: int(found[1]) for number, text in
                  enumerate((SOURCES / "coverage.c").read_text().splitlines(), 1)
                  if (found := re.search(r"/\* = (\d+) \*/", text))}
        self.assertEqual(len(wanted), 9)
        self.assertEqual({number: lines[number] for number in wanted}, wanted)
        self.assertEqual(functions, {"main": 1, "add": 20, "never": 0})

    def test_loop_at_entry_is_no_call(self) -> None:
        lines, functions, _ = self.shown(SPUN.trace, "wander.S")
        self.assertEqual(functions, {"_start": 1, "spin_50": 2, "spin": 2})
        self.assertEqual(list(lines.values())[-3:], [100, 100, 2])

    def test_inlined_functions_and_shared_names(self) -> None:
        _, functions, _ = self.shown(INLINED.trace, "folded_in.c")
        self.assertEqual(functions, {"twin": 1, "twin.24": 1, "uncalled": 0, "other": 1, "main": 1})

    def test_trace_that_begins_within_a_function(self) -> None:
        ran = [event["sym"] for event in self.jsonl(STEPS.trace) if event["type"] == "insn"]
        data = self.convert("lcov", STEPS.trace, "--skip", str(ran.index("hot") + 3))
        self.assertIn("FNDA:0,_start\n", data.read_text())
        self.tool("genhtml", "-o", "html", data)
        self.assertEqual(self.warnings, "")

    def test_one_version(self) -> None:
        for version, record_of_add in ("1", "FN:11,add"), ("2", "FN:11,16,add"):
            text = self.convert("lcov", COVERED.trace, "-O", f"version={version}").read_text()
            self.assertIn(record_of_add, text.splitlines())
            self.assertNotIn("FNL:", text)

    def test_without_lines(self) -> None:
        self.refused(f"no source lines for {SQUEEZE.path}", "convert", "-f", "lcov",
                     SQUEEZED.trace)


class Drcov(ConsumerCase):
    def test_known_bytes(self) -> None:
        ran = {insn.address + i for insn, line in zip(self.disassemble(COUNTED), LINES, strict=True)
               for i in range(insn.length) if line.count}
        for recording in (STEPS, BRANCHES):
            (name, (loaded, blocks)), = read_drcov(self.convert("drcov", recording.trace)).items()
            self.assertEqual(name, str(COUNTED.path))
            self.assertEqual({offset for block in blocks for offset in block}, ran)
            first = next(event for event in self.jsonl(recording.trace) if "ip" in event)
            self.assertEqual(loaded[min(ran)], int(first["ip"], 16))

    def test_branches_of_real_programs(self) -> None:
        """With libraries, and linked at a fixed address"""
        for recording, count in ((SQUEEZED, 3), (COVERED, 1)):
            modules = read_drcov(self.convert("drcov", recording.trace, "--count", "300k"))
            self.assertEqual(len(modules.keys() - {"[vdso]"}), count)
            covered = {loaded[offset] for loaded, blocks in modules.values()
                       for block in blocks for offset in block}
            self.assertLessEqual({int(event["from"], 16) for event in
                                  self.jsonl(recording.trace, "--count", "300k")
                                  if event["type"] == "branch"}, covered)
        self.assertEqual(modules[str(COVERAGE.path)][0].start, 0x400000)
