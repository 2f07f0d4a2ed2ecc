# SPDX-License-Identifier: GPL-2.0
"""itrace diff, on runs that ASLR has laid out differently."""

import json
import re
from pathlib import Path

from recording import Program, Recording
from subjects import ERRANDS_RUNS, Asking, line_of

SECRETS = Program("secrets", "gcc -O1 -g -fno-optimize-sibling-calls secrets.c")
# Its start-up is shorter.
STATIC = Program("secrets-static", "gcc -O1 -g -fno-optimize-sibling-calls -static-pie secrets.c")
RUNS = Recording("secrets", """
    [ "$(cat /proc/sys/kernel/randomize_va_space)" = 2 ]
    for guess in password passport; do
        itrace record -o whole-$guess -- secrets s $guess
        for how in l s 0 1 2 3; do
            itrace record -o $how-$guess -- secrets-static $how $guess
        done
        itrace record -o branch-$guess --mode branch -- secrets l $guess
        itrace record -o f-$guess -- secrets f $guess
        for how in s 2; do
            itrace record -o window-$how-$guess --function verify -- secrets $how $guess
        done
        setarch -R itrace record -o fixed-$guess --function verify -- secrets s $guess
    done
    itrace record -o f-again -- secrets f password
    itrace record -o branch-steps -- secrets l password
    """, (SECRETS, STATIC))


def both(name: str) -> list[Path]:
    return [RUNS.folder / f"{name}-{guess}" for guess in ("password", "passport")]


class Parting(Asking):
    def test_the_layouts_differ(self) -> None:
        lines = [self.text("dump", "--sym", "scan", "--loads", path) for path in both("s")]
        a, b = (set(re.findall(r"0x[0-9a-f]{12}", text)) for text in lines)
        self.assertGreater(len(a), 4 * 256)
        self.assertFalse(a & b)

    def test_early_exit(self) -> None:
        for paths in both("branch"), [RUNS.folder / "branch-steps", both("branch")[1]]:
            text = self.text("diff", *paths, status=1)
            self.assertIn("part in control flow", text)
            self.assertRegex(text, r"Both ran  leaky_equal\+.* j.*" +
                             re.escape(line_of("secrets.c", "early exit")) + "\n")
            self.assertEqual(re.findall(r"#\d+ +(\w+)", text)[:3],
                             ["leaky_equal", "verify", "main"])

    def test_constant_time(self) -> None:
        for options in ["diff"], ["diff", "--data"]:
            for arguments in both("whole"), both("fixed"), both("window-s"):
                self.assertEqual(self.text(*options, *arguments), "")
                self.assertRegex(self.warnings, r"the same .* \d{4,} instructions")

    def test_lookup_by_a_secret(self) -> None:
        places = {"0": r"sbox\+0x64", "1": r"\[stack\]", "2": r"\[heap\]\+",
                  "3": r"\[mmap \d+\]\+0x64", "window-2": r"\[mapping \d+\]\+"}
        for name, place in places.items():
            self.text("diff", "--function", "verify", *both(name))
            text = self.text("diff", "--data", "--function", "verify", *both(name), status=1)
            self.assertIn("part in data addresses", text)
            self.assertIn(f"#0  look_up at {line_of('secrets.c', 'lookup')}\n", text)
            self.assertRegex(text, "A loaded 1 byte at .*" + place)

    def test_threads_of_children(self) -> None:
        a, b = both("f")
        self.text("diff", "--data", "--sym", "*y_equal,steady_thread", a, RUNS.folder / "f-again")
        self.assertIn("in 4 threads", self.warnings)
        text = self.text("diff", "--function", "steady_thread,leaky_thread", a, b, status=1)
        self.assertNotIn("Other threads", text)
        [leaky_a], [leaky_b], (steady, *_) = (
            list(self.by("tid", "--sym", name, path))
            for name, path in (("leaky_equal", a), ("leaky_equal", b), ("steady_equal", b)))
        self.assertRegex(text, rf"A is .*/{leaky_a} secrets\n  B is .*/{leaky_b} secrets\n")
        self.assertIn("after 0 instructions", self.text(
            "diff", "--sym", "*_equal", "--threads", f"{leaky_a},{steady}", a, b, status=1))

    def test_counts(self) -> None:
        right, wrong = both("l")
        counts = ["diff", "--counts", "--function", "verify"]
        [row] = json.loads(self.text(*counts, "--json", wrong, right, status=1))
        wanted = [self.by("sym", path)["leaky_equal"]["instructions"] for path in (wrong, right)]
        self.assertEqual([row["sym"], row["a"], row["b"]], ["leaky_equal", *wanted])
        total = sum(row["instructions"] for row in self.rows("--function", "verify", wrong))
        growth = 100 * row["change"] / total
        self.assertRegex(self.text(*counts, f"--threshold={growth - 0.1}%", wrong, right, status=1),
                         r"\n! .*leaky_equal\n")
        self.text(*counts, f"--threshold={growth + 0.1}", wrong, right)
        self.text(*counts, "--threshold=0", right, wrong)
        self.text(*counts, *both("s"))

    def test_trouble(self) -> None:
        a, b = both("s")
        cut = self.folder / "cut"
        cut.write_bytes(ERRANDS_RUNS.trace.read_bytes()[:-48])
        cases: list[tuple[str, list[str | Path]]] = [
            ("No such file", [a, "absent"]), ("name two traces", [a]),
            ("no function named verfiy", ["--function", "verfiy", a, b]),
            ("is a branch trace", ["--data", *both("branch")]),
            ("has no thread 1", ["--threads", "1,1", a, b]),
            ("cut short", [ERRANDS_RUNS.trace, cut]),
            ("cut short", ["--counts", ERRANDS_RUNS.trace, cut]),
            ("percentage", ["--counts", "--threshold", "some", a, b])]
        for message, arguments in cases:
            self.refused(message, "diff", *arguments, status=2)

    def test_standard_input(self) -> None:
        a, b = both("l")
        done = self.itrace("diff", "--function", "main", "-", b, input=a.read_bytes(), status=1)
        self.assertIn(b"#1  verify", done.stdout)
