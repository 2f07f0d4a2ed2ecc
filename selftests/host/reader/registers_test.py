# SPDX-License-Identifier: GPL-2.0
"""What is known of the registers around each kind of event, and what "itrace verify" notices."""

import os
import subprocess
from typing import Any

import encoder as e
from case import Case, output_of

RAX, RCX, RBX, RSP, RBP, RDI, FLAGS = 0, 1, 3, 4, 5, 7, 16
ALL = dict.fromkeys(range(19), 0) | {RAX: 5, RBX: 7, RSP: 0x8000, RDI: 0x4000, FLAGS: 0x202}
STEPPED, INTERPRETED, LISTS = 0, 4, 8
SHARED_MAPPING = (e.event(e.SYSCALL, 2 * 9, 0, 0, 4096, 3, 1, 0, 0) + e.event(e.SYSRET, 2 * 0x4000))


def insn(code: str, *sites: tuple[int, bool], kind: int = 0, result: int = 0) -> e.Insn:
    return e.Insn(bytes.fromhex(code), sites, kind, result)


NOP = insn("90")
ADD = insn("4801d8")                     # add %rbx,%rax
STORE = insn("488907", (8, True))        # mov %rax,(%rdi)
LOAD = insn("488b0f", (8, False))        # mov (%rdi),%rcx
TEST = insn("4885c0")                    # test %rax,%rax
JNZ = insn("7510", kind=2)
TO_VECTOR = insn("66480f6ec0")           # movq %rax,%xmm0
FROM_VECTOR = insn("66480f7ec1")         # movq %xmm0,%rcx
SYSCALL = insn("0f05", kind=7)


def trace(records: bytes, **header: Any) -> bytes:
    header.setdefault("version", 3)
    return bytes(e.Chunk(e.event(e.START, 0, 0) + e.typed(e.EXEC, e.number(0) + e.string(b"/a")) +
                         records + e.event(e.EXIT, 0), **header))


def once(block_id: int, insns: list[e.Insn], *data: int, form: int = 1) -> bytes:
    """A new block and its first run, whose site data are therefore plain."""
    return (e.block(block_id, 0x1000, insns) + e.run(block_id, form) +
            b"".join(map(e.signed, data)))


def load_step(block_id: int, value: int, flags: int, listed: dict[int, int]) -> bytes:
    return e.block(block_id, 0x1000, [LOAD]) + e.typed(
        e.STEP, e.number(block_id, flags, 1, 8 << 2 | 2) + e.signed(0x4000) +
        value.to_bytes(8, "little") + (e.register_list(listed) if flags & LISTS else b""))


def tour(address: int = 0x4000, stored: int = 12, loaded: int = 12, jump: int = 0x10,
         stepped: int = 12, repeated: int = 12, between: bytes = b"") -> bytes:
    return trace(e.registers(ALL) +
                 once(0, [ADD, STORE, LOAD, TEST, JNZ], jump, address, stored, 0x4000, loaded,
                      form=3) +
                 between + load_step(1, 12, STEPPED | LISTS, {RCX: stepped, FLAGS: 0x206}) +
                 e.registers(ALL | {RAX: repeated, RCX: stepped, FLAGS: 0x206}, repeated=True) +
                 once(2, [TO_VECTOR, NOP]))


def with_callers() -> bytes:
    """Code of no file, with a chain of two frame pointers. The copy has a hole."""
    words = b"".join(word.to_bytes(8, "little") for word in
                     [0, 0x8020, 0x1100, 0, 0x8040, 0x1200, 0, 0, 0, 0x9999])
    return trace(e.region(0, 5, 0x1000, 0x1000) + e.registers(ALL | {RBP: 0x8008}) +
                 e.memory(e.STACK_COPY, 0x8000, 24, words[:24]) +
                 e.memory(e.STACK_COPY, 0x8020, 48, words[32:]) + once(0, [NOP]))


