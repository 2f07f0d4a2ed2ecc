# SPDX-License-Identifier: GPL-2.0
"""itrace diff --counts, on two results of itrace stat --json."""

import json
from typing import Any

import encoder as e
from case import Case

SAME, DIFFERENT, TROUBLE = 0, 1, 2


def result(instructions: Any = 1000, **others: Any) -> dict[str, Any]:
    """A thread comes first, and has members and a name that could be taken for the sums."""
    thread = {"name": '\\"}],"instructions":1', "instructions": 5, "total": {"loads": 6}}
    return {"threads": [thread], "instructions": instructions, "kernel_instructions": 0,
            "loads": 100, "syscalls": 1, "tsc": 12345, "complete": True, **others}


class Gate(Case):
    def gate(self, status: int, b: dict[str, Any] | bytes, *options: str, says: str = "",
             a: dict[str, Any] | None = None) -> str:
        paths = self.files(json.dumps(a or result()).encode(),
                           b if isinstance(b, bytes) else json.dumps(b).encode())
        done = self.itrace("diff", "--counts", *options, *paths, status=status)
        self.assertIn(says, self.warnings)
        return done.stdout.decode()

    def test_instructions_decide(self) -> None:
        self.assertEqual(self.gate(SAME, result(tsc=9, switches=4), says="the same: 1000"), "")
        self.assertEqual(json.loads(self.gate(SAME, result(), "--json")), [])
        self.gate(DIFFERENT, result(999))
        for instructions, status in (1, SAME), (1020, SAME), (1021, DIFFERENT):
            self.gate(status, result(instructions, loads=900), "--threshold=2%")
        grown = result(1100, loads=90, tsc=1)
        self.assertRegex(self.gate(DIFFERENT, grown, "--threshold=2"),
                         r"\n! +1000 +1100 +\+100 +\+10.00%  instructions\n +100 +90 .* loads\n$")
        self.assertEqual(json.loads(self.gate(DIFFERENT, grown, "--threshold=2", "--json")), [
            {"counter": "instructions", "a": 1000, "b": 1100, "change": 100,
             "over_threshold": True},
            {"counter": "loads", "a": 100, "b": 90, "change": -10, "over_threshold": False}])

    def test_kernel(self) -> None:
        a, b = result(kernel_instructions=50), result(kernel_instructions=60)
        self.gate(SAME, b, a=a)
        self.assertIn(" 1060 ", self.gate(DIFFERENT, b, "-k", a=a))
        self.gate(TROUBLE, b, "-k", says="cpu0 has none of the kernel's")

    def test_as_tools_and_editors_save_it(self) -> None:
        text = json.dumps(result(), indent="\t", sort_keys=True)
        for data in text.encode(), ("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"):
            self.gate(SAME, data)
        self.gate(TROUBLE, text.encode("utf-16"), says="UTF-16")
        self.itrace("diff", "--counts", "-", *self.files(text.encode()), input=text.encode())

    def test_what_cannot_be_trusted_never_passes(self) -> None:
        whole = json.dumps(result()).encode()
        cases: list[tuple[dict[str, Any] | bytes, str]] = [
            (result(complete=False), "uncounted"), (result(None), "no count of instructions"),
            ({"cycles": 4}, "no count of instructions"), (result(0), "no instructions"),
            *((result(count), "not a count") for count in (-1, 0.5, "1000", [1], 2**64)),
            (whole + b"\n" + whole, "cpu1:2: this is not JSON"),
            (b'{"a":' + b"[" * 10**6, "not JSON"), (b"instructions  1000\n", "with --json"),
            (e.whole_thread(e.visits([1])), "cpu0 is JSON and"),
            *((whole[:size], "cut short") for size in range(1, len(whole), 7))]
        for data, words in cases:
            self.gate(TROUBLE, data, "--threshold=100", says=words)
        for option in "--by=sym", "--function=main", "--tid=1":
            self.gate(TROUBLE, result(), option, says="need traces")
        self.refused("only with --counts", "diff", *self.files(whole, whole), status=TROUBLE)
