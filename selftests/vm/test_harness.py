#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Show that the harness can fail: a verdict of "0 failed" is worth no more than this."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cache
import layers
import tap
from common import ROOT, run_main
from guest import Guest

# Output, exit status, and the passes and failures that they must count as.
TAP_CASES = {
    "all pass": ("1..2\nok 1 a\nok 2 b\n", 0, 2, 0),
    "one fails": ("1..2\nok 1 a\nnot ok 2 b\n", 1, 1, 1),
    "a failure with status 0": ("1..1\nnot ok 1 a\n", 0, 0, 1),
    "a skipped test": ("1..2\nok 1 a # SKIP why\nok 2 b\n", 0, 1, 0),
    "no plan": ("ok 1 a\n", 0, 1, 1),
    "an empty plan": ("1..0\n", 0, 0, 1),
    "too few results": ("1..3\nok 1 a\n", 0, 1, 1),
    "too many results": ("1..1\nok 1 a\nok 2 b\n", 0, 2, 1),
    "a crash at the end": ("1..1\nok 1 a\n", 139, 1, 1),
    "no end": ("1..1\nok 1 a\n", None, 1, 1),
}


def tap_checks() -> Iterator[tuple[str, bool]]:
    for name, (output, status, passed, failed) in TAP_CASES.items():
        tally = tap.judge("program", output, status)
        yield f"TAP with {name}", (tally.passed, len(tally.failed)) == (passed, failed)

    script = (". selftests/lib/tap.sh; test_good() { true; }; test_early() { false; true; };"
              "test_pipe() { false | true; }; run_tests")
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, text=True,
                          check=False)
    yield "a bash test fails at any command", tap.judge("bash", done.stdout, done.returncode) == \
        tap.Tally(1, ["bash: early", "bash: pipe"])

    script = (". selftests/lib/tap.sh; test_a() { :; }; test_a_b() { :; }; test_a_c() { :; };"
              "test_c_a_d() { :; }; run_tests -T a -V c")
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, text=True,
                          check=False)
    yield "only what is named is left out", done.stdout.endswith("1..2\nok 1 a_b\nok 2 c_a_d\n")


def layer_checks() -> Iterator[tuple[str, bool]]:
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        (tree / "layers").write_text("high\nlow\n")
        for folder in ("high", "low"):
            (tree / folder).mkdir()
            (tree / folder / "it.h").write_text("")
        (tree / "high/it.c").write_text('#include "low/it.h"\n')
        yield "an include may point down", not list(layers.faults(tree))
        (tree / "low/it.c").write_text('#include "../high/it.h"\n')
        yield "an include that points up is found", len(list(layers.faults(tree))) == 1


def guest_checks() -> Iterator[tuple[str, bool]]:
    kernel = cache.kernel("6.12")
    out, err = bytearray(), bytearray()
    command = """printf '%s\\0' "a  b" '$c'; nproc > /dev/stderr; sleep 1000 &
                 echo '<4>WARNING: on purpose' > /dev/kmsg; exit 3"""
    outcome = Guest(kernel, None, timeout=300).run(command, out.extend, err.extend)
    yield "a command's output comes back", (bytes(out), bytes(err)) == (b"a  b\0$c\0", b"2\n")
    yield "a command's status comes back", outcome.status == 3
    yield "a kernel warning fails the run", "on purpose" in (outcome.failure or "")

    outcome = Guest(kernel, None, timeout=1).run("sleep 1000", out.extend, err.extend)
    yield "a time-out fails the run", "timed out" in (outcome.failure or "")


def main() -> int:
    checks = [*tap_checks(), *layer_checks(), *guest_checks()]
    print(f"1..{len(checks)}")
    for number, (name, good) in enumerate(checks, 1):
        print(f"{'ok' if good else 'not ok'} {number} {name}")
    return 0 if all(good for _, good in checks) else 1


if __name__ == "__main__":
    run_main(main)
