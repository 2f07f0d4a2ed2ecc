# SPDX-License-Identifier: GPL-2.0
"""Intel PT: what was encoded is what perf decodes, and what itrace imports."""

import re
import struct
import subprocess
from dataclasses import replace
from itertools import zip_longest

import perf_data
from case import output_of
from importing import ImportCase, branches, counts, gaps, of_type
from intel_pt import CYC_BIT, MODE_32, TSC_BIT, Core, Insn, recording
from perf_data import Mapping, PerfData, Place, words
from traced import MAIN, Subject, build, nest, perf_home, sorter

KERNEL = 0xffffffff81000000
# nop; je +1; nop; sysretq
ENTRY = bytes.fromhex("90740190480f07")


class Machine:
    """Threads take turns on two CPUs."""

    def __init__(self) -> None:
        self.data = recording(per_cpu=True)
        self.cores = [Core(), Core(period=500)]
        self.time = self.cores[0].time
        self.counts: dict[int, list[tuple[int, int]]] = {}

    def turn(self, pid: int, tid: int, cpu: int, insns: list[Insn], last: bool = False) -> None:
        core = self.cores[cpu]
        start, core.counts = len(core.out), []
        if not start:
            self.data.start(Place(pid, tid, cpu, self.time))
        core.idle(self.time + 1000)
        self.data.add(perf_data.SWITCH, b"", Place(pid, tid, cpu, core.time + 50))
        core.run(insns)
        core.interrupt()
        self.time = core.time + 1000
        end = Place(pid, tid, cpu, self.time)
        if not last:
            self.data.add(perf_data.SWITCH, b"", end, perf_data.MISC_OUT | perf_data.MISC_PREEMPT)
        self.data.fragment(end, start, len(core.out))
        if last:
            self.data.exit(end)
        self.counts.setdefault(tid, []).extend(core.counts)

    def finish(self) -> PerfData:
        for cpu, core in enumerate(self.cores):
            self.data.trace(replace(MAIN, cpu=cpu, time=self.time), bytes(core.out), piece=0)
        return self.data


def parts(subject: Subject, count: int) -> list[list[Insn]]:
    size = len(subject.insns) // count + 1
    return [subject.insns[at:at + size] for at in range(0, len(subject.insns), size)]