def with_late_mappings(cause: int, flags: int = e.OVERWRITE) -> bytes:
    """A caller's file is only named after the instruction."""
    words = b"".join(word.to_bytes(8, "little") for word in [0x8010, 0x2100, 0, 0])
    return bytes(e.Chunk(
        e.mapping(1, 0x1000, 0x1000, 0, e.identity(b"")) + e.registers(ALL | {RBP: 0x8000}) +
        e.memory(e.STACK_COPY, 0x8000, 32, words) + e.visits([0x1000], 1) +
        e.region(cause, 5 | 64, 0x2000, 0x1000, 0, e.identity(b"/nowhere/lib")) +
        e.event(e.EXIT, 0), version=3, flags=e.ACCESSES | e.VALUES | flags))


class Registers(Case):
    def states(self, records: bytes, *names: str) -> list[str]:
        text = output_of(os.environ["ITRACE_STATES"], *self.files(trace(records)), *names)
        return text.decode().splitlines()[2:-1]

    def test_names_and_undefined_flags(self) -> None:
        self.assertEqual(
            self.states(e.registers(ALL | {RAX: 0x1122334455}) + once(0, [ADD, TEST]),
                        "%EAX", "ax", "ah", "al", "rip", "eflags"),
            ["insn 22334455 4455 44 55 1000 202/0 > 2233445c 445c 44 5c 1003 206/0",
             "insn 2233445c 445c 44 5c 1003 206/0 > 2233445c 445c 44 5c 1006 206/10"])

    def test_results_are_no_accesses(self) -> None:
        logged = insn("480fbc0f", (8, False), result=e.RESULT_REGISTER | e.RESULT_FLAGS | RCX)
        records = e.registers(ALL) + once(0, [logged, STORE], 0x4000, 8, 0x102, 3, 0x4000, 5)
        self.assertEqual(self.states(records, "rcx", "eflags")[0], "insn 0 202/0 > 3 202/895")
        info = self.info(trace(records))
        self.assertEqual((info["loads"], info["stores"]), (1, 1))
        self.assertEqual([[access["value"] for access in event["mem"]]
                          for event in self.events(trace(records)) if event["type"] == "insn"],
                         [["0x8"], ["0x5"]])

    def test_what_is_not_logged_is_unknown(self) -> None:
        add_count = insn("4801c8")  # add %rcx,%rax
        self.assertEqual(self.states(e.registers(ALL) + once(0, [FROM_VECTOR, add_count]),
                                     "rax", "rcx", "rbx"),
                         ["insn 5 0 7 > 5 ? 7", "insn 5 ? 7 > ? ? 7"])

    def test_steps(self) -> None:
        cases: list[tuple[int, dict[int, int], str]] = [
            (INTERPRETED, {}, "9 7"), (STEPPED | LISTS, {RCX: 8}, "8 7"),
            (STEPPED | LISTS, {}, "0 7"), (STEPPED, {}, "? ?")]
        for flags, listed, after in cases:
            self.assertEqual(self.states(e.registers(ALL) + load_step(0, 9, flags, listed),
                                         "rcx", "rbx"), [f"insn 0 7 > {after}"])

    def test_system_call(self) -> None:
        records = (e.registers(ALL) + once(0, [SYSCALL]) + e.event(e.SYSRET, 10) +
                   e.registers({RCX: 0x1002}) + once(1, [NOP]))
        self.assertEqual(self.states(records, "rax", "rcx", "rbx"),
                         ["insn 5 0 7 > ? ? 7", "sysret ? ? 7", "insn 5 1002 7 > 5 1002 7"])

    def test_what_events_leave(self) -> None:
        for event, at, later in [(e.event(e.SWITCH, 1), "5 5", "5 5"),
                                 (e.event(e.SIGNAL, 10, 0, 0x800), "5 5", "5 ?"),
                                 (e.event(e.WINDOW, 0, 1), "5 5", "? ?"),
                                 (e.event(e.LOST, 1), "? ?", "? ?"),
                                 (e.event(e.SKIPPED, 3), "? ?", "? ?")]:
            lines = self.states(e.registers(ALL) + once(0, [TO_VECTOR]) + event + once(1, [NOP]),
                                "rax", "xmm0")
            self.assertEqual(lines[0], "insn 5 ? > 5 5")
            self.assertEqual([lines[1].split(" ", 1)[1], lines[2]], [at, f"insn {later} > {later}"])

    def test_traces_without_any(self) -> None:
        nop = e.registers(ALL) + once(0, [NOP])
        narrow = e.block(0, 0x1000, [NOP], flags=e.IS_32BIT) + e.run(0)
        for data, message in [(trace(nop, version=2), "no registers; record again"),
                              (trace(nop, flags=e.ACCESSES), "without --no-values"),
                              (trace(nop, flags=0), "in step mode"),
                              (trace(nop, machine=183), "no registers yet for any architecture"),
                              (trace(narrow), "no registers yet for 32-bit code")]:
            self.refused(message, "verify", *self.files(data), status=2)
            done = subprocess.run([os.environ["ITRACE_STATES"], *self.files(data), "rax"],
                                  capture_output=True, check=False)
            self.assertIn(message, done.stderr.decode())
            self.assertNotIn(b"5", done.stdout)
        self.refused("nothing to check", "verify", *self.files(trace(once(0, [NOP]))), status=2)

    def test_callers_by_frame_pointers(self) -> None:
        stack, = [event["stack"] for event in self.jsonl("-O", "stack", *self.files(with_callers()))
                  if event["type"] == "insn"]
        self.assertEqual([frame["function"] for frame in stack], ["0x1000", "0x10ff", "0x11ff"])

    def test_callers_in_a_file_that_a_ring_lists_later(self) -> None:
        """But not in one that a call maps later"""
        for data, frames in [(with_late_mappings(0), 2), (with_late_mappings(2), 1),
                             (with_late_mappings(0, flags=0), 1)]:
            stack, = [event["stack"] for event in self.jsonl("-O", "stack", *self.files(data))
                      if event["type"] == "insn"]
            self.assertEqual(len(stack), frames)


