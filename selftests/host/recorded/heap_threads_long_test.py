# SPDX-License-Identifier: GPL-2.0
"""itrace check across threads and processes, and in traces that lack a part of the run."""

import os
from unittest import mock

from case import Case
from heap_errors import ALLOCATORS, NO_DEBUG_FILES, check, checked, commented, memcheck, places
from recording import SOURCES, Program, Recording, record

SOURCE = SOURCES / "heap_threads.c"
PROGRAMS = {name: Program(f"heap-{name}", f"gcc -O0 -g -w -fno-builtin heap_threads.c {options}")
            for name, options in ALLOCATORS.items()}
GLIBC = PROGRAMS["glibc"]
# With one arena, a thread gets the block that another has just freed.
ONE_ARENA = "export MALLOC_ARENA_MAX=1; "
BUGS = {name: Recording(f"heap-bugs-{name}",
                        f"itrace record -- {program.path} bugs || [ $? = 134 ]", (program,))
        for name, program in PROGRAMS.items()}
CHURN = {name: record(f"heap-churn-{name}", program, "churn") for name, program in PROGRAMS.items()}
STRIPPED = Recording("heap-churn-stripped",
                     "ITRACE_DEBUG_DIR=/nonexistent itrace record -- heap-glibc churn", (GLIBC,))


def partly(name: str, options: str, argument: str) -> Recording:
    return Recording(f"heap-{name}",
                     f"{ONE_ARENA} itrace record {options} -- heap-glibc {argument}", (GLIBC,))


def attached(name: str, option: str) -> Recording:
    return Recording(f"heap-{name}", f"""{ONE_ARENA}
        mkfifo in out
        heap-glibc helped wait < in > out &
        exec 3> in 4< out
        read -r ready <&4
        itrace record {option} $! -- sh -c 'echo >&3; read -r end <&4; true'
        rm in out""", (GLIBC,))


# These hold the program's last error.
ENDS = [partly("windows", "--function free_first --function use_last --function overflow_last",
               "alone"),
        partly("filter", "--exclude calloc", "alone"),
        partly("ring", "--ring 256K", "churn"),
        attached("attached", "-p")]
BLIND = [partly("other-window", "--function ask_helper", "helped"), attached("one-thread", "-t")]
SAMPLES = partly("samples", "--count 3000 --period 5000", "churn")
DROPS = partly("drops", "--on-full drop --buffer-size 128K", "churn")


class Heap(Case):
    def test_threads_as_memcheck(self) -> None:
        wanted = memcheck(SOURCE, GLIBC.path, "bugs")
        for name, recording in BUGS.items():
            found = checked(recording.trace, SOURCE)
            self.assertEqual(places(found), commented(SOURCE, "bugs"), name)
            self.assertLessEqual(set(wanted), set(found), name)
        # It loses what the child did before its exec.
        self.assertEqual(len(wanted), len(commented(SOURCE, "bugs")) - 1)

    def test_correct_threads(self) -> None:
        for name, recording in CHURN.items():
            self.assertEqual(places(checked(recording.trace, SOURCE)), commented(SOURCE, "last"),
                             name)
            self.assertNotIn("warning: the trace lacks", check(recording.trace)[1], name)

    def test_threads_end_in_a_stripped_libc(self) -> None:
        """Nameless code gives each one's cached blocks back."""
        with mock.patch.dict(os.environ, NO_DEBUG_FILES):
            self.assertEqual(places(checked(STRIPPED.trace, SOURCE)), commented(SOURCE, "last"))
            self.assertIn(b"libc.so.6+0x", self.itrace("check", STRIPPED.trace, status=1).stdout)

    def test_hidden_calls_make_no_error(self) -> None:
        for recording in ENDS:
            self.assertEqual(places(checked(recording.trace, SOURCE)), commented(SOURCE, "last"),
                             recording.name)
            self.assertIn("the trace lacks a part of the run", check(recording.trace)[1])
        for recording in (SAMPLES, DROPS):
            self.assertLessEqual(set(places(checked(recording.trace, SOURCE))),
                                 set(commented(SOURCE, "last")), recording.name)

    def test_hidden_threads_make_no_error(self) -> None:
        for recording in BLIND:
            rows, warnings = check(recording.trace, "--unordered")
            self.assertEqual(rows, [], recording.name)
            self.assertIn("threads were not recorded", warnings)
