# SPDX-License-Identifier: GPL-2.0
"""Traces that are cut short, damaged, or lack chunks by design; and files that are none."""

import random
from itertools import accumulate

import encoder as e
from case import Case
from model import Event, Model
from script import Script


def without_gaps(events: list[Event]) -> list[Event]:
    return [event for event in events if event["type"] != "lost"]


class Damage(Case):
    def survivors(self, model: Model, gone: set[int]) -> list[Event]:
        """A chunk takes the rest of its span with it."""
        broken, events = set(), []
        for index, chunk in enumerate(model.chunks):
            if index in gone:
                broken.add((chunk.cpu, chunk.span))
            if (chunk.cpu, chunk.span) not in broken:
                events += model.events[index]
        return events

    def test_raw_cut_at_every_offset(self) -> None:
        model = Model(1, chunks=4, cpus=1, threads=1, records=2)
        data, ends = model.stream(0), list(accumulate(len(bytes(c)) for c in model.chunks))
        for size in range(1, len(data)):
            self.same(self.events(data[:size]), model.expected(sum(end <= size for end in ends)))
            self.assertIn("truncated", self.warnings)
        for size in [1, 63, 64, ends[0] + 1, *ends[:-1], len(data) - 1]:
            self.assertFalse(self.info(data[:size])["complete"])

    def test_recorded_cut_at_every_offset(self) -> None:
        model = Model(2, chunks=3, cpus=1, threads=1, records=2)
        sections = e.recorded([(e.CHUNKS, chunk.time, bytes(chunk)) for chunk in model.chunks])
        data, ends = b"".join(sections), list(accumulate(map(len, sections)))
        for size in range(1, len(data)):
            # A frame's last four bytes are only its checksum.
            whole = sum(end - 4 <= size for end in ends[1:-1])
            self.same(self.events(data[:size]), model.expected(whole))
            self.assertIn("truncated", self.warnings)
        for size in ends[:-1]:
            self.assertFalse(self.info(data[:size])["complete"])

    def test_cut_frame_gives_each_of_its_chunks(self) -> None:
        noise = random.Random(3)
        chunks = [e.Chunk(e.typed(999, noise.randbytes(5000)) + e.visits([i], first_id=i),
                          sequence=i, span_index=i, time=i) for i in range(8)]
        data = self.pack(b"".join(map(bytes, chunks)))
        self.assertEqual([self.info(data[:5100 * i + 2500])["instructions"] for i in range(8)],
                         list(range(8)))

    def test_cut_file_before_another(self) -> None:
        model = Model(4, cpus=2)
        last = max(index for index, chunk in enumerate(model.chunks) if chunk.cpu == 0)
        got = self.events(model.stream(0)[:-5] + model.stream(1))
        self.same(without_gaps(got), self.survivors(model, {last}))

    def test_missing_chunk(self) -> None:
        model = Model(5, chunks=30)
        for gone, lost in enumerate(model.chunks):
            data = b"".join(bytes(chunk) for chunk in model.chunks if chunk is not lost)
            events = self.events(data)
            self.same(without_gaps(events), self.survivors(model, {gone}))
            if any(chunk.thread == lost.thread for chunk in model.chunks[gone + 1:]):
                self.assertIn((lost.tid, "missing"),
                              [(event["tid"], event.get("reason")) for event in events])
            self.assertFalse(self.info(data)["complete"])

    def test_damaged_header(self) -> None:
        model = Model(6, chunks=20)
        for gone in range(20):
            chunks = [bytes(chunk) for chunk in model.chunks]
            chunks[gone] = b"junk" + chunks[gone][4:]
            self.same(without_gaps(self.events(b"".join(chunks))), self.survivors(model, {gone}))
            self.assertIn("damaged", self.warnings)

    def test_damaged_record(self) -> None:
        for damage in (e.run(60000), b"\xff" * 11, b"\0\0", e.typed(e.SYSCALL, b"\1"), b"\x08\x7f",
                       e.block(59999, 0, [e.Insn()]),
                       e.typed(e.STEP, e.number(0, 0, 33) + e.number(4, 0) * 33)):
            model = Model(7)
            model.chunks[9].records = damage
            events = self.events(*model.streams())
            self.same(without_gaps(events), self.survivors(model, {9}))
            self.assertIn("damaged", [event.get("reason") for event in events])
            self.assertFalse(self.info(*model.streams())["complete"])

    def test_instruction_without_bytes_is_counted(self) -> None:
        trace = Script()
        trace.turn()
        trace.step(code=b"")
        trace.step(code=b"\x90")
        trace.end()
        for command in ["report"], ["convert", "-f", "callgrind", "-o", "-"]:
            text = self.itrace(*command, *self.files(*trace.streams())).stdout
            self.assertRegex(text.decode(), r"(?m)^ +2  100.00%|^(summary|totals): 2\b")

    def test_changed_bytes_never_pass_for_a_whole_recording(self) -> None:
        model = Model(8, chunks=6, cpus=2)
        data, choose = self.pack(*model.streams()), random.Random(8)
        for _ in range(150):
            changed = bytearray(data)
            changed[choose.randrange(16, len(data))] ^= 1 << choose.randrange(8)
            events = without_gaps(self.events(bytes(changed)))
            self.assertEqual([event for event in events if event not in model.expected()], [])
            if events != model.expected():
                self.assertFalse(self.info(bytes(changed))["complete"])

    def test_missing_section(self) -> None:
        sections = e.recorded([(e.CHUNKS, 1, e.whole_thread(b"")), (99, 0, b"x")])
        del sections[2]
        self.assertFalse(self.info(b"".join(sections))["complete"])

    def test_overwritten_chunks_are_gaps_but_not_damage(self) -> None:
        for seed in range(12):
            model = Model(seed, chunks=90, flags=e.ACCESSES | e.OVERWRITE)
            first_kept = [max(0, cpu.span - seed % 3) for cpu in model.cpus]
            gone = {i for i, chunk in enumerate(model.chunks) if chunk.span < first_kept[chunk.cpu]}
            data = b"".join(bytes(chunk) for i, chunk in enumerate(model.chunks) if i not in gone)
            events = self.events(data)
            self.same(without_gaps(events), self.survivors(model, gone))
            self.assertEqual({event["tid"] for event in events
                              if event.get("reason") == "overwritten"},
                             {model.chunks[i].tid for i in gone} & {x["tid"] for x in events})
            self.assertTrue(self.info(data)["complete"], self.warnings)

    def test_overwritten_end_of_a_span_is_a_gap(self) -> None:
        def summary(sequence: int, flags: int) -> tuple[bool, int]:
            info = self.info(bytes(e.Chunk(e.event(e.START, 0, 0), flags=e.OVERWRITE)) +
                             bytes(e.Chunk(e.event(e.EXIT, 0), sequence=sequence, time=3, span=1,
                                           flags=e.OVERWRITE | flags)))
            return info["complete"], info["lost"]

        self.assertEqual(summary(1, 0), (True, 0))
        self.assertEqual(summary(2, 0), (False, 1))
        self.assertEqual(summary(2, e.OVERRUN), (True, 1))
        # Only another thread's chunks were lost, and that may have been all of it.
        self.assertEqual(summary(1, e.OVERRUN), (True, 1))

    def test_dropped_records_are_gaps_but_not_damage(self) -> None:
        data = bytes(e.Chunk(e.event(e.START, 0, 0) + e.event(e.LOST, 1)))
        self.assertFalse(self.info(data)["complete"])
        info = self.info(data + bytes(e.Chunk(e.event(e.LOST, 1), thread=0, time=2, span_index=1)))
        self.assertEqual((info["complete"], info["lost"], len(info["threads"])), (False, 2, 1))
        self.assertEqual(self.warnings, "")

    def test_files_that_are_no_trace(self) -> None:
        self.refused("not an itrace trace", "info", "/bin/sh")
        self.refused("not an itrace trace", "dump", "/dev/zero")
        self.refused("not an itrace trace", "info", *self.files(e.whole_thread(b""), b"text\n"))
        self.refused("is empty", "info", *self.files(b""))
        self.refused("are empty", "info", *self.files(b"", b""))
        self.refused("standard input is empty", "info", "-", input=b"")
        self.refused("is a directory", "info", ".")
        self.refused("absent: No such file", "info", "absent")
        self.refused("itrace.data: No such file", "report")

    def test_newer_versions(self) -> None:
        newer = bytes(e.Chunk(b"", version=4))
        for data in newer, b"".join(e.recorded([], 4)), b"".join(e.recorded([(2, 1, newer)])):
            self.refused("version 4", "info", *self.files(data))

    def test_version_from_before_the_first_release(self) -> None:
        older = bytes(e.Chunk(b"", version=1))
        for data in older, b"".join(e.recorded([(e.CHUNKS, 1, older)])):
            self.refused("stream of version 1, from before", "info", *self.files(data))