class IntelPT(ImportCase):
    def by_perf(self, *options: str) -> str:
        done = subprocess.run(["perf", "script", "-f", "-i", self.input, *options], text=True,
                              env=perf_home(self.folder), capture_output=True, check=True)
        self.assertEqual(re.findall(".*error.*", done.stdout + done.stderr), [])
        return done.stdout

    def perf_sees(self, threads: dict[int, Subject]) -> None:
        seen: dict[int, list[int]] = {}
        for line in self.by_perf("--itrace=i1ie", "-F", "tid,ip").splitlines():
            tid, ip = line.split()
            seen.setdefault(int(tid), []).append(int(ip, 16))
        self.assertTrue(seen == {tid: [insn.ip for insn in subject.insns]
                                 for tid, subject in threads.items()})

    def test_per_thread(self) -> None:
        subject, core = sorter(), Core()
        self.assertIn("[vdso]", [mapping.path for mapping in subject.maps])
        events = self.load(subject.per_thread(core, piece=0))
        self.assertEqual(self.said, "")
        self.perf_sees({100: subject})
        self.assertTrue(branches(events) == subject.branches)
        self.assertTrue(counts(events) == core.counts)

        info = self.json_of("info")
        self.assertTrue(info["complete"])
        self.assertEqual(info["instructions"], len(subject.insns))
        self.assertEqual(info["cycles"], sum(insn.cycles for insn in subject.insns))
        by_perf = re.findall(r"IPC: \S+ \((\d+)/(\d+)\)", self.by_perf("--itrace=i1i", "-F", "ipc"))
        self.assertTrue([(int(cycles), int(count)) for count, cycles in by_perf] == core.counts)

    def test_per_cpu(self) -> None:
        """Two of the processes have different code at the same address."""
        threads = {100: sorter(), 200: nest(), 300: nest(70), 301: nest(70)}
        machine = Machine()
        for pid in (100, 200, 300):
            threads[pid].load(machine.data, Place(pid, pid, 1, 1000))
        machine.data.fork(Place(300, 300, 0, 2000), 300, 301)
        for round in range(5):
            for index, (tid, subject) in enumerate(threads.items()):
                machine.turn(tid // 100 * 100, tid, (index + round // 2) % 2,
                             parts(subject, 5)[round], last=round == 4)
        events = self.load(machine.finish())
        self.assertEqual(self.said, "")
        self.perf_sees(threads)
        for tid, subject in threads.items():
            self.assertTrue(branches(events, tid) == subject.branches, tid)
            self.assertTrue(counts(events, tid) == machine.counts[tid], tid)
        self.assertEqual([(event["cpu"], event["runnable"])
                          for event in of_type(events, "switch", 200)],
                         [(1, True), (1, True), (0, True), (0, True)])
        self.assertEqual(of_type(events, "start", 301)[0]["parent_tid"], 300)
        self.assertEqual(of_type(events, "comm", 301)[0]["name"], "nest70")
        # The turns come in the order of their times.
        order = [event["tid"] for event in events if event["type"] in ("switch", "stop")]
        self.assertEqual(order, list(threads) * 5)
        self.assertTrue(self.json_of("info")["complete"])

    def test_many_switches(self) -> None:
        """Their lists are longer than what is kept in memory."""
        threads, machine = {100: nest(), 200: nest(200)}, Machine()
        for pid, subject in threads.items():
            subject.load(machine.data, Place(pid, pid, 0, 1000))
        rounds = zip_longest(*(parts(subject, 400) for subject in threads.values()))
        for round, turns in enumerate(rounds):
            for pid, insns in zip(threads, turns):
                machine.turn(pid, pid, (round // 3 + pid // 100) % 2, insns or [])
        events = self.load(machine.finish())
        for tid, subject in threads.items():
            self.assertTrue(branches(events, tid) == subject.branches, tid)
            self.assertTrue(counts(events, tid) == machine.counts[tid], tid)

    def test_fork_and_exec(self) -> None:
        """The child runs its parent's code, and then another program's at the same address."""
        parent, other, machine = nest(), nest(70), Machine()
        parent.load(machine.data)
        machine.turn(100, 100, 0, parent.insns[:2])
        machine.data.fork(Place(100, 100, 0, machine.time - 1), 200, 200)
        machine.turn(200, 200, 1, parent.insns[2:])
        other.load(machine.data, Place(200, 200, 1, machine.time + 10))
        machine.turn(200, 200, 1, other.insns, last=True)
        events = self.load(machine.finish())
        self.assertTrue(branches(events, 200) == parent.branches + other.branches)
        self.assertEqual([event["child_pid"] for event in of_type(events, "fork")], [200])
        self.assertEqual([event["path"] for event in of_type(events, "exec")], [other.maps[0].path])
        self.assertEqual([event["object"] for event in of_type(events, "map", 200)],
                         [parent.maps[0].path, other.maps[0].path])

    def test_untimed_exec(self) -> None:
        """Without times, two programs at one address are told apart only by a sleep in exec."""
        first, second = nest(), nest(70)
        for separate in (True, False):
            core, data = Core(), recording()
            first.load(data)
            core.run(first.insns)
            middle = len(core.out) * separate
            data.fragment(MAIN, 0, middle)
            second.load(data)
            if separate:
                core.idle(core.time + 1000)
                data.fragment(MAIN, middle, middle := len(core.out))
            core.run(second.insns)
            data.fragment(MAIN, middle, len(core.out))
            data.trace(MAIN, bytes(core.out))
            events = self.load(data)
            if separate:
                self.assertEqual(self.said, "")
                self.assertTrue(branches(events) == first.branches + second.branches)
            else:
                self.assertIn("perf record -T", self.said)
                self.assertEqual(gaps(events), ["no_code"])

    def test_windows_and_spans(self) -> None:
        """A long trace is read a part at a time, and can be sought."""
        subject, core = nest(), Core(config=CYC_BIT)
        core.run(subject.insns)
        core.out *= 1200
        self.input.write_bytes(subject.per_thread(core, piece=5001).file())
        self.itrace("import")
        info = self.json_of("info")
        self.assertEqual((info["instructions"], info["branches"], info["complete"]),
                         (1200 * len(subject.insns), 1200 * len(subject.branches), True))
        (row,) = self.json_of("report", "--by", "pid", "--skip", str(1199 * len(subject.insns)))
        self.assertEqual((row["instructions"], row["cycles"]),
                         (len(subject.insns), sum(insn.cycles for insn in subject.insns)))
        stream = output_of("zstd", "-dc", self.folder / "itrace.data")
        last_span = struct.unpack_from("<I", stream, stream.rindex(b"\x89ITC\3\0") + 56)[0]
        self.assertGreater(last_span, 0)

    def test_rare_psbs_and_counts(self) -> None:
        """A window has to grow to hold what lies between two PSBs."""
        subject, core, runs = sorter(), Core(period=70_000, threshold=500), 0
        while len(core.out) < 75_000:
            core.run(subject.insns)
            runs += 1
        events = self.load(subject.per_thread(core, timed=True))
        self.assertTrue(branches(events) == subject.branches * runs)
        self.assertEqual(counts(events), core.counts)

    def test_other_containers(self) -> None:
        subject = nest()
        data = subject.per_thread(Core())
        self.itrace("import", "-", input=data.piped())
        self.assertEqual(self.warnings, "")
        self.assertTrue(branches(self.jsonl()) == subject.branches)
        data.compress()
        self.assertTrue(branches(self.load(data)) == subject.branches)

    def test_snapshots_that_overlap(self) -> None:
        subject, core, data = nest(), Core(period=200), recording(timed=True, snapshot=True)
        core.run(subject.insns)
        subject.load(data)
        size = len(core.out)
        for start, end in ((size // 80 * 8, size // 16 * 8), (size // 3, size)):
            data.trace(replace(MAIN, time=core.time), bytes(core.out[start:end]))
        events = self.load(data)
        self.assertEqual(set(gaps(events)), {"overwritten"})
        self.assertAlmostEqual(len(branches(events)) / len(subject.branches), 0.8, delta=0.1)
        self.assertTrue(branches(events)[-500:] == subject.branches[-500:])

    def test_32_bit_code(self) -> None:
        """As 64-bit code, its first bytes would be one instruction and not three."""
        (self.folder / "old.s").write_text("_start: inc %eax; dec %ebx; jnz _start; int $0x80\n")
        path = build("old", "-m32", "-nostdlib", "-static", "-Wl,-e,0", str(self.folder / "old.s"))
        loop = [Insn(0x1000, b"\x40"), Insn(0x1001, b"\x4b"), Insn(0x1002, b"\x75\xfc", 0x1000)]
        subject = Subject([*loop, *loop[:2], loop[2]._replace(target=None),
                           Insn(0x1004, b"\xcd\x80")],
                          [Mapping(0x1000, 0x2000, 0x1000, str(path), perf_data.build_id_of(path))])
        core = Core()
        core.mode = MODE_32
        self.assertEqual(branches(self.load(subject.per_thread(core))), [(0x1002, 0x1000)])
        self.assertEqual(self.json_of("info")["instructions"], 7)

    def with_interrupts(self) -> tuple[Subject, PerfData]:
        """Two, in inner(). Before the second, the kernel makes its branch two nops."""
        subject, core = nest(), Core(config=TSC_BIT, kernel=True)
        poke = 0
        for start, end in ((0, 8), (8, 26)):
            core.run(subject.insns[max(start, 2):end])
            if start:
                core.interrupt()
                poke = core.time + 10
                core.enable(subject.insns[end].ip)
            core.interrupt(KERNEL)
            core.run([Insn(KERNEL + i, b"\x90") for i in range(4)] if start else
                     [Insn(KERNEL, b"\x90"), Insn(KERNEL + 1, b"\x74\x01", KERNEL + 4)])
            core.run([Insn(KERNEL + 4, ENTRY[4:], subject.insns[end].ip)])
        core.run(subject.insns[26:])
        data = subject.per_thread(core, timed=True)
        data.add(perf_data.TEXT_POKE, words(KERNEL + 1) + struct.pack("<HH", 2, 2) + ENTRY[1:3] +
                 b"\x90\x90", replace(MAIN, time=poke))
        return subject, data

    def test_kernel_without_its_code(self) -> None:
        subject, data = self.with_interrupts()
        events = self.load(data)
        self.assertIn("--kcore", self.said)
        self.assertEqual(gaps(events), ["kernel"] * 2)
        self.assertTrue(branches(events) == subject.branches)
        folded = self.itrace("convert", "-f", "folded").stdout.decode()
        self.assertEqual(re.findall(r"(\S*inner) ", folded), ["_start;outer;inner"])

    def test_kernel_from_kcore(self) -> None:
        subject, data = self.with_interrupts()
        (self.input / "kcore_dir").mkdir(parents=True)
        (self.input / "data").write_bytes(data.file())
        (self.input / "kcore_dir/kallsyms").write_text(
            f"{KERNEL:x} T entry\n{KERNEL + 7:x} T next\n")
        (self.input / "kcore_dir/kcore").write_bytes(
            b"\x7fELF\2\1\1".ljust(16, b"\0") +
            struct.pack("<HHI3QI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0) +
            struct.pack("<II6Q", 1, 5, 120, KERNEL, 0, len(ENTRY), len(ENTRY), 1) + ENTRY)
        events = self.load(None)
        self.assertEqual(self.said, "")
        self.assertEqual([(event["from"], event["sym"]) for event in of_type(events, "branch")
                          if event["kernel"]], [(hex(KERNEL + 1), "entry")])
        info = self.json_of("info")
        self.assertEqual((info["instructions"], info["kernel_instructions"]),
                         (len(subject.insns) - 2, 3 + 5))
