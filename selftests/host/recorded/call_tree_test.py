# SPDX-License-Identifier: GPL-2.0
"""Calls and variables in what only the module records: threads, windows, filters and the kernel."""

import json
import subprocess
from typing import Any

from case import BUILD, HERE, Case, output_of
from recording import KEPT, Program, Recording, record

ORDERS = Program("orders", "gcc -O2 -g -pthread -no-pie -Wl,-z,now orders.c")
WHOLE = record("orders", ORDERS)
WINDOWS = record("orders-windows", ORDERS, options="--function take")
FILTERED = record("orders-filtered", ORDERS, options="--range orders")
KERNEL = record("orders-kernel", ORDERS, options="--function take --nth 1 --kernel")
DIVIDE = Program("divide", f"env GOCACHE={KEPT}/go CGO_ENABLED=0 sh -c 'go build \"$@\" \"$0\"' "
                 "divide.go")
GO = record("divide", DIVIDE, options="--function main.main")
IDS = [10, 11, 12, 20, 21, 22]


def inspect(recording: Recording, function: str, *paths: str) -> list[Any]:
    """At each entry of the function"""
    program = KEPT / "inspect"
    subprocess.run(["make", "-s", "-C", HERE.parent / "values", f"O={KEPT}",
                    f"ITRACE_BUILD={BUILD}", program], check=True)
    (address,) = (line.split()[0] for line in output_of("nm", ORDERS.path).splitlines()
                  if line.endswith(f" {function}".encode()))
    lines = subprocess.check_output([program, recording.trace, "99", *paths], input=address)
    return [json.loads(line) for line in lines.splitlines()]


class Calls(Case):
    def calls(self, recording: Recording, *options: str) -> list[Any]:
        lines = self.itrace("calls", "--json", *options, recording.trace).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def orders(self, calls: list[Any]) -> list[tuple[str, ...]]:
        return sorted((call["args"]["id"], call["args"]["text"], call["returned"])
                      for call in calls if call["function"] == "take")

    def test_threads(self) -> None:
        calls = self.calls(WHOLE)
        self.assertEqual(self.orders(calls), [(f"{n}", f'"order {n}"', f"{n + 8}") for n in IDS])
        positions = [call["pos"] for call in calls]
        self.assertEqual(positions, sorted(positions))
        for tid in {call["tid"] for call in calls}:
            self.assertEqual(self.orders(self.calls(WHOLE, "--tid", str(tid))),
                             self.orders([call for call in calls if call["tid"] == tid]))

    def test_the_c_library_has_its_debug_file(self) -> None:
        calls = self.calls(WHOLE, "--sym", "*snprintf", "--depth", "1")
        # A newer one makes a call of its own, to name a thread's stack.
        calls = [call for call in calls if "glibc" not in call["args"]["format"]]
        self.assertEqual([(call["args"]["maxlen"], call["args"]["format"], call["returned"])
                          for call in calls], [("128", '"order %ld"', "8")] * 6)

    def test_strings_from_before_a_window(self) -> None:
        """The call's own loads show them, but not what it has stored itself."""
        calls = [call for call in self.calls(WINDOWS) if call["function"] == "take"]
        self.assertEqual(self.orders(calls), self.orders(self.calls(WHOLE)))
        for call in calls:
            self.assertRegex(call["args"]["scratch"], '^(0x|"old"$)')
        third = self.calls(WINDOWS, "--window", "3")
        self.assertEqual(self.orders(third), self.orders(calls[2:3]))
        self.assertTrue(all(call["resumed"] for call in third[:-3]))

    def test_a_stub_stands_for_what_is_left_out(self) -> None:
        for calls in self.calls(FILTERED), self.calls(WHOLE, "--object", "orders"):
            self.assertEqual([call["args"]["rsi"] for call in calls
                              if call["function"] == "snprintf@plt"], ["128"] * 6)
        self.assertEqual([call for call in self.calls(WHOLE) if "@plt" in call["function"]], [])

    def test_the_kernel_is_under_its_system_call(self) -> None:
        calls = self.calls(KERNEL, "--function", "take")
        (start,) = (index for index, call in enumerate(calls) if call["kind"] == "syscall")
        self.assertEqual(calls[start]["function"], "getppid")
        inner = [call for call in calls[start:] if call["depth"] == calls[start]["depth"] + 1]
        self.assertEqual(sum(call["instructions"] for call in inner), calls[start]["instructions"])
        self.assertTrue(any("sys_getppid" in call["function"] for call in calls[start:]))

    def test_go(self) -> None:
        (call,) = self.calls(GO, "--sym", "main.divide")
        self.assertEqual(call["args"], {"label": '"share"', "a": "85", "b": "2", "scale": "0.5"})
        self.assertEqual(call["returned"], '(42, "hare", 0.5)')

    def test_variables_of_callers_from_before_a_window(self) -> None:
        for recording in WHOLE, WINDOWS:
            views = inspect(recording, "take", "total")
            self.assertEqual({view["frames"][1]["unwound"] for view in views},
                             {recording is WINDOWS})
            self.assertEqual(sorted(int(view["paths"]["total"]) for view in views),
                             [0, 0, 18, 28, 37, 57])

    def test_a_signal_handler(self) -> None:
        (call,) = (call for call in self.calls(WHOLE, "--function", "main")
                   if call["function"] == "handle")
        self.assertEqual((call["kind"], call["args"]), ("signal", {"number": "10"}))
        (view,) = inspect(WHOLE, "handle", "argc", "signo", "errno")
        self.assertEqual(view["paths"], {"argc": "1", "signo": "10", "errno": "0"})
