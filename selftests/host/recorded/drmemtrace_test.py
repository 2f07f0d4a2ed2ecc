# SPDX-License-Identifier: GPL-2.0
"""The drmemtrace format, against the trace's events and the rules of DynamoRIO's tools."""

import resource
import shutil
import signal
from collections import defaultdict
from pathlib import Path
from typing import Any

import encoder as e
import memtrace as m
from case import HERE, Case
from counted import BRANCHES, STEPS, TOTAL
from memtrace import ThreadFile
from stacks_test import FILTERED, KERNEL, WHOLE

SIGNALS, COMPAT = WHOLE[0], WHOLE[3]
del WHOLE
CONVERT = "convert", "-f", "drmemtrace", "-o", "out"
NOP, SYSCALL = e.Insn(), e.Insn(b"\x0f\x05", kind=7)
NR_READ, NR_SIGRETURN, ERESTARTSYS = 0, 15, 512
HANDLER = 0x9000


class Thread:
    """The records of a thread that runs each instruction as a block of its own"""

    def __init__(self) -> None:
        self.records = b""
        self.blocks = self.address = 0

    def run(self, ip: int, insn: e.Insn = NOP) -> "Thread":
        self.records += e.block(self.blocks, ip, [insn]) + e.run(self.blocks)
        self.blocks += 1
        return self

    def step(self, ip: int, code: bytes, *accesses: tuple[int, int, int]) -> "Thread":
        data = b""
        for kind, address, size in accesses:
            data += e.number(size << 2 | kind) + e.signed(address - self.address)
            self.address = address
        self.records += e.block(self.blocks, ip, [e.Insn(code)])
        self.records += e.typed(e.STEP, e.number(self.blocks, 0, len(accesses)) + data)
        self.blocks += 1
        return self

    def call(self, ip: int, number: int, result: int = 0) -> "Thread":
        self.run(ip, SYSCALL)
        self.records += e.typed(e.SYSCALL, e.number(0) + e.signed(number) + e.number(*7 * [0]))
        self.records += e.typed(e.SYSRET, e.number(0) + e.signed(result))
        return self

    def event(self, kind: int, *numbers: int) -> "Thread":
        self.records += e.event(kind, *numbers)
        return self

    def go_to(self, ip: int) -> "Thread":
        return self.event(e.RESUME, ip).run(ip)

    def enter_handler(self) -> "Thread":
        return self.event(e.SIGNAL, signal.SIGUSR1, 0, HANDLER).go_to(HANDLER)

    def handle_signal(self) -> "Thread":
        return self.enter_handler().call(HANDLER + 1, NR_SIGRETURN)


def touched(accesses: list[tuple[int, int, int]]) -> list[tuple[int, int]]:
    return sorted((kind, address + i) for kind, address, size in accesses for i in range(size))


class MemtraceCase(Case):
    def threads(self, trace: Path, *arguments: str, **options: Any) -> dict[int, ThreadFile]:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.itrace(*CONVERT, *arguments, trace, **options)
        files = {path.name: ThreadFile(path) for path in (self.folder / "out").iterdir()}
        for name, file in files.items():
            self.assertEqual(name, f"drmemtrace.{file.pid}.{file.tid}.trace")
        return {file.tid: file for file in files.values()}

    def only(self, thread: Thread) -> ThreadFile:
        trace, = self.files(e.whole_thread(thread.records))
        return self.threads(trace)[7]


