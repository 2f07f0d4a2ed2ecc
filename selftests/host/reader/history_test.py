# SPDX-License-Identifier: GPL-2.0
"""The history of random traces, held against their true state and a plain model."""

import ctypes
import errno
import itertools
import os
import random
import time
from typing import Any

import library as lib
import script as s
import world as w
from case import Case
from crowd import Crowd
from library import History, Reader
from world import World

SEGMENTS = 1, 7, 50, 0


def used(area: int) -> range:
    return range(area + w.FIRST_USED, area + w.FIRST_USED + w.USED)


def answers(history: History, world: World) -> Any:
    """One question for each part of the index"""
    return [(history.threads(at), history.mappings(pid, at),
             history.memory(pid, at, used(w.OLD)[0], w.USED),
             [hit.position for hit in history.hits(lib.STORE, at, [(used(w.DATA)[9], 1)])],
             history.loads(), history.stack_at(at))
            for at in (5, world.position // 2, world.position - 1)
            for pid in [min(world.snapshots[at].processes)]]


class RandomTraces(Case):
    def worlds(self, count: int) -> Any:
        for seed in range(count):
            world = World(seed, self.folder, unrest=0.04 * (seed % 3))
            with History(self.files(*world.streams()), SEGMENTS[seed % len(SEGMENTS)]) as history:
                yield world, history, random.Random(seed)

    def test_memory(self) -> None:
        known = unknown = 0
        for world, history, dice in self.worlds(12):
            for position in [world.position, *dice.sample(range(world.position), 12)]:
                snapshot = world.snapshots[position]
                pid = dice.choice(list(snapshot.processes))
                space, memory, unseen = snapshot.processes[pid]
                for area, truth in memory.items():
                    got = history.memory(pid, position, used(area)[0], w.USED)
                    self.assertEqual(got, [byte if seen is not None else None
                                           for byte, seen in zip(truth, got)])
                    self.assertEqual(got, [world.known(space, snapshot.deeds, unseen, at, position)
                                           for at in used(area)], (position, hex(area)))
                    unknown += got.count(None)
                    known += len(got) - got.count(None)
        self.assertGreater(min(known, unknown), 5000)

    def test_threads_and_mappings(self) -> None:
        for world, history, dice in self.worlds(8):
            insns = [deed for deed in world.deeds if deed.what == lib.INSN]
            for position in dice.sample(range(world.position), 30):
                snapshot = world.snapshots[position]
                ending = [(deed.pid, deed.tid, True) for deed in world.deeds
                          if deed.what == lib.EXIT and deed.position == position]
                self.assertCountEqual(history.threads(position), snapshot.threads + ending)
                for pid, (_, memory, _) in snapshot.processes.items():
                    self.assertEqual([each[:2] for each in history.mappings(pid, position)],
                                     [(area, area + w.SIZE) for area in sorted(memory)])
                tid = dice.choice(snapshot.threads)[1]
                own = [deed.position for deed in insns if deed.tid == tid]
                self.assertEqual(history.around(tid, position), (
                    max((each for each in own if each < position), default=lib.NOWHERE),
                    min((each for each in own if each >= position), default=lib.NOWHERE)))

    def check_search(self, world: World, history: History, dice: random.Random) -> int:
        what, start = dice.getrandbits(18) & dice.getrandbits(18), dice.randint(0, world.position)
        backwards, distance = dice.random() < 0.5, dice.choice([0, 0, 30])
        someone = dice.choice(world.deeds)
        pid, tid = dice.choice([(0, 0), (someone.pid, 0), (0, someone.tid)])
        ranges = [(dice.choice(used(area)), dice.randint(1, 3), dice.choice([0, someone.pid]),
                   *dice.choice([(0, 0), (100, 300)]))
                  for area in dice.sample([w.OLD, w.HEAP, w.DATA], dice.randrange(3))]
        addresses = [deed.address + dice.randrange(2) for deed in dice.sample(world.deeds, 6)]

        def fits(deed: w.Deed) -> bool:
            away = start - deed.position - deed.by_insn / 2 + 0.25
            if deed.what == lib.INSN and deed.address not in addresses:
                return False
            if deed.what & w.RANGED and ranges and not any(
                    low < deed.address + deed.length and deed.address < low + size and
                    owner in (0, deed.pid) and begin <= deed.position < (end or lib.NOWHERE)
                    for low, size, owner, begin, end in ranges):
                return False
            return bool(deed.what & what and pid in (0, deed.pid) and tid in (0, deed.tid) and
                        0 < (away if backwards else -away) < (distance or lib.NOWHERE))

        def key(hit: Any) -> Any:
            return hit.what, hit.position, hit.by_insn, hit.tid, hit.address, hit.length

        wanted = [key(deed) for deed in world.deeds if fits(deed)][::-1 if backwards else 1][:15]
        hits = history.hits(what, start, ranges, addresses, backwards=backwards, pid=pid, tid=tid,
                            distance=distance)
        self.assertEqual(list(map(key, itertools.islice(hits, 15))), wanted)
        return len(wanted)

    def test_searches(self) -> None:
        self.assertGreater(sum(self.check_search(*each) for each in self.worlds(8)
                               for _ in range(40)), 1500)

    def test_follower(self) -> None:
        """It is never wrong, and where nothing is hidden it knows all that was stored."""
        for seed in range(6):
            world, follower = World(seed, self.folder, unrest=0.05 * (seed % 2)), lib.POINTER()
            with Reader(self.files(*world.streams()), lib.MEMORY | lib.REGISTERS) as reader:
                lib.call("follower_open", ctypes.byref(follower), reader.handle, 1)
                for event in reader.events():
                    if event[0].type == 1:
                        self.check_follower(world, follower, event[0].pid,
                                            lib.LIBRARY.itrace_position(reader.handle))
                    lib.call("follow", follower, event)
                lib.LIBRARY.itrace_follower_close(follower)

    def check_follower(self, world: World, follower: Any, pid: int, position: int) -> None:
        snapshot = world.snapshots[position]
        space, memory, unseen = snapshot.processes[pid]
        area = list(memory)[position % len(memory)]
        got = lib.bytes_by("followed_memory", follower, pid, used(area)[0], size=w.USED)
        self.assertEqual(got, [byte if seen is not None else None
                               for byte, seen in zip(memory[area], got)], position)
        for address, byte in list(zip(used(area), got))[position % 8::8]:
            last = world.nearest(space, range(snapshot.deeds - 1, -1, -1), address)
            if last is not None and world.deeds[last].value and not unseen and area != w.SHARED:
                self.assertIsNotNone(byte, (position, address))

    def test_stacks_after_a_seek(self) -> None:
        for seed in range(4):
            crowd, dice = Crowd(seed), random.Random(seed)
            paths = self.files(*crowd.streams())
            with Reader(paths, lib.STACKS) as reader:
                stacks = [reader.stack() for _ in reader.insns()]
            with History(paths, 20, flags=lib.STACKS, at_once=seed > 1) as history:
                history.threads(0)
                for position in [*dice.sample(range(len(stacks)), 60), 3, len(stacks) - 1]:
                    self.assertEqual(history.stack_at(position), stacks[position])
                self.assertLess(history.decoded(), len(stacks) / 2)


class Index(Case):
    def setUp(self) -> None:
        super().setUp()
        self.world = World(1, self.folder, steps=120)
        self.paths = self.files(*self.world.streams())
        self.kept = self.folder / "kept"

    def history(self) -> History:
        return History(self.paths, 20, self.kept, lib.STACKS)

    def answers(self) -> Any:
        with self.history() as history:
            return answers(history, self.world)

    def test_it_is_kept_for_its_owner(self) -> None:
        first = self.answers()
        made = {path: path.stat().st_ino for path in self.kept.iterdir()}
        self.assertEqual(sorted(path.suffix for path in made), [".stacks", ".touches"])
        self.assertEqual({path.stat().st_mode & 0o777 for path in made}, {0o600})
        self.assertEqual(self.answers(), first)
        self.assertEqual({path: path.stat().st_ino for path in self.kept.iterdir()}, made)

    def test_damage_changes_no_answer(self) -> None:
        right, dice = self.answers(), random.Random(0)
        whole = {path: path.read_bytes() for path in sorted(self.kept.iterdir())}
        for _ in range(150):
            for path, data in whole.items():
                at, other = dice.randrange(len(data)), dice.randrange(len(data))
                path.write_bytes(dice.choice([
                    data[:at], data[at:], data[:at] + data[other:], dice.choice([*whole.values()]),
                    data[:at] + bytes(40) + data[at + 40:],
                    data[:at] + data[other:][:60] + data[at + 60:],
                    *[data[:at] + bytes([data[at] ^ 1 << other % 8]) + data[at + 1:]] * 6]))
            self.assertEqual(self.answers(), right)

    def test_that_of_another_trace_is_not_used(self) -> None:
        self.answers()
        stale = {path.suffix: path.read_bytes() for path in self.kept.iterdir()}
        self.world = World(2, self.folder, steps=120)
        self.files(*self.world.streams())
        with History(self.paths, flags=lib.STACKS) as history:
            right = answers(history, self.world)
        self.assertEqual(self.answers(), right)
        for path in self.kept.iterdir():
            path.write_bytes(stale[path.suffix])
        self.assertEqual(self.answers(), right)

    def test_the_oldest_are_dropped(self) -> None:
        self.kept.mkdir()
        for age, name in enumerate(["1" * 16 + ".stacks", "2" * 16 + ".touches", "notes"]):
            with open(self.kept / name, "wb") as file:
                file.truncate(1200 << 20)
            os.utime(self.kept / name, (0, 1000 - age))
        self.answers()
        self.assertEqual([path.name[0] for path in sorted(self.kept.iterdir())
                          if path.stat().st_size > 1 << 20], ["1", "n"])

    def test_drafts_of_killed_readers_are_dropped(self) -> None:
        self.kept.mkdir()
        old, large, fresh = (self.kept / f"{digit * 16}.touches.9.draft" for digit in "123")
        for path, size, age in (old, 1, 7200), (large, 3 << 30, 60), (fresh, 1, 0):
            with open(path, "wb") as file:
                file.truncate(size)
            os.utime(path, (0, time.time() - age))
        self.answers()
        self.assertEqual(list(self.kept.glob("*.draft")), [fresh])

    def test_interruption(self) -> None:
        right = self.answers()
        for patience, at_once in itertools.product(range(12), (False, True)):
            with History(self.paths, 20, flags=lib.STACKS, at_once=at_once) as history:
                history.patience = patience
                with self.assertRaises(OSError) as caught:
                    answers(history, self.world)
                self.assertEqual(caught.exception.errno, errno.EINTR)
                history.patience = lib.NOWHERE
                self.assertEqual(answers(history, self.world), right)

    def test_what_cannot_matter_is_not_decoded(self) -> None:
        trace = s.Script()
        trace.turn()
        trace.store(0x100, b"a")
        trace.step(ip=0x9000)
        for _ in range(500):
            trace.store(0x101, b"b")
            trace.load(0xff, b"c")
        trace.end()
        with History(self.files(*trace.streams()), 10) as history:
            history.threads(1000)
            history.polls = 0
            self.assertEqual([hit.position for hit in history.hits(
                lib.STORE | lib.LOAD | lib.INSN | lib.SIGNAL, 1000, [(0x100, 1)], [0x9000],
                backwards=True)], [1, 0])
            for position in range(1000, 990, -1):
                self.assertEqual(history.memory(7, position, 0xfe, 4), [None, *b"cab"])
            self.assertLessEqual(history.polls, 3)
