# SPDX-License-Identifier: GPL-2.0
"""Call stacks of real programs, against those that their sources spell out."""

import re
from collections import Counter
from pathlib import Path

from case import Case, output_of
from recording import Program, Recording, record

C = "gcc -O2 -g -pthread -fno-reorder-blocks-and-partition stacks.c -Wl,-z,lazy"
PLAIN = Program("stacks", C)
STRIPPED = Program("stacks-stripped", C + " -s")
HARDENED = Program("stacks-hardened", C + " -fcf-protection -Wl,-z,ibtplt -D_FORTIFY_SOURCE=2")
COMPAT = Program("stacks-32", C + " -m32 -fno-pie -no-pie")
UNWIND = Program("unwind", "g++ -O2 -g -static unwind.cpp")
UNCAUGHT = Program("uncaught", "g++ -O2 -g uncaught.cpp")
JIT = Program("jit", "gcc -O2 jit.c -static")

BRANCH = "--mode branch"
WHOLE = [record("stacks-steps", PLAIN), record("stacks-branches", PLAIN, options=BRANCH),
         record("stacks-hardened", HARDENED, options=BRANCH), record("stacks-32", COMPAT)]
NAMELESS = [record("stacks-stripped-steps", STRIPPED),
            record("stacks-stripped-branches", STRIPPED, options=BRANCH)]
KERNEL = record("stacks-kernel", PLAIN, options="--syscalls getppid,kill,rt_sigreturn,wait4")
FILTERED = record("stacks-filtered", PLAIN, options=f"--range {PLAIN.path}")
LATE = record("stacks-late", PLAIN, options="--start sym:tail_end --no-inherit")
TRAPPED = record("stacks-trapped", PLAIN, options="--engine trap --function descend")
DEEP = record("stacks-deep", PLAIN, "recurse 5000", BRANCH)
THROWS = [record("unwind-steps", UNWIND), record("unwind-branches", UNWIND, options=BRANCH)]
ABORTS = [Recording(f"uncaught-{mode}",
                    f"! itrace record --mode {mode} --function main -- uncaught", (UNCAUGHT,))
          for mode in ("step", "branch")]
COMPILED = Recording("jit", "itrace record -- jit; rm /tmp/perf-*.map", (JIT,))

# The program's own functions in each stack that ends in a probe, and the number of probes
PROBES = {
    "main;scenes;tail_calls;tail_middle;tail_end": 1,
    "main;scenes;ping": 1,
    "main;scenes;library_calls;compare": 3,
    "main;scenes;library_calls": 1,
    "main;scenes;descend;descend": 3,
    "main;scenes;signals;first_handler": 2,
    "main;scenes;signals;second_handler": 1,
    "main;scenes;signals;crash;escaping_handler": 1,
    "main;scenes;signals": 3,
    "main;scenes;coroutines": 3,
    "main;scenes;family;in_child": 1,
    "main;scenes;family": 1,
    "in_thread": 1,
    "main;scenes": 1,
    "main": 2,
}
OWN = {name for stack in PROBES for name in stack.split(";")} | {"pong", "recurse", "generate"}
# Where a library's functions lie between the program's own
CALLBACKS = {"main", "compare", "first_handler", "second_handler", "in_thread"}


