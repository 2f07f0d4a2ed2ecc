# SPDX-License-Identifier: GPL-2.0
"""--pid, --tid, --window, --skip and --count."""

import json
import random
import re

import encoder as e
from case import Case
from model import Model


class Select(Case):
    def test_threads_and_stretches(self) -> None:
        for seed in range(8):
            model, choice = Model(seed), random.Random(seed)
            tid = choice.choice([100, 101])
            skip, count = choice.randrange(40), choice.randint(1, 99)
            options = ["--pid", "100,102", "--tid", f"9, {tid}, 103", f"--skip={skip}",
                       f"--count={count}", *map(str, self.files(*model.streams()))]
            wanted = [event for event in model.expected() if event["type"] == "insn" and
                      event["tid"] in (tid, 103)][skip:skip + count]
            events = self.jsonl(*options)
            self.same([event for event in events if event["type"] == "insn"], wanted)
            self.assertLessEqual({event["tid"] for event in events}, {tid, 103})

            # Blocks are cut at the same places, with the right accesses.
            profile = self.itrace("convert", "-f", "callgrind", *options).stdout.decode()
            got: dict[str, list[int]] = {}
            for ip, *numbers in re.findall(r"^(0x\w+) 0 (\d+) (\d+) (\d+)$",
                                           re.sub(r"\ncalls=.*\n.*", "", profile), re.M):
                got[ip] = [int(n) + old for n, old in zip(numbers, got.get(ip, [0, 0, 0]))]
            for event in wanted:
                ops = [access["op"] for access in event["mem"]]
                got[event["ip"]] = [n - less for n, less in
                                    zip(got[event["ip"]], (1, ops.count("r"), ops.count("w")))]
            self.assertEqual({n for costs in got.values() for n in costs}, {0})

    def test_stretch_of_a_branch_trace(self) -> None:
        loop = e.block(0, 0x10, [e.Insn()] * 3 + [e.Insn(kind=1)]) + 5 * e.run(0, 2)
        paths = self.files(bytes(e.Chunk(loop + e.event(e.EXIT, 0), flags=0)))
        for skip, count, branches in (3, 1, 1), (4, 3, 0), (2, 10, 3):
            events = self.jsonl(f"--skip={skip}", f"--count={count}", *paths)
            self.assertEqual([event["from"] for event in events], ["0x13"] * branches)

    def test_windows(self) -> None:
        paths = self.files(e.whole_thread(b"".join(
            e.event(e.WINDOW, 1, n) + e.visits([n], first_id=n - 1) + e.marker(b"a:b", [n]) +
            e.event(e.WINDOW, 0, n) for n in range(1, 5))))
        for text, numbers in ("2", [2]), ("2-3", [2, 3]), ("3-", [3, 4]):
            self.assertEqual(
                [event.get("ip", event.get("number")) for event in
                 self.jsonl("--window", text, *paths)[1:-1]],
                [each for n in numbers for each in (n, hex(n), "0x1000", n)])
        chrome = self.itrace("convert", "-f", "chrome", "--window", "4", *paths).stdout
        self.assertEqual([event["name"] for event in json.loads(chrome)["traceEvents"]
                          if event["ph"] == "B"], ["0x4"])

    def test_nothing_selected_or_a_mistake(self) -> None:
        convert = ["convert", "-f", "text", str(self.files(e.whole_thread(e.visits([1, 2])))[0])]
        for message, *options in (["such a thread", "--pid", "8"], ["such a window", "--window=1"],
                                  ["skipping 2000 of 2 ", "--skip", "2k"]):
            self.refused(message, *convert, *options)
        self.refused("such a thread", *convert, "--pid=8", f"--tid={e.Chunk(b'').tid}")
        for option in "--tid=x", "--pid=,", "--window=0", "--window=3-2", "--count=0", "--skip=-1":
            self.refused(option.split("=")[0], *convert, option, status=2)
