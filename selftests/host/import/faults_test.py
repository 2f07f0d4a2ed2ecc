# SPDX-License-Identifier: GPL-2.0
"""What is lost, damaged or of another build is a gap and a message, and never invented."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import perf_data
from importing import ImportCase, around_gap, branches, gaps, of_type
from intel_pt import PSB, Core, Insn, recording
from model import Event
from perf_data import Mapping, PerfData
from pt_test import Machine, parts
from traced import MAIN, Subject, build, nest, sorter


class Gaps(ImportCase):
    def ends_are_right(self, events: list[Event], subject: Subject, least_after: int) -> None:
        before, after = around_gap(events)
        self.assertGreater(len(before), 100)
        self.assertGreaterEqual(len(after), least_after)
        self.assertTrue(before == subject.branches[:len(before)])
        self.assertTrue(after == subject.branches[len(subject.branches) - len(after):])
        self.assertLess(len(branches(events)), len(subject.branches))
        self.assertFalse(self.json_of("info")["complete"])

    def test_overflow(self) -> None:
        subject, core = nest(), Core()
        start, end = 4 + 19 * 50, 4 + 19 * 80
        core.run(subject.insns[:start])
        core.overflow(subject.insns[end].ip)
        core.run(subject.insns[end:])
        events = self.load(subject.per_thread(core))
        self.assertEqual(gaps(events), ["overflow"])
        self.assertEqual(around_gap(events), (Subject(subject.insns[:start], []).branches,
                                              Subject(subject.insns[end:], []).branches))
        self.assertEqual(self.json_of("info")["instructions"], len(subject.insns) - 19 * 30)

    def test_full_buffer(self) -> None:
        subject, core, data = nest(), Core(period=300), recording()
        core.run(subject.insns)
        subject.load(data)
        kept = core.out[:1001] + core.out[core.out.index(PSB, 1500):]
        data.fragment(MAIN, 0, 1001, perf_data.TRUNCATED)
        data.fragment(MAIN, 1001, len(kept))
        data.trace(MAIN, bytes(kept))
        events = self.load(data)
        self.assertEqual(gaps(events), ["full"])
        self.ends_are_right(events, subject, 100)

    def test_cut_file(self) -> None:
        subject = nest()
        whole = subject.per_thread(Core()).file()
        killed = whole[:48] + bytes(8) + whole[56:]
        for cut in (whole[:len(whole) // 2], killed[:len(whole) // 2]):
            events = self.load(cut)
            self.assertIn("is cut short", self.said)
            self.assertIn("no build id", self.said)
            self.assertEqual(gaps(events), ["missing"])
            self.ends_are_right(events, subject, 0)
        self.input.write_bytes(whole[:400])
        self.refused("cut short before any hardware trace", "import")

    def test_damaged_packets(self) -> None:
        subject, core = nest(), Core(period=300)
        core.run(subject.insns)
        at = core.out.index(PSB, 1000)
        core.out[at:at + 40] = b"\x02\xff" * 20
        events = self.load(subject.per_thread(core))
        self.assertEqual(gaps(events), ["damaged"])
        self.ends_are_right(events, subject, 100)

    def test_damaged_record(self) -> None:
        subject = nest()
        data = subject.per_thread(Core(period=300), piece=500)
        data.records[-5] = b"\xff" * len(data.records[-5])
        events = self.load(data)
        self.assertIn("is damaged", self.said)
        self.assertEqual(gaps(events), ["missing"])
        self.ends_are_right(events, subject, 100)

    def test_lost_switches(self) -> None:
        """The thread that ran is unknown, so its code is not taken from the one before."""
        machine = Machine()
        nest().load(machine.data)
        first, second, third = parts(nest(), 3)
        machine.turn(100, 100, 0, first)
        kept = len(machine.data.records)
        machine.turn(200, 200, 0, second)
        del machine.data.records[kept:]
        machine.data.add(perf_data.LOST, perf_data.words(1, 3), replace(MAIN, time=machine.time))
        machine.turn(100, 100, 0, third)
        events = self.load(machine.finish())
        self.assertIn("perf lost 3 records", self.said)
        self.assertIn("missing", gaps(events))
        self.assertEqual(around_gap(events)[0], Subject(first, []).branches)
        self.assertLessEqual(len(branches(events)), len(Subject(first + third, []).branches))
        self.assertGreater(len(around_gap(events)[1]), 100)

    def test_endless_loop(self) -> None:
        (self.folder / "spin.s").write_text("_start: jmp _start\n")
        path = build("spin", "-nostdlib", "-static", "-Wl,-e,0", str(self.folder / "spin.s"))
        subject = Subject([Insn(0x1000, b"\x74\x00"), Insn(0x1002, b"\x0f\x05")],
                          [Mapping(0x1000, 0x2000, 0x1000, str(path), perf_data.build_id_of(path))])
        self.assertEqual(gaps(self.load(subject.per_thread(Core()))), ["damaged"])


class Binaries(ImportCase):
    def setUp(self) -> None:
        super().setUp()
        self.program = self.folder / "bin/program"
        self.program.parent.mkdir()
        self.subject = nest().moved_to(self.program)
        self.data = self.subject.per_thread(Core())

    def put(self, subject: Subject, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(subject.maps[0].path, path)

    def is_a_gap(self, cause: str, data: PerfData | None, *options: str) -> None:
        events = self.load(data, *options)
        self.assertRegex(self.said, f"{self.program} is a gap, as .*{cause}")
        self.assertEqual(gaps(events), ["no_code"])
        self.assertEqual(self.json_of("info")["instructions"], 0)

    def is_found(self, data: PerfData | None, *options: str) -> None:
        events = self.load(data, *options)
        self.assertTrue(branches(events) == self.subject.branches)
        self.assertEqual({event["sym"] for event in of_type(events, "branch")},
                         {"_start", "outer", "inner"})

    def test_missing(self) -> None:
        self.is_a_gap("cannot be found", self.data)

    def test_another_build(self) -> None:
        self.put(nest(70), self.program)
        self.is_a_gap("another build", self.data)
        self.put(nest(70), self.folder / "root" / self.program.relative_to("/"))
        self.is_a_gap("another build", None, "--sysroot", "root")

    def test_sysroot(self) -> None:
        self.put(nest(70), self.program)
        self.put(nest(), self.folder / "root" / self.program.relative_to("/"))
        self.is_found(self.data, "--sysroot", "root")

    def test_build_id_cache(self) -> None:
        name = self.subject.maps[0].build_id.hex()
        self.put(nest(70), self.program)
        self.put(nest(), self.cache / ".build-id" / name[:2] / name[2:] / "elf")
        self.is_found(self.data)

    def test_no_build_id(self) -> None:
        def recorded_with(inode: int) -> PerfData:
            mapping = replace(self.subject.maps[0], build_id=b"", inode=inode)
            return Subject(self.subject.insns, [mapping]).per_thread(Core())

        self.put(nest(), self.program)
        inode = self.program.stat().st_ino
        self.is_a_gap("not the file that was mapped", recorded_with(inode + 1))
        self.is_found(None, "--sysroot", "/")
        self.is_found(recorded_with(inode))
        os.utime(self.program, (0, self.input.stat().st_mtime + 1))
        self.is_a_gap("newer than the recording", None)

    def test_missing_library(self) -> None:
        """All that is left is in its right order."""
        subject = sorter()
        (libc,) = [each for each in subject.maps if "libc.so" in each.path]
        maps = [replace(each, path="/nowhere/libc.so.6") if each == libc else each
                for each in subject.maps]
        events = self.load(Subject(subject.insns, maps).per_thread(Core()))
        self.assertEqual(set(gaps(events)), {"no_code"})
        others = [branch for branch in subject.branches if not libc.start <= branch[0] < libc.end]
        left = iter(others)
        self.assertTrue(all(branch in left for branch in branches(events) if branch[1]))
        self.assertGreater(len(branches(events)), len(others) // 2)


class Refusals(ImportCase):
    def test_no_trace(self) -> None:
        data = PerfData(0, [], 0, False, False)
        data.name(MAIN, "samples")
        self.input.write_bytes(data.file())
        self.refused("holds no hardware trace; record one with 'perf record -e intel_pt", "import")
        self.assertIn("perf record -e cs_etm", self.warnings)
        self.input.write_bytes(PerfData(4, [], 0, False, False).file())
        self.refused("holds Arm SPE samples", "import")
        self.assertEqual(os.listdir(self.folder), ["perf.data"])

    def test_no_recording(self) -> None:
        self.refused("perf.data: No such file", "import")
        for contents in (b"", b"PERF", b"\x7fELF" * 100):
            self.input.write_bytes(contents)
            self.refused("is not a perf.data file", "import")
        self.refused("one recording", "import", "a", "b", status=2)

    def test_no_decoder(self) -> None:
        self.input.write_bytes(nest().per_thread(Core()).file())
        (self.folder / "libipt.so.2").write_text("no library")
        self.refused("Intel PT needs libipt.so.2", "import",
                     env={**self.environment, "LD_LIBRARY_PATH": str(self.folder)})

    def test_existing_output(self) -> None:
        output, old = self.folder / "itrace.data", self.folder / "itrace.data.old"
        output.write_text("earlier")
        self.input.write_bytes(b"nothing")
        self.refused("is not a perf.data file", "import")
        self.assertEqual((output.read_text(), old.exists()), ("earlier", False))
        self.load(nest().per_thread(Core()))
        self.assertEqual(old.read_text(), "earlier")
        self.refused("is the recording itself", "import", "-o", "perf.data")
        shutil.copy(nest().maps[0].path, self.folder / "program")
        self.refused("is a program", "import", "-o", "program")
        piped = self.itrace("import", "-o", "-").stdout
        self.assertTrue(branches(self.jsonl("-", input=piped)) == nest().branches)
