# SPDX-License-Identifier: GPL-2.0
"""Call stacks through what a recording cannot be made to hold at will, and their memory."""

import random
import resource

import encoder as e
from case import Case

JUMP, INDIRECT_JUMP, CALL, RETURN = 1, 3, 4, 6
APP = e.identity(b"/app")
MAP = e.mapping(1, 0, 0x1000, 0, APP)
MAIN, LEFT, RIGHT, THUNK = 0x100, 0x200, 0x300, 0x400
FUNCTIONS = range(MAIN, 0x1000, 0x100)
NAMES = [b"main", b"left", b"right", b"__x86_indirect_thunk_rax"] + [b"f"] * len(FUNCTIONS)
SYMBOLS = e.object_symbols(APP, [(address, 0x100, name) for address, name in zip(FUNCTIONS, NAMES)],
                           0x1000)


class Flow:
    """One-byte instructions that each go somewhere"""

    def __init__(self, flags: int = 0) -> None:
        self.flags = flags
        self.targets: dict[tuple[int, int], tuple[int, int]] = {}

    def go(self, address: int, kind: int, target: int) -> bytes:
        known = (address, kind) in self.targets
        number, old = self.targets.get((address, kind), (len(self.targets), address + 1))
        self.targets[address, kind] = number, target
        block = b"" if known else e.block(number, address, [e.Insn(kind=kind)], 1, self.flags)
        return block + e.run(number, 3) + e.signed(target - old)


def recording(*chunks: bytes) -> bytes:
    parts = [MAP, *chunks, e.event(e.EXIT, 0)]
    stream = [bytes(e.Chunk(records, sequence=i, span_index=i, time=i + 1, flags=0))
              for i, records in enumerate(parts)]
    return b"".join(e.recorded([(e.SYMBOLS, 0, SYMBOLS)]) + stream)


class Stack(Case):
    def folded(self, *chunks: bytes) -> list[str]:
        done = self.itrace("convert", "-f", "folded", *self.files(recording(*chunks)))
        return done.stdout.decode().splitlines()

    def test_gap_forgets_the_stack_unless_it_is_a_child_s(self) -> None:
        for reason, wanted in ((1, ["main 2", "main;left 1", "left 1"]),
                               (3, ["main 2", "main;left 2"])):
            go = Flow().go
            self.assertEqual(self.folded(
                go(MAIN, CALL, LEFT) + go(LEFT, JUMP, LEFT + 9) + e.event(e.LOST, reason) +
                go(LEFT + 9, RETURN, MAIN + 1) + go(MAIN + 1, JUMP, 0)), wanted)

    def test_retpoline_is_a_call_of_its_target(self) -> None:
        go, thunk = Flow().go, NAMES[3].decode()
        self.assertEqual(self.folded(
            go(MAIN, CALL, THUNK) + go(THUNK, CALL, THUNK + 9) + go(THUNK + 9, RETURN, LEFT) +
            go(LEFT, RETURN, MAIN + 1) + go(MAIN + 1, JUMP, 0)),
            ["main 2", f"main;{thunk} 1", f"main;{thunk};{thunk} 1", "main;left 1"])

    def test_context_switch_ends_inside_a_callee(self) -> None:
        listing = self.folder / "kallsyms"
        listing.write_text("100 T call\n200 T schedule\n300 T finish\n400 T _etext\n")
        go = Flow(e.IS_KERNEL).go
        trace = recording(go(MAIN, CALL, LEFT) + go(LEFT, CALL, THUNK) + e.event(e.PASSED, 3) +
                          go(RIGHT + 9, RETURN, LEFT + 9) + go(LEFT + 9, RETURN, MAIN + 1))
        done = self.itrace("convert", "-f", "folded", "--kallsyms", listing, *self.files(trace))
        self.assertEqual(done.stdout, b"call 1\ncall;schedule 2\ncall;schedule;finish 1\n")

    def test_call_of_the_next_instruction(self) -> None:
        go = Flow().go
        self.assertEqual(self.folded(go(MAIN, CALL, MAIN + 1) + go(MAIN + 1, JUMP, 0)), ["main 2"])

    def test_block_that_runs_into_the_next_function(self) -> None:
        self.assertEqual(self.folded(e.block(0, LEFT - 2, [e.Insn()] * 5, 1) + e.run(0)),
                         ["main 2", "main;left 3"])

    def test_memory_does_not_follow_the_length(self) -> None:
        """Calls that never return, tail calls that never end, and handlers that never finish"""
        go = Flow().go

        def lap() -> bytes:
            return go(LEFT, INDIRECT_JUMP, RIGHT) + go(RIGHT, JUMP, LEFT) + go(LEFT, CALL, LEFT)

        def little_memory() -> None:
            resource.setrlimit(resource.RLIMIT_DATA, (8 << 20, 8 << 20))

        first, calls = lap(), lap() * 5000
        signals = (e.event(e.SIGNAL, 10, 0, LEFT) + lap()) * 3000
        paths = self.files(recording(first, *[calls] * 50, *[signals] * 50))
        for name in "callgrind", "chrome":
            self.itrace("convert", "-f", name, "-o", "/dev/null", *paths, preexec_fn=little_memory)

    def test_too_many_different_stacks(self) -> None:
        """Random calls, with a gap after every twelve"""
        go, choice = Flow().go, random.Random(1)

        def dive() -> bytes:
            path = choice.choices(FUNCTIONS, k=13)
            return b"".join(go(a, CALL, b) for a, b in zip(path, path[1:])) + e.event(e.LOST, 1)

        lines = self.folded(*(b"".join(dive() for _ in range(1000)) for _ in range(70)))
        self.assertIn("different call stacks", self.warnings)
        self.assertLessEqual(len(lines), (1 << 19) + len(FUNCTIONS))
        self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in lines), 70 * 1000 * 12)
