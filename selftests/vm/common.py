# SPDX-License-Identifier: GPL-2.0
"""Paths and error handling that all of the harness shares."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"
SHARE = BUILD / "share"
TOOLS = BUILD / "userspace"
SELFTESTS = BUILD / "selftests"
CACHE = Path(os.environ.get("ITRACE_CACHE") or BUILD / "cache").resolve()


class HarnessError(Exception):
    """The harness cannot go on; the message says why."""


def note(message: str) -> None:
    """Say what is going on, leaving standard output to the guest."""
    print(message, file=sys.stderr, flush=True)


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def make(*arguments: str, under: Sequence[str] = (), lock: str = "") -> None:
    """Run the top Makefile. Runs with one lock, by default their ARCH's, take turns."""
    jobs = len(os.sched_getaffinity(0))
    BUILD.mkdir(exist_ok=True)
    name = lock or next((word[5:] for word in arguments if word.startswith("ARCH=")), "x86")
    with open(BUILD / f".{name}.lock", "w", encoding="ascii") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        subprocess.run([*under, "make", "-s", "-C", ROOT, f"-j{jobs}", *arguments],
                       stdout=sys.stderr, check=True)


def run_main(main: Callable[[], int]) -> NoReturn:
    """Exit with main's status, or with a message for a failure that is no bug of ours."""
    # The make that started us has settings and a job server that are not meant for ours.
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)
    try:
        sys.exit(main())
    except (HarnessError, subprocess.CalledProcessError) as error:
        sys.exit(f"{Path(sys.argv[0]).stem}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
