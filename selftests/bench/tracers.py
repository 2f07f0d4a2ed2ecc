# SPDX-License-Identifier: GPL-2.0
"""In the guest: time one command under itrace or one of its peers."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import results
from programs import ENVIRONMENT, Program, text
from results import EMULATOR, HELPERS, Run

TRACE = Path("itrace.data")
OUTPUT = Path("output")
VALGRIND = ["valgrind", "--vgdb=no"]
SYS_PIDFD_GETFD = 438
SESSION_TRIES = 10
GZIP_INSTRUCTIONS_PER_LINE = 14_500
PTRACE_STEPS = 10_000
LACKEY_SECONDS = 25
LACKEY_STRETCH_SECONDS = 0.5


def now() -> float:
    """The time, or the emulator's CPU time if its folder of the host's /proc is mounted"""
    if not EMULATOR.exists():
        return time.monotonic()
    with open(EMULATOR / "stat", "rb", buffering=0) as file:
        user, system = file.read(4096).rpartition(b")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Job:
    command: list[str]
    input: Path = Path("/dev/null")
    output: bytes | None = None  # what it must write

    @contextmanager
    def started(self, *prefix: str) -> Iterator["subprocess.Popen[bytes]"]:
        with (self.input.open("rb") as stdin, OUTPUT.open("wb") as stdout,
              subprocess.Popen([*prefix, *self.command], stdin=stdin, stdout=stdout,
                               env={"PATH": os.environ["PATH"], **ENVIRONMENT}) as process):
            yield process

    def finish(self, process: "subprocess.Popen[bytes]") -> None:
        if process.wait() or self.output not in (None, OUTPUT.read_bytes()):
            raise SystemExit(f"{process.args!r} failed, or its output is wrong")

    def seconds(self, *prefix: str) -> float:
        started = now()
        with self.started(*prefix) as process:
            self.finish(process)
        return now() - started

    def checked(self) -> "Job":
        """Runs it untraced, for its output. That also brings its files into the page cache."""
        self.seconds()
        return replace(self, output=OUTPUT.read_bytes())


def program_job(program: Program, size: str) -> Job:
    return Job(program.command, Path(shutil.copy(results.path(program, size), size))).checked()


def gzip_job(instructions: int, times: int = 1) -> Job:
    """It does the very same work each of the times."""
    name = f"text-{instructions}"
    Path(name).write_bytes(text(instructions // GZIP_INSTRUCTIONS_PER_LINE))
    return Job(["gzip", "-nc", *[name] * times])


def share_session(recorder: "subprocess.Popen[bytes]") -> int:
    """Duplicate the recorder's session file, so that its group's statistics outlive it.

    Returns -1 if the recorder was too quick.
    """
    while recorder.poll() is None:
        # Its files come and go.
        with suppress(FileNotFoundError):
            for fd in Path(f"/proc/{recorder.pid}/fd").iterdir():
                if os.readlink(fd) == "/sys/kernel/debug/itrace/session":
                    with open(os.pidfd_open(recorder.pid), "rb") as process:
                        return int(ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process.fileno(),
                                                             int(fd.name), 0))
        time.sleep(0.02)
    return -1


def record(job: Job, *options: str, under: tuple[str, ...] = ()) -> Run:
    """Leaves the trace in TRACE."""
    for _ in range(SESSION_TRIES):
        TRACE.unlink(missing_ok=True)
        started = now()
        with job.started(*under, "itrace", "record", *options, "--") as recorder:
            session = share_session(recorder)
            job.finish(recorder)
        seconds = now() - started
        if session >= 0:
            break
    else:
        raise SystemExit("itrace record ended before its session was seen")
    stats = {path.name: int(path.read_text())
             for path in Path("/sys/kernel/itrace/groups").glob("*/stats/*")}
    os.close(session)
    if stats["lost"]:
        raise SystemExit(f"the trace of {job.command[0]} has gaps")
    return Run(seconds, stats["instructions"], stats["traps"], stats["bytes"], stats["compiled"])


def stat(job: Job) -> Run:
    seconds = job.seconds("itrace", "stat", "--json", "-o", "counts", "--")
    counts = json.loads(Path("counts").read_text())
    if not counts["complete"]:
        raise SystemExit(f"the counts of {job.command[0]} are not whole")
    return Run(seconds, counts["instructions"])


def cachegrind(job: Job) -> Run:
    """Valgrind's processor lacks FMA, so floating-point output may differ."""
    seconds = replace(job, output=None).seconds(
        *VALGRIND, "--tool=cachegrind", "--cachegrind-out-file=counts", "--log-file=log")
    count = re.findall(r"I +refs: +([\d,]+)", Path("log").read_text())[0]
    return Run(seconds, int(count.replace(",", "")))


def lackey(job: Job) -> Run:
    """Its fastest stretch, since starting and translating would swamp the average."""
    log = Path("log")
    log.write_bytes(b"")
    marks: list[tuple[float, int]] = []
    with job.started(*VALGRIND, "-q", "--tool=lackey", "--trace-mem=yes",
                     f"--log-file={log}") as valgrind:
        while valgrind.poll() is None:
            if size := log.stat().st_size:
                marks.append((time.monotonic(), size))
            if len(marks) > LACKEY_SECONDS / LACKEY_STRETCH_SECONDS:
                valgrind.kill()
            time.sleep(LACKEY_STRETCH_SECONDS)
    lines = log.read_bytes()
    return max((Run(end - start, lines.count(b"\nI ", first, last))
                for (start, first), (end, last) in zip(marks, marks[1:])),
               key=lambda run: run.instructions / run.seconds)


def ptrace(job: Job) -> Run:
    """Steps from the middle of the run, or earlier if that leaves too little."""
    delay = job.seconds() / 2
    while True:
        replace(job, output=None).seconds(str(HELPERS / "step"), str(delay), str(PTRACE_STEPS),
                                          "counts")
        count, seconds = Path("counts").read_text().split()
        if int(count) == PTRACE_STEPS:
            return Run(float(seconds), PTRACE_STEPS)
        if delay < 0.001:
            raise SystemExit(f"{job.command[0]} ends within {PTRACE_STEPS} steps")
        delay /= 2
