# SPDX-License-Identifier: GPL-2.0
"""gdb among threads, after an attach, and with a core file."""

import os
import random
import re
import struct
import subprocess
from collections import Counter

from case import BUILD
from debug_subjects import ATTACHED, RACE, SURVIVOR, TOUR
from gdb_case import DebuggerCase, line_of, packet
from model import Event
from recording import SOURCES

DIES, SPOILS = (line_of(SOURCES / "relay.c", f"/* {mark} */") for mark in ("dies", "spoils"))
CORE = ATTACHED.folder / "core"

# gdb steps each thread past the breakpoint by itself, as for a false condition.
LISTING = """python
class Listing(gdb.Breakpoint):
    def stop(self):
        print("hit", gdb.selected_thread().ptid[1], hex(gdb.selected_frame().pc()))
"""


class Threads(DebuggerCase):
    def instructions(self) -> list[Event]:
        return [event for event in self.jsonl(RACE.trace) if event["type"] == "insn"]

    def test_who_spoiled_the_pointer(self) -> None:
        for recording in RACE, ATTACHED:
            opening = self.expect([recording.trace], rf"""
                backtrace 1 => run \(argument=0x1\) at relay.c:{DIES}
                print $_siginfo._sifields._sigfault.si_addr => 0x0
                print laps_run => = 12
                print (int)errno => = 9
                info threads => "first".*/libc\.so => "\\x27/\\x3e\\x3c\\x1b\[31m\\x26\\xff"
                watch -l track->finish
                reverse-continue => "first" hit => Old value = \(long \*\) 0x0\n => :{SPOILS}\n
                print laps_run => = 6
                continue => New value = \(long \*\) 0x0
                continue => received signal SIGSEGV
                continue => ends here""")
            self.assertIn("got SIGSEGV", opening)

    def test_no_hit_is_lost_where_threads_change(self) -> None:
        """The breakpoints are on either side of a change, one at a time."""
        run = self.instructions()
        changes = [(one, other) for one, other in zip(run, run[1:]) if one["tid"] != other["tid"]]
        for side in 0, 1:
            address = Counter(change[side]["ip"] for change in changes).most_common(1)[0][0]
            wanted = [(str(event["tid"]), address) for event in run if event["ip"] == address]
            self.assertGreater(len(set(wanted)), 1)
            *_, forwards, _, backwards = self.in_gdb(["--at", "0", RACE.trace], [
                LISTING, f"python Listing('*{address}')", "continue", "echo", "reverse-continue"])
            self.assertEqual(re.findall(r"hit (\d+) (\w+)", forwards), wanted)
            self.assertEqual(re.findall(r"hit (\d+) (\w+)", backwards), wanted[::-1])

    def test_a_step_is_the_selected_threads(self) -> None:
        """Listing the threads leaves another as the last that the server has heard of."""
        run = self.instructions()
        start = 5 + max(at for at, event in enumerate(run[:-100]) if event["tid"] != run[0]["tid"]
                        and [each["tid"] == event["tid"] for each in run[at - 1:at + 6]]
                        == [False] + 6 * [True])
        own = [at for at, event in enumerate(run) if event["tid"] == run[start]["tid"]]
        index = own.index(start)
        commands = ["info threads", "reverse-stepi", "monitor position"] * 3
        commands += [f"{step} {count}" if count else "monitor position"
                     for step in ("reverse-stepi", "stepi") for count in (60, 0)]
        outputs = self.in_gdb(["--at", str(start), RACE.trace], commands)
        self.assertEqual([int(text) for text in outputs if text.strip().isdigit()],
                         [own[index - back] for back in (1, 2, 3, 63, 3)])
        self.assertGreater(start - own[index - 63], 63, "no other thread ran meanwhile")

    def test_next_while_another_thread_meets_a_false_condition(self) -> None:
        wait, lap = (line_of(SOURCES / "relay.c", text) for text in ("turn(number)", "\tlap(run"))
        self.expect(["--at", "0", RACE.trace], rf"""
            tbreak {wait} if number == 4
            continue
            break sched_yield if 0
            break lap if 0
            next => ^{lap}\s
            print track->touched => = 104
            reverse-next => ^{wait}\s
            print number => = 4
            next 2
            print track->touched => = 105""")

    def test_unknown_after_an_attach(self) -> None:
        self.expect([ATTACHED.trace], r"""
            print track->touched => = 112
            print track->untouched => Cannot access memory
            print *track => Cannot access memory
            print-known *track => 112, untouched = <unknown>, name = <unknown>, finish = 0x0
            print-known => runner = 1
            print $st0 => <unavailable>""")

    def test_the_attached_process_is_meant_and_not_the_command(self) -> None:
        self.expect([SURVIVOR.trace], rf"info inferiors => process {int(SURVIVOR.stdout)}\b")

    def test_core_gives_the_rest(self) -> None:
        opening = self.expect(["--core", CORE, ATTACHED.trace], r"""
            print *track => touched = 112, untouched = 4242, name = "oval
            goto start
            print-known *track => touched = 100, untouched = 4242, name = "oval.*finish = <unknown>
            thread apply all backtrace => in doze
            thread apply all -s frame apply all -s print/x dream => 0x5eed""")
        self.assertNotIn("itrace: warning", opening)

    def test_damaged_cores(self) -> None:
        """The headers and notes, which come first, are all that is parsed."""
        core, draw = CORE.read_bytes(), random.Random(1)
        parsed = core.index(b"ELIFCORE") + 200
        for _ in range(int(os.environ.get("FUZZ_ROUNDS", 20))):
            head = bytearray(core[:parsed])
            for at in draw.sample(range(parsed), 30):
                head[at] = draw.choice([0, 0x7f, 0xff, draw.randrange(256)])
            (self.folder / "core").write_bytes(head + core[parsed:])
            done = subprocess.run([BUILD / "itrace", "gdbserver", "--core", self.folder / "core",
                                   ATTACHED.trace], input=packet(b"qfThreadInfo"), timeout=60,
                                  capture_output=True, check=False)
            self.assertRegex(done.stdout or done.stderr, rb"^\+\$m|^itrace: ")
            self.assertIn(done.returncode, (0, 1))

    def test_cores_that_do_not_belong(self) -> None:
        def refused(message: str, contents: bytes) -> None:
            (self.folder / "core").write_bytes(contents)
            self.refused(message, "gdbserver", "--core", "core", ATTACHED.trace, input=b"")

        core = CORE.read_bytes()
        self.refused("of another process", "debug", "--core", CORE, TOUR.trace)
        self.refused("is not a core file", "debug", "--core", "/bin/sh", ATTACHED.trace)
        refused("coredumpctl", b"\x28\xb5\x2f\xfd")
        refused("cut short", core[:200])
        build_id = core.index(b"\3\0\0\0GNU\0") + 8
        refused("another build of", core[:build_id] + bytes(4) + core[build_id + 4:])
        # The offset of the program's code, in the list of mapped files
        offset = core.index(b"ELIFCORE") + 12 + 8 * (2 + 3 + 2)
        refused("another run or build", core[:offset] + b"\x55" + core[offset + 1:])

        rip = core.index(struct.pack("<I", 1) + b"CORE") + 12 + 112 + 8 * 16
        for contents, warning in ((core[:len(core) // 2], "cut short"),
                                  (core[:rip] + bytes(8) + core[rip + 8:], "another moment"),
                                  (core.replace(struct.pack("<2q", 112, 4242),
                                                struct.pack("<2q", 113, 4242)), "another moment")):
            (self.folder / "core").write_bytes(contents)
            self.itrace("gdbserver", "--core", "core", ATTACHED.trace, input=b"")
            self.assertIn(warning, self.warnings)
