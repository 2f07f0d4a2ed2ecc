# SPDX-License-Identifier: GPL-2.0
"""A STEP record with as many accesses as it can have."""

import re

import encoder as e
from case import Case

STORE = bytes.fromhex("62f17f497f07")      # vmovdqu8 %zmm0, (%rdi){%k1}
ADDRESSES = list(range(0x5001, 0x5040, 2))


def trace_of(addresses: list[int]) -> bytes:
    step = e.number(0, 0, len(addresses))
    for lane, (previous, address) in enumerate(zip([0, *addresses], addresses)):
        step += e.number(1 << 2 | 3) + e.signed(address - previous) + bytes([lane])
    return bytes(e.Chunk(e.event(e.START, 0, 0) + e.block(0, 0x1000, [e.Insn(STORE)]) +
                         e.typed(e.STEP, step) + e.event(e.EXIT, 0), version=3))


class Lanes(Case):
    def test_all_are_listed_and_counted(self) -> None:
        data = trace_of(ADDRESSES)
        trace, = self.files(data)
        self.assertEqual([event["mem"] for event in self.events(data) if event["type"] == "insn"],
                         [[{"op": "w", "addr": hex(address), "size": 1, "value": hex(lane)}
                           for lane, address in enumerate(ADDRESSES)]])
        self.assertEqual(re.findall(r"w1 (\w+)=", self.itrace("dump", trace).stdout.decode()),
                         [hex(address) for address in ADDRESSES])
        info = self.info(data)
        self.assertEqual((info["instructions"], info["stores"], info["complete"]), (1, 32, True))
        self.assertEqual([row["stores"] for row in self.report("sym", data)], [32])

    def test_every_format(self) -> None:
        trace, = self.files(trace_of(ADDRESSES))
        names = re.findall(r"^\S+", self.itrace("convert", "--list").stdout.decode(), re.M)
        # The others need another machine's trace, a program's file, or a folder.
        outputs = {name: self.itrace("convert", "-f", name, trace).stdout for name in names
                   if name not in ("qtrace", "bolt", "llvm-profgen", "autofdo", "lcov", "drcov",
                                   "drmemtrace")}
        self.assertEqual(len(outputs["dinero"].splitlines()), 1 + 32)
        self.assertEqual(len(outputs["champsim"]), 64)
        self.assertRegex(outputs["callgrind"], rb"(?m) 1 0 32$")

    def test_diff_sees_the_last(self) -> None:
        one, same, other = self.files(trace_of(ADDRESSES), trace_of(ADDRESSES),
                                      trace_of([*ADDRESSES[:-1], 0x503e]))
        self.itrace("diff", "--data", one, same)
        self.itrace("diff", "--data", one, other, status=1)
