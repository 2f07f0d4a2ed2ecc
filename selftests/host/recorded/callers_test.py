# SPDX-License-Identifier: GPL-2.0
"""A trace that starts in the middle has the callers that gdb finds, and leaves them rightly."""

import json
from typing import Any

from case import Case, output_of
from gdb_stacks import plain
from recording import Program, Recording, record

PROGRAMS = {
    "c": Program("deep", "gcc -O2 -g deep.c"),
    "plain": Program("deep-plain", "gcc -O0 -g deep.c"),
    "threaded": Program("deep-threaded", "gcc -O2 -g -DTHREADED -pthread deep.c"),
    "cpp": Program("deep-cpp", "g++ -O2 -g deep.cpp"),
    "debug_frame": Program("deep-debug-frame", "gcc -O2 -g -fno-asynchronous-unwind-tables deep.c"),
    "frame_pointers": Program("deep-frame-pointers", "gcc -O2 -DNO_TABLES -fno-omit-frame-pointer "
                              "-fno-asynchronous-unwind-tables deep.c"),
    "neither": Program("deep-neither", "gcc -O2 -fno-asynchronous-unwind-tables deep.c"),
}
STRIPPED = Program("deep-stripped", "gcc -O2 -s deep.c")


def attach(program: Program, first: str = "true") -> Recording:
    return Recording(f"{program.name}-attach", f"""
        mkfifo in out
        {program.name} wait < in > out &
        exec 3> in 4< out
        read -r <&4
        itrace record -p $! -- sh -c "{first}; echo >&3; read -r end <&4; true"
        rm in out""", (program,))


WINDOWS = {name: record(f"{program.name}-window", program, options="--function dwell,visit")
           for name, program in PROGRAMS.items()}
ATTACHED = {name: attach(PROGRAMS[name]) for name in ("c", "threaded")}
ATTACHED["plain"] = attach(PROGRAMS["plain"], "kill -USR2 $!")
# On one CPU, or the ring of one that the program has left would keep its start.
RINGS = {name: Recording(f"{program.name}-ring",
                         f"taskset -c 0 itrace record --ring 256K -- {program.name} busy",
                         (program,))
         for name, program in PROGRAMS.items() if name in ("cpp", "threaded")}
NAMELESS = attach(STRIPPED)

SCRIPT = """
import json
stacks = []

class Point(gdb.Breakpoint):
    def stop(self):
        stacks.append([])
        frame = gdb.newest_frame()
        while frame:
            if frame.type() in (gdb.NORMAL_FRAME, gdb.INLINE_FRAME):
                stacks[-1].append({"function": frame.name() or "?", "line": frame.find_sal().line,
                                   "inlined": frame.type() == gdb.INLINE_FRAME,
                                   "library": bool(gdb.solib_name(frame.pc()))})
            frame = frame.older()
        return False

gdb.execute("set backtrace past-main")
gdb.execute("handle SIGUSR1 nostop noprint")
gdb.execute("tbreak main")
gdb.execute("run")
points = [Point("*dwell"), Point("*visit")]
gdb.execute("continue")
json.dump(stacks, open(OUTPUT, "w"))
"""


def callers(stack: list[Any], judge: list[Any]) -> list[Any]:
    """The C library's functions have several names each."""
    nameless = [frame["library"] for frame in judge] + [False] * len(stack)
    return [(not skip and plain(frame["function"]), frame["inlined"], frame.get("line") or None)
            for frame, skip in list(zip(stack, nameless))[1:]]


