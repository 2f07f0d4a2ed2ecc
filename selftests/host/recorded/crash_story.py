# SPDX-License-Identifier: GPL-2.0
"""A ring is attached to a running server. One thread damages a pointer, and another dies of it."""

import json
from pathlib import Path
from typing import Any

from recording import SOURCES, Program, Recording
from subjects import Asking

LEDGER = SOURCES / "ledger.c"
REQUESTS = 8
# It has the server's input as 3, and its output as 4.
CLIENT = f"""
    for i in $(seq {REQUESTS}); do echo $i Ada >&3; read answer <&4; done
    echo 3 Bartholomew Featherstonehaugh >&3; ! read answer <&4"""


def story(level: str, ring: str) -> Recording:
    server = Program(f"ledger-{level}", f"gcc -{level} -g -pthread ledger.c")
    return Recording(server.name, f"""
        mkfifo /tmp/{level}-in /tmp/{level}-out
        ulimit -c unlimited -s 256
        {server.name} < /tmp/{level}-in > /tmp/{level}-out &
        exec 3> /tmp/{level}-in 4< /tmp/{level}-out
        for i in $(seq 20); do echo $i Grace >&3; read answer <&4; done
        itrace record --ring {ring} -p $! -- sh -c '{CLIENT}'
        ! wait $!
        mv core* ledger.core""", (server,))


def line_with(text: str) -> int:
    [number] = [number for number, line in enumerate(LEDGER.read_text().splitlines(), 1)
                if text in line]
    return number


class Story(Asking):
    def crash(self, trace: Path, *options: str) -> Any:
        return json.loads(self.text("crash", "--json", *options, trace))

    def check_story(self, recording: Recording) -> None:
        damage = line_with("memcpy(customer->name")
        crash = self.crash(recording.trace)
        cause = crash["cause"]
        self.assertEqual((cause["function"], cause["line"]), ("rename_customer", damage))
        self.assertIn(damage, [step["line"] for step in crash["origin"]])
        self.assertEqual(crash["origin"][-1]["syscall"], "read")
        self.assertEqual(crash["address"], "0x" + b"herstone"[::-1].hex())
        self.assertEqual([frame["function"] for frame in crash["stack"]][:3],
                         ["charge", "bill_all", "billing"])
        self.assertNotEqual(cause["tid"], crash["tid"])
        distance = crash["pos"] - cause["pos"]
        self.assertGreater(distance, 2_000_000)
        self.assertLess(crash["pos"], REQUESTS * distance, "the ring has not wrapped")

        self.assertNotIn('office="north"', self.text("crash", recording.trace))
        core = recording.folder / "ledger.core"
        self.assertIn('office="north"', self.text("crash", "--core", core, recording.trace))

        commands = ("watch -l customer->account", "reverse-continue", "monitor position", "bt")
        said = self.text("debug", recording.trace, "--", "-batch", "-nx",
                         *(f"-ex={command}" for command in commands)) + self.warnings
        self.assertRegex(said, rf"#\d .* rename_customer \(.* at .*ledger.c:{damage}\n")
        self.assertIn(str(cause["pos"]), said.splitlines())
