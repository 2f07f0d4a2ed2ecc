# SPDX-License-Identifier: GPL-2.0
"""The order of stretches, positions, and seeking in whole and in damaged traces."""

import random
import struct
import zlib
from pathlib import Path

import encoder as e
from case import HERE, output_of
from crowd import NEVER, Crowd
from jit_test import PID, dump, load
from library import History, Reader
from model import Model
from walking import ALL, BLOCKS, REGISTERS, STACKS, Line, Walking

# A thread's first chunk after a seek may tell these as news.
RESTATED = {"comm", "tag"}


def sections_of(data: bytes) -> list[bytes]:
    sections = []
    while data:
        size = 48 + e.SECTION.unpack_from(data)[6]
        sections.append(data[:size])
        data = data[size:]
    return sections


def summary_end(section: bytes) -> int:
    _, skip, _, _, kind, *_ = e.SECTION.unpack_from(section)
    return int(8 + skip) if kind == e.CHUNKS else 48


def all_in_place(lines: list[Line]) -> bool:
    """Whether a crowd has instructions, and they have the positions that they store"""
    stores = [line for line in lines if line.kind == "insn" and line.position % 2 == 0]
    return bool(stores) and all(line.detail.endswith(f"={line.position}") for line in stores)


class Seeker(Walking):
    def check_seeks(self, *contents: bytes, flags: int = 0, whole: bool = True,
                    piped: bool = False) -> float:
        """Returns the largest share of the trace that a seek decoded."""
        def kept(lines: list[Line]) -> list[Line]:
            if not whole:
                return [line._replace(thread="") for line in lines if line.kind == "insn"]
            return [line for line in lines if line.kind not in RESTATED | {"enter", "leave"}]

        (_, events), (told, _) = self.walk(f"{ALL},length", *contents, flags=flags)
        length, events = int(told.split()[1]), kept(events)
        insns = [index for index, line in enumerate(events) if line.kind == "insn"]
        choose = random.Random(length)
        positions = [length, 0, 1, 90, 95, 400, *(choose.randrange(length) for _ in range(60))]
        positions = [min(position, length) for position in positions]
        steps = "".join(f"{position},+40," for position in positions) + str(length + 1)
        _, *parts, beyond = self.walk("again," * piped + steps, *contents, flags=flags,
                                      piped=piped)
        self.assertEqual((len(parts), beyond[0]), (len(positions), "beyond"))
        for position, (remark, lines) in zip(positions, parts):
            first = max((i + 1 for i in insns if events[i].position < position), default=0)
            got = kept(lines)
            self.assertEqual(got, events[first:first + len(got)], f"at {position}")
            self.assertTrue(len(lines) == 40 or first + len(got) == len(events))
            if whole:
                self.assertEqual(int(remark.split()[1]), position)
        if whole:
            self.assertNotRegex(self.warnings, "damaged|lacks|cut short")
        return max(int(remark.split()[3]) for remark, _ in parts) / length


class Order(Walking):
    def test_stretches_come_in_true_order_with_their_bounds(self) -> None:
        for seed in range(6):
            crowd = Crowd(seed, cpus=1 + seed)
            (_, lines), = self.walk(f"ends,{ALL}", *crowd.streams())
            self.assertEqual([(line.position, line.kind, line.tid, [line.begin, line.end])
                              for line in lines if line.kind in ("insn", "syscall", "sysret",
                                                                 "fault")],
                             [(it.position, it.kind, it.tid, it.bounds) for it in crowd.expected])
            self.assertTrue(all_in_place(lines))
            info = self.info(*crowd.streams())
            self.assertEqual((info["instructions"], info["complete"], self.warnings),
                             (crowd.position, True, ""))

    def test_every_shape_of_input(self) -> None:
        crowd = Crowd(7)
        streams, recorded = crowd.streams(), self.pack(*crowd.streams())
        wanted = self.sequence(*streams)
        chunks = [bytes(chunk) for cpu in crowd.cpus for chunk in cpu.chunks]
        random.Random(7).shuffle(chunks)
        for contents in ([recorded], [b"".join(streams)], [b"".join(chunks)], [*streams, recorded],
                         [output_of("zstd", "-dc", *self.files(recorded))],
                         streams[::-1]):
            self.assertEqual(self.sequence(*contents), wanted)
            self.assertEqual(self.warnings, "")

    def test_a_threads_time_and_stack_do_not_depend_on_the_others(self) -> None:
        crowd = Crowd(8)
        merged = self.sequence(*crowd.streams(), flags=STACKS)
        merged_times = self.itrace("report", "--json", "--time", "--by", "tid",
                                   *self.files(*crowd.streams())).stdout
        for chunk in (chunk for cpu in crowd.cpus for chunk in cpu.chunks):
            chunk.stamp = None
        apart = self.sequence(*crowd.streams(), flags=STACKS)
        self.assertNotEqual([line.tid for line in merged], [line.tid for line in apart])
        one, other = ([(line.tid, line.detail, line.time, line.stack.count("/"))
                       for line in sorted(lines, key=lambda line: line.tid) if line.kind == "insn"]
                      for lines in (merged, apart))
        self.assertEqual(one, other)
        self.assertEqual(merged_times, self.itrace("report", "--json", "--time", "--by", "tid",
                                                   *self.files(*crowd.streams())).stdout)

    def test_blocks_have_their_first_position(self) -> None:
        crowd = Crowd(9)
        self.assertEqual([line.position for line in self.sequence(*crowd.streams(), flags=BLOCKS)
                          if line.kind == "block"], list(range(0, crowd.position, 2)))