class Callers(Case):
    def by_gdb(self, program: Program) -> list[Any]:
        script, output = self.folder / "script.py", self.folder / "stacks"
        script.write_text(f"OUTPUT = {str(output)!r}" + SCRIPT)
        output_of("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex",
                  "set debuginfod enabled off", "-ex", "set disable-randomization off",
                  "-x", script, program.path)
        return list(json.loads(output.read_text()))

    def insns(self, recording: Recording, *options: str) -> list[Any]:
        text = self.itrace("dump", "--json", "--stack", *options, recording.trace).stdout
        return [event for event in map(json.loads, text.splitlines()) if event["type"] == "insn"]

    def visits(self, recording: Recording) -> list[Any]:
        insns = self.insns(recording, "--sym", "visit")
        return [insn for insn in insns if insn["ip"] == insns[0]["ip"]]

    def first_stack(self, recording: Recording, tid: int) -> Any:
        return self.insns(recording, "--tid", str(tid), "--count", "1")[0]["stack"]

    def compare(self, name: str, recording: Recording) -> None:
        """From dwell() outwards at the first instruction, and then at each call of visit()"""
        visits = self.visits(recording)
        first = self.first_stack(recording, visits[0]["tid"])
        names = [frame["function"] for frame in first]
        self.assertIn("dwell", names)
        ours = [first[names.index("dwell"):], *(insn["stack"] for insn in visits)]
        theirs = self.by_gdb(PROGRAMS[name])
        self.assertEqual(len(theirs), 8)
        self.assertEqual(len(ours), len(theirs))
        for one, other in zip(ours, theirs):
            self.assertEqual(callers(one, other), callers(other, other))

    def test_at_an_attach(self) -> None:
        for name, recording in ATTACHED.items():
            with self.subTest(name):
                self.compare(name, recording)

    def test_a_handler_runs_first(self) -> None:
        recording = ATTACHED["plain"]
        stack = self.first_stack(recording, self.visits(recording)[0]["tid"])
        self.assertEqual((stack[0]["function"], stack[-1]["function"]), ("interrupt", "_start"))

    def test_in_a_ring(self) -> None:
        for name, recording in RINGS.items():
            with self.subTest(name):
                tid = str(self.visits(recording)[0]["tid"])
                events = self.jsonl("--tid", tid, "--count", "1", recording.trace)
                self.assertEqual(events[0]["type"], "lost")
                self.compare(name, recording)

    def test_at_each_window(self) -> None:
        for name in PROGRAMS.keys() - {"frame_pointers", "neither"}:
            with self.subTest(name):
                self.compare(name, WINDOWS[name])

    def test_by_frame_pointers(self) -> None:
        """gdb loses its way in realigned()."""
        stack = self.visits(WINDOWS["frame_pointers"])[0]["stack"]
        names = [frame["function"] for frame in stack]
        self.assertEqual(names[:7],
                         "visit realigned recurse recurse recurse handle compare".split())
        self.assertEqual(names[names.index("sort"):][:2], ["sort", "main"])

    def test_stops_where_nothing_tells(self) -> None:
        """realigned() has a frame pointer, but not straight above its caller's frame."""
        stacks = {tuple(frame["function"] for frame in insn["stack"])
                  for insn in self.visits(WINDOWS["neither"])}
        self.assertLessEqual({("visit", "recurse"), ("visit", "sort"), ("visit", "main")}, stacks)
        self.assertLessEqual(max(map(len, stacks)), 3)

    def test_without_symbols(self) -> None:
        """Functions are named by their starts, as when the trace shows their calls."""
        starts = {line.split()[2]: int(line.split()[0], 16) for line in
                  output_of("nm", "--defined-only", PROGRAMS["c"].path).decode().splitlines()}
        tid = self.insns(NAMELESS, "--object", STRIPPED.name, "--count", "1")[0]["tid"]
        own = [frame["function"] for frame in self.first_stack(NAMELESS, tid)
               if frame["function"].startswith(STRIPPED.name)]
        self.assertEqual(own, [f"{STRIPPED.name}+{starts[name]:#x}" for name in
                               "dwell realigned recurse recurse recurse handle compare sort main "
                               "_start".split()])

    def test_registers_are_whole(self) -> None:
        for recording in (ATTACHED["threaded"], RINGS["threaded"], WINDOWS["threaded"]):
            lines = self.itrace("verify", recording.trace).stdout.decode().splitlines()
            self.assertEqual(lines[0].split()[-1], lines[1].split()[-1], recording.name)