class Stacks(Case):
    def folded(self, recording: Recording, *options: str) -> Counter[str]:
        stacks: Counter[str] = Counter()
        text = self.itrace("convert", "-f", "folded", *options, recording.trace).stdout.decode()
        for line in text.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[stack] += int(count)
        return stacks

    def probes(self, stacks: Counter[str]) -> Counter[str]:
        """Leaves out a library's frames only where they belong, so that stale ones show."""
        found: Counter[str] = Counter()
        for stack, count in stacks.items():
            *names, leaf = stack.split(";")
            if leaf != "probe":
                continue
            kept: list[str] = []
            for name in reversed(names):
                if name in OWN or not kept or kept[0] not in CALLBACKS:
                    kept.insert(0, name)
            found[";".join(kept)] += count
        return found

    def one_like(self, stacks: Counter[str], pattern: str) -> int:
        counts = [count for stack, count in stacks.items() if re.search(pattern + "$", stack)]
        self.assertEqual(len(counts), 1, pattern)
        return counts[0]

    def test_every_scene(self) -> None:
        for recording in *WHOLE, KERNEL, FILTERED:
            self.assertEqual(self.probes(self.folded(recording)), PROBES, recording.name)

    def test_stubs_and_lazy_binding(self) -> None:
        for recording in WHOLE[:3]:
            stacks = self.folded(recording)
            # mov, syscall, ret
            self.assertEqual(self.one_like(stacks, ";getppid"), 3 * 3)
            self.one_like(stacks, ";library_calls;getppid")
            self.one_like(stacks, r";library_calls;getppid@plt;_dl_runtime_resolve\w*;_dl_fixup")
            self.one_like(stacks, r";library_calls;clock_gettime;(__vdso_)?clock_gettime")
            self.one_like(stacks, ";signals;kill;first_handler")
            self.one_like(stacks, ";signals;kill;__restore_rt")

    def test_depth_is_bounded(self) -> None:
        stacks = self.folded(DEEP)
        self.assertEqual(max(stack.count(";") + 1 for stack in stacks), 4096)
        self.assertEqual(self.probes(stacks), {"main": 1})
        self.one_like(self.folded(WHOLE[1]), ";scenes;ping;pong")

    def test_stripped_program(self) -> None:
        names = {f"{STRIPPED.name}+{int(address, 16):#x}": name for address, name in
                 re.findall(r"(\w+) [tT] (\w+)", output_of("nm", PLAIN.path).decode())}
        # Without symbols, a tail call is like any other jump.
        wanted = {stack.replace(";tail_middle;tail_end", ""): n for stack, n in PROBES.items()}
        for recording in NAMELESS:
            named: Counter[str] = Counter()
            for stack, count in self.folded(recording).items():
                named[";".join(names.get(name, name) for name in stack.split(";"))] += count
            self.assertEqual(self.probes(named), wanted, recording.name)

    def test_system_calls_in_the_kernel(self) -> None:
        stacks = self.folded(KERNEL)
        self.one_like(stacks, r";library_calls;getppid;.*sys_getppid;__task_pid_nr_ns")
        self.one_like(stacks, r";signals;kill;__restore_rt;.*sys_rt_sigreturn")
        # The callers outlast the context switch in wait(), and any preemption.
        for stack in self.folded(KERNEL, "--object", "[kernel]"):
            self.assertRegex(stack, r";main;scenes;.*(getppid|kill|__restore_rt|wait4);"
                             r"(\w*syscall_cancel;)*(syscall_trace_enter|do_syscall_64)")

    def test_start_in_the_middle_of_a_stack(self) -> None:
        wanted = {stack: count for stack, count in PROBES.items()
                  if "tail_end" not in stack and "in_" not in stack}
        # Tail calls leave nothing on the stack.
        self.assertEqual(self.probes(self.folded(LATE)),
                         {**wanted, "main;scenes;tail_end": 1, "main": 1})

    def test_windows_of_the_trap_engine(self) -> None:
        self.assertEqual(self.probes(self.folded(TRAPPED)), {"main;scenes;descend;descend": 3})
        self.assertEqual(self.probes(self.folded(TRAPPED, "--window", "2-3")),
                         {"main;scenes;descend;descend": 2})

    def test_selection_keeps_the_callers(self) -> None:
        stacks = self.folded(WHOLE[0], "--object", PLAIN.name)
        self.assertEqual(self.probes(stacks), PROBES)
        self.assertNotIn("getppid", {stack.split(";")[-1] for stack in stacks})

    def test_exceptions(self) -> None:
        serve, again = "main;shop::serve()", "main;shop::serve();shop::again(int)"
        for recording in THROWS:
            found: Counter[str] = Counter()
            for stack, count in self.folded(recording).items():
                if stack.endswith(";probe"):
                    found[re.sub(r".*?;(?=main;)|;[^;]*\.cold\]|;probe", "", stack)] += count
            self.assertEqual(found, {again + ";shop::guarded(int);shop::Guard::~Guard()": 3,
                                     again: 3, serve: 3, "main": 1}, recording.name)

    def test_uncaught_exception(self) -> None:
        """The stripped libstdc++ rethrows it, and catches it in a cold part."""
        for recording in ABORTS:
            self.one_like(self.folded(recording),
                          r"main;descend;descend;.*__cxa_throw;std::terminate\(\);.*;abort")

    def test_exception_caught_by_an_outer_activation(self) -> None:
        self.assertEqual({stack.count("descend;") for stack in self.folded(ABORTS[0])
                          if stack.endswith((";__cxa_begin_catch@plt", ";probe"))
                          and "terminate" not in stack}, {2})

    def test_compiled_code_is_named_in_the_trace(self) -> None:
        self.assertEqual(self.one_like(self.folded(COMPILED), r";main;JS:\*spin app\.js:3"), 203)
        objects = {event["object"] for event in self.jsonl(COMPILED.trace)
                   if event.get("sym", "").startswith("JS:")}
        self.assertEqual([Path(path).exists() for path in objects], [False])
