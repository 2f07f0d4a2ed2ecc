# SPDX-License-Identifier: GPL-2.0
"""Reading on several cores and with repeat counts gives what plain reading does; and progress."""

import contextlib
import os
import pty
import subprocess
from collections import Counter
from pathlib import Path

import encoder as e
from case import BUILD, HERE, output_of
from crowd import Crowd
from model import Model
from walking import ALL, BLOCKS, PARALLEL, REPEATS, STACKS, Walking

# With a count as small as this, every run is decoded by the reader itself and in its turn.
PLAIN = ["--count", "9M"]
VIEWS = [["report", "--json", "--by", keys] for keys in ("function", "tid,comm,tag,syscall")]
VIEWS += [["report", "--json", "--window", "2"], ["report", "--json", "--tid", "102,103"],
          ["report", "--annotate"]]
SLOW_FORMAT = b"""
#include <unistd.h>
#include <itrace/plugin.h>
static int event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
    if (event->type == ITRACE_EVENT_FORK)
        usleep(1100000);
    return 0;
}
const struct itrace_format itrace_plugin = { .version = 1, .name = "slow", .event = event };
"""


def on_one_core() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def stamped(model: Model) -> list[bytes]:
    for chunk, events in zip(model.chunks, model.events):
        chunk.stamp = chunk.time
        chunk.instructions = sum(event["type"] == "insn" for event in events)
    return model.streams()


class Counting(Walking):
    def check_views(self, *contents: bytes, views: list[list[str]]) -> None:
        files = self.files(*contents)
        for view in views:
            wanted = self.itrace(*view, *PLAIN, *files).stdout, self.warnings
            for before in None, on_one_core:
                self.assertEqual((self.itrace(*view, *files, preexec_fn=before).stdout,
                                  self.warnings), wanted, view)
        self.assertEqual(self.itrace("info", "--json", *files).stdout,
                         self.itrace("info", "--json", *files, preexec_fn=on_one_core).stdout)

    def test_threads_in_nameless_functions(self) -> None:
        for seed, calm in enumerate([0.85, 0.97, 0.99]):
            crowd = Crowd(seed, stretches=700, runs=30, calm=calm)
            self.check_views(self.pack(*crowd.streams()), views=VIEWS[:2] + VIEWS[3:])
            self.assertEqual(self.info(*crowd.streams())["instructions"], crowd.position)
        self.check_views(*Crowd(0, stretches=700, runs=30).streams(), views=VIEWS[2:3])

    def test_every_kind_of_record(self) -> None:
        for seed in range(3):
            model = Model(seed, chunks=60, records=200, flags=e.ACCESSES | e.VALUES * (seed % 2))
            self.check_views(*stamped(model), views=VIEWS[1:2])
            info = self.info(*model.streams())
            self.assertEqual({key: info[key] for key in model.totals}, model.totals)

    def test_damage(self) -> None:
        crowd = Crowd(4, stretches=2000, runs=20, cpus=2, threads=2, calm=0.93)
        chunks = crowd.cpus[0].chunks
        chunks[10].records += b"\0\0"
        chunks[30].instructions += 2
        chunks[50].instructions -= 2
        del chunks[70]
        data = bytearray(self.pack(*crowd.streams(), buffers=1000))
        data[-400] ^= 1
        self.check_views(bytes(data), views=VIEWS[1:2])
        self.assertEqual(self.warnings.count("is damaged"), 4)

    def test_few_events_stand_for_all(self) -> None:
        streams = Crowd(5, stretches=500, runs=40, threads=2, cpus=8, calm=0.995).streams()
        plain, condensed = ([line for line in self.sequence(*streams, flags=BLOCKS | STACKS | more)
                             if line.kind in ("block", "repeats")] for more in (0, REPEATS))
        runs: Counter[tuple[int, str, str]] = Counter()
        for line in condensed:
            block, repeats = line.detail.split("*")
            runs[line.tid, line.thread, block + "*1"] += int(repeats)
        self.assertEqual(runs, Counter((line.tid, line.thread, line.detail) for line in plain))
        self.assertLess(len(condensed), len(plain) / 4)
        # The same stack at each block's first run
        self.assertEqual(*({line.detail: line.stack for line in reversed(lines)
                            if line.kind == "block"} for lines in (plain, condensed)))


class InOrder(Walking):
    def test_decoding_ahead_changes_no_event(self) -> None:
        crowd, model = Crowd(6, stretches=350), Model(6, chunks=150)
        crowd.pad()
        for chunk in model.chunks:
            chunk.records += e.typed(999, bytes(60000))
        for streams in crowd.streams(), stamped(model):
            self.assertGreater(sum(map(len, streams)), 8 << 20)
            steps = f"accesses,+300,1500,+50,20,{ALL}", f"accesses,{ALL}"
            for each in steps:
                self.assertEqual(self.walk(each, *streams, flags=STACKS | PARALLEL),
                                 self.walk(each, *streams, flags=STACKS))


class Progress(Walking):
    def convert_slowly(self, errors: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen([BUILD / "itrace", "convert", "-f", "./slow.so", "cpu0"],
                                cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors)

    def test_only_on_a_terminal_and_erased(self) -> None:
        top = HERE.parents[2]
        Path(self.folder, "slow.c").write_bytes(SLOW_FORMAT)
        output_of("gcc", "-shared", "-fPIC", "-o", self.folder / "slow.so", self.folder / "slow.c",
                  f"-I{top}/userspace/lib/include", f"-I{top}/uapi")
        crowd = Crowd(7, stretches=400, cpus=1, threads=2)
        crowd.cpus[0].chunks[40].records += e.event(e.FORK, 1, 1)
        crowd.pad()
        self.files(*crowd.streams())

        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        shown = b""
        with self.convert_slowly(terminal), self.convert_slowly(subprocess.PIPE) as piped:
            os.close(terminal)
            with contextlib.suppress(OSError):
                while more := os.read(screen, 4096):
                    shown += more
            self.assertEqual(piped.communicate()[1], b"")
        self.assertRegex(shown, rb"\A(\r\033\[Kitrace: reading, \d+%\r)+\r\033\[K\Z")