class Recorded(MemtraceCase):
    def compare(self, trace: Path, *options: str) -> list[ThreadFile]:
        """Each thread's instructions, bytes accessed and system calls must be those of jsonl."""
        files = self.threads(trace, *options)
        events = defaultdict(list)
        for event in self.jsonl(*options, trace):
            events[event["tid"], event["type"]].append(event)
        self.assertEqual(set(files), {tid for tid, kind in events if kind == "insn"})
        for tid, file in files.items():
            self.assertEqual(len(file.fetches), len(events[tid, "insn"]))
            for fetch, insn in zip(file.fetches, events[tid, "insn"]):
                accesses = [(int(access["op"] == "w"), int(access["addr"], 16), access["size"])
                            for access in insn["mem"]]
                assert (hex(fetch.ip), fetch.kernel) == (insn["ip"], insn["kernel"]), (fetch, insn)
                assert not fetch.code or fetch.code.hex() == insn["bytes"], (fetch, insn)
                assert ("target" in insn) == (fetch.type in m.BRANCHES - {m.UNTAKEN}), (fetch, insn)
                assert fetch.accesses == accesses or touched(fetch.accesses) == touched(accesses)
            self.assertEqual(file.values(m.SYSCALL),
                             [call["nr"] for call in events[tid, "syscall"]])
        return [files[tid] for tid in sorted(files)]

    def test_known_counts(self) -> None:
        file, = self.compare(STEPS.trace)
        self.assertEqual((file.type, file.line_size, file.page_size, file.windows),
                         (m.X86_64 | m.ENCODINGS | 0xc00, 64, 4096, 0))
        branches = {m.CALL: 20, m.CALL_INDIRECT: 1, m.RETURN: 21, m.JUMP: 11, m.JUMP_INDIRECT: 1,
                    m.TAKEN: 9 + 750 + 990, m.UNTAKEN: 1 + 250 + 10}
        self.assertEqual(file.types(), {**branches, m.PLAIN: TOTAL - sum(branches.values())})
        file, = self.threads(STEPS.trace, "-Oline-size=32", "-Opage-size=65536").values()
        self.assertEqual((file.line_size, file.page_size), (32, 65536))

    def test_threads_and_signals(self) -> None:
        main, child, thread = (file for _, file in sorted(self.threads(SIGNALS.trace).items()))
        self.assertEqual(main.values(m.SIGNAL),
                         [signal.SIGUSR1, signal.SIGUSR1, signal.SIGUSR2, signal.SIGSEGV])
        # The last handler jumps out, and the child's transfer is its exec.
        self.assertEqual([(len(file.values(m.EVENT)) - len(file.values(m.XFER)), file.windows)
                          for file in (main, child, thread)], [(1, 0), (-1, 0), (0, 0)])
        self.assertEqual((child.pid, thread.pid), (child.tid, main.tid))
        self.assertIn(m.BLOCKING, dict(main.markers))
        # Lazy binding saves the vector registers, at addresses that no trace holds.
        self.assertTrue(main.type & m.LACKS_DATA)

    def test_kernel(self) -> None:
        main, *others = self.compare(KERNEL.trace)
        self.assertEqual(set(main.values(m.KERNEL_START)), {110, 62, NR_SIGRETURN, 61})
        self.assertEqual(len(main.values(m.SIGNAL)), 4)
        self.assertEqual([file.type & m.HAS_KERNEL for file in others], 2 * [m.HAS_KERNEL])

    def test_filters_make_windows(self) -> None:
        for files in self.threads(FILTERED.trace), self.threads(SIGNALS.trace, "--object=stacks"):
            self.assertGreater(files[min(files)].windows, 30)

    def test_other_machines(self) -> None:
        fixtures = HERE.parent / "ports/fixtures"
        arm64, *_ = self.compare(fixtures / "arm64.itrace")
        self.assertEqual(arm64.type & (0x78 | m.ENCODINGS), m.ARM64 | m.ENCODINGS)
        pairs = [fetch for fetch in arm64.fetches if fetch.code and fetch.code[3] == 0xa9]
        self.assertEqual({tuple(size for _, _, size in fetch.accesses) for fetch in pairs}, {(16,)})
        power, *_ = self.compare(fixtures / "ppc64le.itrace")
        self.assertEqual((power.type & (0x78 | m.ENCODINGS), power.line_size), (0, 128))
        for file in arm64, power:
            self.assertEqual((file.values(m.SIGNAL), len(file.values(m.XFER))), ([10], 1))
        compat, = self.threads(COMPAT.trace, "--count=20000").values()
        self.assertEqual(compat.type & (0x78 | m.ENCODINGS), m.X86_32)


