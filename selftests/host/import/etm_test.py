# SPDX-License-Identifier: GPL-2.0
"""CoreSight: the packets of one counted loop give its known counts and cycles."""

import subprocess
from dataclasses import replace

import coresight
import perf_data
from coresight import (AFTER_CALL, INTERRUPT, LEAF, LOOP, OVERFLOW, ROUNDS, START, SYSTEM_CALL,
                       begin, counted, frames, rounds, timestamp)
from importing import ImportCase, around_gap, branches, counts, gaps, of_type
from model import Event
from perf_data import RAW, PerfData, Place, words
from traced import MAIN, perf_home

ROUND = [(LOOP, LEAF), (LEAF + 4, AFTER_CALL), (AFTER_CALL + 4, LOOP)]
WHOLE = begin(START, 100) + rounds(0, ROUNDS) + SYSTEM_CALL


def one_fragment(packets: bytes, ete: bool = False, flags: int = 0, piece: int = 256) -> PerfData:
    data = coresight.recording(per_cpu=False, ete=ete)
    data.name(MAIN, "counted", execs=True)
    data.map(MAIN, counted())
    packets = packets if ete else frames((0x10, packets))
    data.fragment(MAIN, 0, len(packets), flags | RAW * ete)
    data.trace(MAIN, packets, piece=piece)
    data.exit(MAIN)
    return data


class CoreSight(ImportCase):
    def has_the_loop(self, events: list[Event], tid: int = 100) -> None:
        self.assertEqual(self.said, "")
        self.assertEqual(branches(events, tid), (ROUND * ROUNDS)[:-1])
        self.assertEqual(counts(events, tid),
                         [(10, 4), (6, 2), *[(10, 3), (6, 2)] * (ROUNDS - 1), (7, 2)])
        info = self.json_of("info")
        self.assertTrue(info["complete"])
        self.assertEqual([(each["instructions"], each["cycles"]) for each in info["threads"]
                          if each["tid"] == tid], [(3 + 5 * ROUNDS, 7 + 16 * ROUNDS)])

    def test_etm_in_frames(self) -> None:
        self.has_the_loop(self.load(one_fragment(WHOLE)))

    def test_a_long_fragment(self) -> None:
        self.input.write_bytes(one_fragment(WHOLE * 100, piece=50_000).file())
        self.itrace("import")
        info = self.json_of("info")
        self.assertEqual((info["instructions"], info["lost"]), (100 * (3 + 5 * ROUNDS), 0))

    def test_perf_decodes_the_same(self) -> None:
        self.load(one_fragment(WHOLE, piece=1 << 20))
        lines = subprocess.check_output(["perf", "script", "-f", "-i", self.input, "--itrace=i1i",
                                         "-F", "ip"], env=perf_home(self.folder),
                                        stderr=subprocess.DEVNULL)
        self.assertEqual([int(ip, 16) for ip in lines.split()],
                         [START, *[LOOP, LEAF, LEAF + 4, AFTER_CALL, AFTER_CALL + 4] * ROUNDS,
                          AFTER_CALL + 8, AFTER_CALL + 12])

    def test_ete_from_a_trbe(self) -> None:
        self.has_the_loop(self.load(one_fragment(WHOLE, ete=True)))

    def test_cpus_that_share_a_sink(self) -> None:
        """Two threads change places. The kernel has chosen the trace ids."""
        data = coresight.recording(per_cpu=True)
        data.records.append(perf_data.record(perf_data.TIME_CONV, words(0, 10, 0)))
        data.name(MAIN, "counted", execs=True)
        data.map(MAIN, counted())
        data.fork(replace(MAIN, time=2000), 100, 101)
        for cpu in (0, 1):
            data.add(perf_data.HW_ID, words(1 << 56 | 7 << 8 | 5 + cpu), replace(MAIN, cpu=cpu))
        first = frames((5, begin(START, 100) + rounds(0, 10)),
                       (6, begin(START, 101) + rounds(0, 60)),
                       (5, rounds(10, 30) + INTERRUPT), (6, INTERRUPT))
        second = frames((6, begin(LOOP, 100) + rounds(30, 50) + timestamp(50_000)),
                        (5, begin(LOOP, 101) + rounds(60, ROUNDS) + SYSTEM_CALL),
                        (6, rounds(50, ROUNDS) + SYSTEM_CALL))
        # The later fragment is the first in the file.
        for packets, at in ((second, Place(100, 101, 0, 900_000)),
                            (first, Place(100, 101, 1, 9000))):
            data.fragment(at, 0, len(packets))
            data.trace(at, packets)
        events = self.load(data)
        self.has_the_loop(events, 100)
        self.has_the_loop(events, 101)
        last = of_type(events, "cycles", 100)[-1]
        self.assertEqual((last["cpu"], last["time"]), (1, 500_000))

    def test_overflow(self) -> None:
        events = self.load(one_fragment(begin(START, 100) + rounds(0, 10) + OVERFLOW +
                                        begin(LOOP, 100) + rounds(90, ROUNDS) + SYSTEM_CALL))
        self.assertEqual(gaps(events), ["overflow"])
        self.assertEqual(around_gap(events), (ROUND * 10, (ROUND * 10)[:-1]))

    def test_bad_packet(self) -> None:
        events = self.load(one_fragment(begin(START, 100) + rounds(0, 10) + b"\x00\x42" +
                                        rounds(10, 20) + begin(LOOP, 100) + rounds(90, ROUNDS) +
                                        SYSTEM_CALL, ete=True))
        self.assertEqual(gaps(events), ["damaged"])
        self.assertEqual(around_gap(events), (ROUND * 10, (ROUND * 10)[:-1]))

    def test_full_buffer_and_cut_file(self) -> None:
        events = self.load(one_fragment(WHOLE, ete=True, flags=perf_data.TRUNCATED))
        self.assertEqual(gaps(events), ["full"])
        events = self.load(one_fragment(WHOLE).file()[:-900])
        self.assertEqual(gaps(events), ["missing"])
        self.assertEqual(branches(events)[:60], ROUND * 20)

    def test_another_build(self) -> None:
        data = one_fragment(WHOLE)
        data.build_ids[counted().path] = b"another"
        events = self.load(data)
        self.assertIn("another build", self.said)
        self.assertEqual((gaps(events), branches(events)), (["no_code"], []))
