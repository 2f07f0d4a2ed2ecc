# SPDX-License-Identifier: GPL-2.0
"""In the guest: the time per instruction of four tracers on four real programs."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from table import print_table, verdict

STEPPER = Path(os.environ["ITRACE_WORKLOADS"]).parent / "bench/step"
STEPPED_INSTRUCTIONS = 20_000
LACKEY_SECONDS = 12
SYS_PIDFD_GETFD = 438
TARGETS = [("trap", "ptrace", 20), ("fast", "trap", 4), ("fast", "lackey", None)]


@dataclass(frozen=True)
class Recording:
    seconds: float
    instructions: int
    traps: int
    stream_bytes: int
    file_bytes: int


def programs() -> dict[str, list[str]]:
    """Write the inputs, which make for 4 to 21 million instructions."""
    text = b"".join(path.read_bytes()
                    for path in sorted(Path("/usr/share/common-licenses").iterdir()))
    Path("text").write_bytes(text[:30_000])
    Path("long-text").write_bytes(text[:80_000])
    Path("words").write_bytes(b"\n".join(text.split()[:4000]))
    script = "print(len(sorted({str(n * n): n for n in range(500)})))"
    return {"gzip": ["gzip", "-c", "text"],
            "sha256sum": ["sha256sum", "long-text"],
            "sort": ["sort", "--parallel=1", "words"],
            "python3": ["/usr/bin/python3", "-I", "-S", "-c", script]}


def ptrace(command: list[str]) -> float:
    count, seconds = subprocess.check_output([STEPPER, str(STEPPED_INSTRUCTIONS), *command]).split()
    return float(seconds) / int(count)


def lackey(command: list[str]) -> float:
    """Time from the first traced instruction on, so that Valgrind's start is not counted."""
    log = Path("lackey.log")
    log.write_bytes(b"")
    with subprocess.Popen(["valgrind", "-q", "--tool=lackey", "--trace-mem=yes", "--vgdb=no",
                           f"--log-file={log}", *command], stdout=subprocess.DEVNULL) as valgrind:
        while not log.stat().st_size and valgrind.poll() is None:
            time.sleep(0.05)
        started = time.monotonic()
        try:
            valgrind.wait(LACKEY_SECONDS)
        except subprocess.TimeoutExpired:
            valgrind.kill()
        seconds = time.monotonic() - started
    return seconds / log.read_bytes().count(b"\nI ")


def share_session(recorder: "subprocess.Popen[bytes]") -> int:
    """Duplicate the recorder's session file, so that its group's statistics outlive it."""
    while recorder.poll() is None:
        for fd in Path(f"/proc/{recorder.pid}/fd").iterdir():
            if os.path.realpath(fd) == "/sys/kernel/debug/itrace/session":
                with open(os.pidfd_open(recorder.pid), "rb") as process:
                    return int(ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process.fileno(),
                                                         int(fd.name), 0))
        time.sleep(0.05)
    raise SystemExit("itrace record ended before its session was seen")


def record(command: list[str], engine: str, wanted_output: bytes) -> Recording:
    started = time.monotonic()
    with subprocess.Popen(["itrace", "record", "--engine", engine, "--", *command],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        session = share_session(recorder)
        output, errors = recorder.communicate()
    seconds = time.monotonic() - started
    print(f"{command[0]}, {engine} engine: {seconds:.1f} s", file=sys.stderr, flush=True)
    if recorder.returncode or output != wanted_output:
        raise SystemExit(f"{command[0]} went wrong on the {engine} engine: {errors.decode()}")

    stats = {path.name: int(path.read_text())
             for path in Path("/sys/kernel/itrace/groups").glob("*/stats/*")}
    os.close(session)
    info = json.loads(subprocess.check_output(["itrace", "info", "--json"]))
    if not info["complete"] or info["lost"] or info["instructions"] != stats["instructions"]:
        raise SystemExit(f"the trace of {command[0]} is not whole: {info}")
    return Recording(seconds, info["instructions"], stats["traps"], stats["bytes"],
                     Path("itrace.data").stat().st_size)


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    # The first run of each program brings its files into the guest's page cache.
    subprocess.run(["itrace", "record", "--", "true"], stderr=subprocess.DEVNULL, check=True)
    times: dict[str, dict[str, float]] = {}
    costs = [["Program", "Instructions", "Traps, trap", "Traps, fast", "Stream bytes, trap",
              "Stream bytes, fast", "File bytes, fast"]]
    for name, command in programs().items():
        output = subprocess.check_output(command)
        trap, fast = record(command, "trap", output), record(command, "fast", output)
        times[name] = {"ptrace": ptrace(command), "lackey": lackey(command),
                       "trap": trap.seconds / trap.instructions,
                       "fast": fast.seconds / fast.instructions}
        costs.append([name, f"{fast.instructions:,}", *(
            f"{count / run.instructions:.3f}" for run, count in [
                (trap, trap.traps), (fast, fast.traps), (trap, trap.stream_bytes),
                (fast, fast.stream_bytes), (fast, fast.file_bytes)])])

    mean = {tracer: geometric_mean(row[tracer] for row in times.values())
            for tracer in times["gzip"]}
    print_table("Nanoseconds per instruction", [["Program", *mean], *(
        [name, *(f"{seconds * 1e9:,.0f}" for seconds in row.values())]
        for name, row in {**times, "Geometric mean": mean}.items())])
    print_table("Ratios of the geometric means", [["Tracers", "Times as fast", "Target"], *(
        [f"{ours} against {other}", f"{mean[other] / mean[ours]:.1f}",
         f"{target}: {verdict(mean[other] / mean[ours] >= target)}" if target else ""]
        for ours, other, target in TARGETS)])
    print_table("Traps and bytes per instruction", costs)


if __name__ == "__main__":
    main()