class Written(MemtraceCase):
    def test_rep(self) -> None:
        copied = (m.READ, 0x5000, 24), (m.WRITE, 0x6000, 24)
        thread = Thread().step(0x1000, b"\xf3\x48\xa5", *copied)
        self.assertEqual([(fetch.repeats, fetch.accesses) for fetch in self.only(thread).fetches], [
            (2, [(kind, address + 8 * i, 8) for i in range(3) for kind, address, _ in copied])])
        for code, size in (b"\xf3\xaa", 1), (b"\x66\xf3\xab", 2), (b"\xf3\xab", 4):
            fetch, = self.only(Thread().step(0x1000, code, (m.WRITE, 0x6000, 1 << 16))).fetches
            self.assertEqual(fetch.accesses[-1], (m.WRITE, 0x16000 - size, size))
            self.assertEqual(fetch.repeats + 1, (1 << 16) // size)

    def test_rep_downwards(self) -> None:
        """A handler begins with the direction flag clear, and its return puts the flag back."""
        thread = Thread().run(0x1000, e.Insn(b"\xfd")).enter_handler()
        thread.step(HANDLER + 1, b"\xf3\xaa", (m.WRITE, 0x20, 2)).call(HANDLER + 3, NR_SIGRETURN)
        thread.event(e.RESUME, 0x1001).step(0x1001, b"\xf3\xaa", (m.WRITE, 0x20, 2))
        thread.run(0x1003, e.Insn(b"\xfc")).step(0x1004, b"\xf3\xaa", (m.WRITE, 0x20, 2))
        self.assertEqual([address for fetch in self.only(thread).fetches
                          for _, address, _ in fetch.accesses], [32, 33, 33, 32, 32, 33])

    def test_code_that_changes(self) -> None:
        codes = [b"\xeb\xfe", b"\x90", b"\x66" * 9 + b"\x90", b"\x66" * 8 + b"\x2e\x90", b"\x90"]
        thread = Thread()
        for code in codes:
            thread.event(e.LOST, 1).event(e.RESUME, 0x1000).run(0x1000, e.Insn(code))
        self.assertEqual([fetch.code for fetch in self.only(thread).fetches], codes)

    def test_other_than_one_access_for_each_operand(self) -> None:
        prefetch, nop, masked_load, gather = "0f1808", "0f1f00", "62f17f496f07", "c4e27d900c97"
        for code, loads, flagged in ((prefetch, 0, True), (nop, 0, False), (masked_load, 0, True),
                                     (masked_load, 1, False), (gather, 2, True)):
            accesses = [(m.READ, 0x5000 + 8 * i, 4) for i in range(loads)]
            file = self.only(Thread().step(0x1000, bytes.fromhex(code), *accesses))
            self.assertEqual((file.fetches[0].accesses, bool(file.type & m.LACKS_DATA)),
                             (accesses, flagged), code)

    def transfers(self, thread: Thread) -> list[tuple[int, int]]:
        return [(kind, value) for kind, value in self.only(thread).markers
                if kind in (m.EVENT, m.XFER, m.WINDOW) and value]

    def test_interrupted_calls(self) -> None:
        for resumed in 0x1000, 0x1002:
            # The long handler's marker has been written out by the time of its return.
            for stores in 1, 10000:
                thread = Thread().call(0x1000, NR_READ, -ERESTARTSYS).enter_handler()
                thread.step(HANDLER + 1, b"\xf3\xaa", (m.WRITE, 0x6000, stores))
                thread.call(HANDLER + 3, NR_SIGRETURN).go_to(resumed)
                self.assertEqual(self.transfers(thread),
                                 [(m.EVENT, resumed), (m.XFER, HANDLER + 5)])
        ignored = Thread().call(0x1000, NR_READ, -ERESTARTSYS).event(e.SIGNAL, signal.SIGCHLD, 0, 0)
        self.assertEqual(self.transfers(ignored.event(e.RESUME, 0x1000).call(0x1000, NR_READ)),
                         [(m.EVENT, 0x1000), (m.XFER, 0x1000)])

    def test_moved_by_the_kernel(self) -> None:
        self.assertEqual(self.transfers(Thread().run(0x1000).go_to(0x2000)), [(m.EVENT, 0x1001)])
        self.assertEqual(self.transfers(Thread().run(0x1000).handle_signal().go_to(0x2000)),
                         [(m.EVENT, 0x1001), (m.XFER, HANDLER + 3), (m.EVENT, 0x1001)])

    def test_deep_handlers(self) -> None:
        thread = Thread().run(0x1000)
        for _ in range(40):
            thread.enter_handler()
        for _ in range(40):
            thread.event(e.RESUME, HANDLER + 1).call(HANDLER + 1, NR_SIGRETURN)
        self.assertEqual([kind for kind, _ in self.transfers(thread.go_to(0x1001))],
                         40 * [m.EVENT] + 40 * [m.XFER])

    def test_gaps(self) -> None:
        for kind, *fields in (e.LOST, 1), (e.SKIPPED, 5), (e.WINDOW, 1, 2):
            # It is a gap even if the thread goes on at the next address.
            thread = Thread().run(0x1000).event(kind, *fields).go_to(0x1001)
            self.assertEqual(self.transfers(thread), [(m.WINDOW, 1)])
        unknown_place = Thread().run(0x1000).event(e.LOST, 1).handle_signal().go_to(0x2000)
        self.assertEqual(self.transfers(unknown_place), [(m.WINDOW, 1), (m.WINDOW, 2)])
        cut = Thread().run(0x1000, SYSCALL).event(e.LOST, 1).go_to(0x2000)
        self.assertEqual(self.only(cut).values(m.SYSCALL), [2**64 - 1])

    def test_thousands_of_threads(self) -> None:
        """All are alive at once, and each has two turns."""
        count = 2000
        turns = [e.event(e.START, 0, 0) + e.visits([0x1000]),
                 e.visits([0x1001]) + e.event(e.EXIT, 0)]
        trace, = self.files(b"".join(
            bytes(e.Chunk(turns[i // count], tid=1 + i % count, thread=1 + i % count,
                          sequence=i // count, time=1 + i, span=i)) for i in range(2 * count)))
        files = self.threads(trace, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                                          (16, 16)))
        self.assertEqual({tid: [fetch.ip for fetch in file.fetches] for tid, file in files.items()},
                         {tid: [0x1000, 0x1001] for tid in range(1, count + 1)})


class Folder(MemtraceCase):
    def test_one_that_exists(self) -> None:
        out = self.folder / "out"
        out.mkdir(0o750)
        before = out.stat()
        self.itrace(*CONVERT[:-1], "out/", STEPS.trace)
        file, = out.iterdir()
        self.assertEqual((out.stat().st_ino, out.stat().st_mode, file.stat().st_mode & 0o777),
                         (before.st_ino, before.st_mode, 0o600))
        file.write_text("earlier")
        self.refused("out is not empty", *CONVERT, STEPS.trace)
        self.refused("Not a directory", *CONVERT[:-1], file, STEPS.trace)
        self.assertEqual((list(out.iterdir()), file.read_text()), ([file], "earlier"))

    def test_failures_leave_nothing(self) -> None:
        def small_disk() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        out = self.folder / "out"
        for existed in False, True:
            if existed:
                out.mkdir()
            self.refused("File too large", *CONVERT, STEPS.trace, preexec_fn=small_disk)
            self.refused("record with --mode step", *CONVERT, BRANCHES.trace)
            self.refused("such a thread", *CONVERT, "--tid=0", STEPS.trace)
            self.refused("name a folder", *CONVERT[:-2], STEPS.trace, status=2)
            self.assertEqual(list(self.folder.rglob("*")), existed * [out])
