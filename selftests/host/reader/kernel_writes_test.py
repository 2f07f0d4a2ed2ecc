# SPDX-License-Identifier: GPL-2.0
"""MEMORY and REGION records, as the converters show them."""

import encoder as e
from case import Case
from model import Event

READ = e.event(e.SYSCALL, 0, 0, 3, 0x1000, 8200, 0, 0, 0)
RETURN = e.event(e.SYSRET, 0)


class KernelWrites(Case):
    def sysret(self, *records: bytes) -> Event:
        return self.events(e.whole_thread(READ + b"".join(records) + RETURN))[2]

    def test_a_calls_writes_are_on_its_sysret(self) -> None:
        self.assertNotIn("mem", self.sysret(e.memory(e.BY_KERNEL, 0x40, 1, b"a")))
        self.assertEqual(
            self.sysret(e.memory(e.BY_CALL, 0x40, 2, b"ab"), e.memory(e.BY_CALL, 0x42, 1, b"c"),
                        e.memory(e.BY_CALL, 0x50, 9, b"de"), e.memory(e.BY_CALL, 0x59, 1, b"f"),
                        e.memory(e.PERHAPS, 0x5a, 4))["mem"],
            [{"op": "w", "addr": "0x40", "size": 3, "value": "0x636261"},
             {"op": "w", "addr": "0x50", "size": 9, "first_bytes": "6465"},
             {"op": "w", "addr": "0x59", "size": 1, "value": "0x66"},
             {"op": "w", "addr": "0x5a", "size": 4, "perhaps": True}])
        self.assertTrue(self.sysret(e.memory(e.PERHAPS, 0, 0))["mem_unknown"])

    def test_events_only_if_asked_for(self) -> None:
        trace = e.whole_thread(e.region(0, 3, 0x1000, 0x2000, 0x10, e.identity(b"/data")) +
                               e.memory(e.BY_SIGNAL, 0x40, 1, b"a"))
        self.assertEqual([event["type"] for event in self.events(trace)], ["start", "exit"])
        self.assertEqual(self.info(trace)["objects"], [])
        _, region, memory, _ = self.jsonl("-O", "memory", *self.files(trace))
        self.assertEqual((region["end"], region["object"], region["flags"]), ("0x3000", "/data", 3))
        self.assertEqual((memory["cause"], memory["value"]), ("signal", "0x61"))

    def test_dump(self) -> None:
        trace = e.whole_thread(READ + e.memory(e.BY_CALL, 0x40, 2, b"ab") +
                               e.memory(e.BY_CALL, 0x50, 99, b"cd") + RETURN)
        self.assertIn(b"sysret read = 0  w2 0x40=0x6261  w99 0x50:6364...\n",
                      self.itrace("dump", *self.files(trace)).stdout)

    def test_nonsense_is_damage(self) -> None:
        for record in (e.memory(e.BY_CALL, 0x40, 1, b"ab"), e.memory(e.BY_CALL, 2**64 - 2, 9),
                       e.region(0, 0, 2**63, 2**63)):
            self.assertEqual(self.events(e.whole_thread(record))[1]["reason"], "damaged")
