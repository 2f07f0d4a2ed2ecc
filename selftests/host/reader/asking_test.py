# SPDX-License-Identifier: GPL-2.0
"""What dump finds by seeking, held against its plain listing; and what it says of its doubts."""

import json
import random
from pathlib import Path
from typing import Any

import encoder as e
import script as s
import world as w
from case import Case
from crowd import Crowd
from library import STORE

PLACE = 0x5040


class Seeking(Case):
    def dump(self, *arguments: str | Path) -> list[Any]:
        lines = self.itrace("dump", "--json", *arguments).stdout.splitlines()
        return list(map(json.loads, lines))

    def insns(self, *arguments: str | Path) -> list[Any]:
        return [event for event in self.dump(*arguments) if event["type"] == "insn"]

    def test_json_is_that_of_convert(self) -> None:
        paths = self.files(*w.World(1, self.folder).streams())
        events = self.dump(*paths)
        positions = [event.pop("pos") for event in events if event["type"] == "insn"]
        self.assertEqual(positions, list(range(len(positions))))
        self.same(events, self.jsonl(*paths))

    def test_at_context_and_last(self) -> None:
        crowd, dice = Crowd(1, stretches=150), random.Random(1)
        crowd.pad()
        paths = self.files(*crowd.streams())
        every = self.insns("--stack", *paths)
        self.assertEqual(self.insns("--stack", "--at=-1", *paths), every[-1:])
        for at in 1, *dice.sample(range(len(every)), 6):
            own = [each for each in every if each["tid"] == every[at]["tid"]]
            index = own.index(every[at])
            self.assertEqual(self.insns("--stack", f"--at={at}", "--context=9", *paths),
                             own[max(index - 9, 0):index + 10])
            self.assertEqual(self.insns("--stack", f"--at={at}", "--last=20", *paths),
                             every[:at][-20:])
            self.assertEqual(self.insns("--stack", f"--tid={own[0]['tid']}", "--last=20", *paths),
                             own[-20:])
            self.assertRegex(self.itrace("dump", "--number", f"--at={at}", *paths).stdout.decode(),
                             f"^{at}  [^\n]*{every[at]['ip']}[^\n]*\n$")
        self.refused("outside the trace", "dump", f"--at={len(every) + 1}", *paths)
        for text in "-0", "1.5", "x", "":
            self.refused("takes a position", "dump", f"--at={text}", *paths, status=2)

    def test_last_stores(self) -> None:
        for seed in range(3):
            world = w.World(seed, self.folder)
            paths = self.files(*world.streams())
            stored = [deed.address for deed in world.deeds if deed.what == STORE]
            for address in stored[0], stored[-1]:
                options = ["--stores", f"--address={address & -w.SIZE:#x}+{w.SIZE}",
                           *map(str, paths)]
                every = [each for each in self.dump(*options) if "mem" in each or "addr" in each]
                self.assertGreater(len(every), 7)
                self.assertEqual([each for each in self.dump("--last=7", *options)
                                  if each["type"] != "signal"], every[-7:])

    def test_registers_that_a_trace_lacks(self) -> None:
        paths = self.files(e.whole_thread(e.visits([0x1000])))
        for option in "--number", "--at=0", "--json":
            self.refused("record", "dump", "--regs", option, *paths)


class Doubts(Case):
    def begin(self) -> s.Script:
        trace = s.Script()
        trace.turn()
        trace.list_regions((0x5000, 0x6000, s.R | s.W, s.ANONYMOUS))
        return trace

    def ask(self, trace: s.Script, *options: str) -> str:
        trace.end()
        return self.itrace("dump", f"--who-wrote={PLACE:#x}", *options,
                           *self.files(*trace.streams())).stdout.decode()

    def test_only_what_follows_the_store_counts(self) -> None:
        deeds: dict[str, Any] = {
            "gaps": lambda t: t.write(e.event(e.LOST, 1), e.event(e.RESUME, s.CODE)),
            "filters": lambda t: t.write(e.event(e.SKIPPED, 9)),
            "windows": lambda t: t.write(e.event(e.WINDOW, 0, 1), e.event(e.WINDOW, 1, 2)),
            "ioctl at position 2 may have": lambda t: t.call(s.IOCTL,
                                                             writes=e.memory(e.PERHAPS, 0, 0)),
            "madvise at position 2 unmapped or replaced": lambda t: t.call(s.MADVISE, 0x5000,
                                                                           0x1000, 4),
            "position 2 loaded another value": lambda t: t.load(PLACE, b"b")}
        for words, deed in deeds.items():
            for is_after in False, True:
                trace = self.begin()
                trace.step()
                if not is_after:
                    deed(trace)
                trace.store(PLACE, b"a")
                if is_after:
                    deed(trace)
                trace.step()
                self.assertIn("w1 0x5040=0x61", self.ask(trace))
                self.assertIn(words if is_after else "", self.warnings)
                self.assertEqual(bool(self.warnings), is_after, words)

    def test_call_that_wrote_elsewhere(self) -> None:
        trace = self.begin()
        trace.store(PLACE, b"a")
        trace.call(s.READ, writes=e.memory(e.BY_CALL, PLACE + 1, 1, b"b"))
        self.assertIn("w1 0x5040=0x61", self.ask(trace))
        self.assertEqual(self.warnings, "")

    def test_load_of_its_own_store_orders_nothing(self) -> None:
        for stores_first in False, True:
            trace = self.begin()
            trace.store(PLACE, b"a")
            trace.turn(8, cpu=1)
            if stores_first:
                trace.store(PLACE, b"a")
            trace.load(PLACE, b"a")
            trace.store(PLACE, b"b")
            trace.end()
            trace.turn()
            self.assertIn("w1 0x5040=0x62", self.ask(trace))
            self.assertEqual("unordered" in self.warnings, stores_first, self.warnings)

    def test_stores_with_nothing_to_order_them(self) -> None:
        for is_ordered in False, True:
            trace = self.begin()
            trace.store(PLACE, b"a")
            if is_ordered:
                trace.turn()
                trace.step()
            trace.turn(8, cpu=1)
            trace.store(PLACE, b"b")
            trace.end()
            trace.turn()
            self.assertIn("w1 0x5040=0x62", self.ask(trace))
            self.assertEqual("7/7 wrote there at position 0, and the two are unordered"
                             in self.warnings, not is_ordered, self.warnings)