class Seeking(Seeker):
    def test_without_decoding_what_lies_before(self) -> None:
        for seed in range(4):
            streams = Crowd(seed, stretches=1200, cpus=1 + seed).streams()
            self.assertLess(self.check_seeks(*streams), 0.5)
            self.assertLess(self.check_seeks(self.pack(*streams, buffers=1000)), 0.5)

    def test_second_reader_of_a_pipe(self) -> None:
        self.check_seeks(self.pack(*Crowd(1).streams()), piped=True)

    def test_with_stacks(self) -> None:
        streams = Crowd(2).streams()
        self.check_seeks(*streams, flags=STACKS)
        for _, lines in self.walk("300,+1,701,+9,501,+9", *streams, flags=STACKS)[2:]:
            depth = next(i for i, line in enumerate(lines) if line.kind != "enter")
            self.assertEqual(lines[depth].stack.count("/"), depth + 1)

    def test_a_saved_stack_does_not_outlast_a_hole(self) -> None:
        """One CPU's first half is gone, as in a ring."""
        for seed in range(3):
            crowd = Crowd(seed, threads=8)
            del crowd.cpus[0].chunks[:len(crowd.cpus[0].chunks) // 2]
            paths = self.files(*crowd.streams())
            with Reader(paths, STACKS) as reader:
                stacks = {position: reader.stack() for position in reader.insns()}
            with History(paths, 20, flags=STACKS) as history:
                for position in list(stacks)[::-5]:
                    self.assertEqual(history.stack_at(position), stacks[position], position)

    def test_further_back_for_registers(self) -> None:
        streams = Crowd(5, stretches=600).streams()
        wanted = [line for line in self.sequence(*streams, flags=REGISTERS)
                  if line.kind == "insn" and line.position % 2 and "r15" in line.detail][-200::20]
        self.assertGreater(wanted[0].position, 300)
        steps = ",".join(f"{line.position},+1" for line in reversed(wanted))
        self.assertEqual([lines[0] for _, lines in self.walk(steps, *streams, flags=REGISTERS)[1:]],
                         wanted[::-1])

    def test_names_of_generated_code(self) -> None:
        path = Path(f"/tmp/jit-{PID}.dump")
        self.addCleanup(path.unlink)
        path.write_bytes(dump(*(load(10 * i, 0x1000, f"f{i}") for i in range(3))))
        records = e.mapping(1, 0x1000, 0x1000, 0, e.identity(b"")) + e.visits([0x1000] * 2, 1)
        trace = self.pack(b"".join(
            bytes(e.Chunk(records, pid=PID, sequence=i, span=i, time=10 * i + 1, stamp=i,
                          instructions=2)) for i in range(3)))
        self.assertEqual([lines[0].detail for _, lines in self.walk("5,+1,1,+1,3,+1", trace)[1:]],
                         ["1000=0f2", "1000=0f0", "1000=0f1"])

    def test_chunks_given_twice(self) -> None:
        streams = Crowd(3).streams()
        self.check_seeks(*streams, self.pack(*streams))

    def test_version_2_by_reading(self) -> None:
        self.check_seeks(*Model(1, chunks=100).streams())
        recorded = (HERE / "fixtures/v2-recorded.itrace").read_bytes()
        self.assertEqual({e.SECTION.unpack_from(section)[3] for section in sections_of(recorded)},
                         {1})
        stream = output_of("zstd", "-dc", *self.files(recorded))
        self.assertEqual(e.HEADER.unpack_from(stream)[1], 2)
        self.check_seeks(recorded)
        self.assertEqual({(line.begin, line.end) for line in
                          self.walk(f"ends,{ALL}", recorded)[0][1]}, {(0, NEVER)})

    def test_skip_is_a_position(self) -> None:
        crowd = Crowd(4, stretches=1200)
        files = self.files(*crowd.streams())
        whole = self.jsonl(*files)
        insns = [event for event in whole if event["type"] == "insn"]
        for skip in 1, 2001, crowd.position - 3:
            events = self.jsonl("--skip", str(skip), "--count", "50", *files)
            self.same([event for event in events if event["type"] == "insn"],
                      insns[skip:skip + 50])
            self.assertEqual("start" in [event["type"] for event in events], skip == 1)
        own = [event for event in insns if event["tid"] == 102]
        self.same([event for event in self.jsonl("--tid", "102", "--skip", "1500", *files)
                   if event["type"] == "insn"], own[1500:])
        self.refused(f"of {crowd.position} instructions", "dump", "--skip", "1M", *files)

    def test_windows_are_restated(self) -> None:
        crowd = Crowd(5, stretches=900)
        for cpu in crowd.cpus:
            cpu.chunks = [chunk for chunk in cpu.chunks if chunk.span >= 4]
        events = self.jsonl("--window", "2", *self.files(*crowd.streams()))
        self.assertEqual(len([event for event in events if event["type"] == "insn"]),
                         sum(crowd.expected[index].window == 2 for index in self.left_of(crowd)))

    def left_of(self, crowd: Crowd) -> list[int]:
        """The indexes among those expected of the instructions that are still in the trace"""
        index_at = {it.position: i for i, it in enumerate(crowd.expected) if it.kind == "insn"}
        stored = [int(line.detail.split("=")[1]) for line in self.sequence(*crowd.streams())
                  if line.kind == "insn"][::2]
        return [index_at[position + i] for position in stored for i in (0, 1)]


class Damaged(Seeker):
    def setUp(self) -> None:
        super().setUp()
        self.crowd = Crowd(6, stretches=2500, runs=14, cpus=2)
        self.sections = sections_of(self.pack(*self.crowd.streams(), buffers=1000))
        self.assertGreater(len(self.sections), 6)

    def check_holes(self, *contents: bytes) -> None:
        lines = [line for line in self.sequence(*contents) if line.kind == "insn"]
        self.assertIn("damaged", self.warnings)
        self.assertLess(len(lines), self.crowd.position)
        self.assertTrue(all_in_place(lines[-500:]))

    def test_cut_short(self) -> None:
        data = b"".join(self.sections)
        self.assertLess(self.check_seeks(data[:len(data) * 2 // 3], whole=False), 0.5)
        first, second = self.crowd.streams()
        self.assertLess(self.check_seeks(first[:len(first) // 2], second, whole=False), 0.5)

    def test_lost_frame_leaves_a_hole(self) -> None:
        self.sections[2] = self.sections[2][:-9] + bytes(9)
        data = b"".join(self.sections)
        self.check_holes(data)
        self.assertLess(self.check_seeks(data, whole=False), 0.5)

    def test_bad_records_leave_holes(self) -> None:
        chunks = self.crowd.cpus[0].chunks
        chunks[30].records = b"\0\0"
        chunks[90].records += e.typed(e.STAMP, e.number(1 << 40, 0))
        self.check_holes(*self.crowd.streams())
        chunks[150].instructions += 2
        chunks[210].instructions -= 2
        self.assertLess(self.check_seeks(*self.crowd.streams(), whole=False), 0.5)
        self.info(*self.crowd.streams())
        self.assertEqual(self.warnings.count("is damaged"), 4)

    def test_wrong_summary(self) -> None:
        section, wanted = self.sections[2], self.sequence(*self.crowd.streams())
        end = summary_end(section)
        # The count before it, the group, the CPU, and a slice or two
        for offset in range(48, 48 + 26):
            summary = bytearray(section[48:end - 4])
            summary[offset - 48] ^= 2
            if offset == 55:
                self.sections[2] = section[:48] + summary + section[end - 4:]
                self.assertEqual(self.sequence(b"".join(self.sections)), wanted)
                self.assertIn("the summary at byte", self.warnings)
            self.sections[2] = (section[:48] + summary + struct.pack("<I", zlib.crc32(summary)) +
                                section[end:])
            _, (_, lines) = self.walk(f"{self.crowd.position - 1000},+30", b"".join(self.sections))
            self.assertTrue(all_in_place(lines))
            if self.info(b"".join(self.sections))["complete"]:
                self.assertTrue(all_in_place(self.sequence(b"".join(self.sections))))