class Verify(Case):
    def verify(self, data: bytes, status: int) -> str:
        return self.itrace("verify", *self.files(data), status=status).stdout.decode()

    def test_says_how_much_it_checked(self) -> None:
        counts = dict(line.strip().rsplit(None, 1) for line in self.verify(tour(), 0).splitlines())
        del counts["registers checked"]
        self.assertEqual(counts, {
            "instructions": "8", "with all registers known": "8", "stepped during a race": "0",
            "addresses checked": "3", "stored values checked": "1", "loaded values checked": "2",
            "branches checked": "1", "disagreements": "0"})

    def test_one_change_is_named(self) -> None:
        changes: list[tuple[dict[str, Any], int, str]] = [
            ({"address": 0x4008}, 1, "the address is 0x4008 in the trace, but 0x4000"),
            ({"stored": 13}, 1, "the stored value is 0xd in the trace, but 0xc"),
            ({"loaded": 13}, 2, "the value at 0x4000 is 0xd when loaded, but was 0xc"),
            ({"jump": 0x11}, 4, "address is 0x101f in the trace, but 0x101e"),
            ({"stepped": 13}, 5, "rcx is 0xd in the trace, but 0xc"),
            ({"repeated": 13}, 6, "rax is 0xd in the trace, but 0xc")]
        for change, position, message in changes:
            with self.subTest(message):
                first, second, *_ = self.verify(tour(**change), 1).splitlines()
                self.assertRegex(first, f"^position {position}, thread 7/7")
                self.assertIn(message, second)

    def test_a_race_is_no_failure(self) -> None:
        for between in (e.event(e.FORK, 7, 8), SHARED_MAPPING, e.memory(e.VOLATILE, 0, 0),
                        e.region(2, 11, 0x4000, 0x1000)):
            self.assertRegex(self.verify(tour(stepped=13, between=between), 0), r"race +1\n")
        self.verify(tour(stepped=13, between=e.region(2, 11, 0x5000, 0x1000)), 1)

    def test_damage_is_trouble(self) -> None:
        self.verify(tour() + tour()[:70], 2)
        self.assertIn("only a part", self.warnings)
        self.refused("absent", "verify", "absent", status=2)
