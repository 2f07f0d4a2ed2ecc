# SPDX-License-Identifier: GPL-2.0
"""Make what the tests beside this file declare, run them, and print TAP."""

import argparse
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

import cache
import reader_tests
from common import HarnessError, run_main
from guest import Guest
from recording import Program, Recording, make_missing

KERNEL = "6.12"
GUEST_SECONDS = 1800


def declared(value: object) -> Iterator[Program | Recording]:
    if isinstance(value, Recording):
        yield from declared(value.uses)
    if isinstance(value, (Program, Recording)):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from declared(item)


def prepare(tests: list[unittest.TestCase], module: Path | None) -> None:
    files = dict.fromkeys(sys.modules[type(test).__module__] for test in tests)
    needs = dict.fromkeys(declared([value for file in files for name, value in vars(file).items()
                                    if not name.startswith("__")]))
    names = [(type(need), need.name) for need in needs]
    for kind, name in names:
        if names.count((kind, name)) > 1:
            raise HarnessError(f"two of {kind.__name__} are named {name}")
    for need in needs:
        if isinstance(need, Program):
            need.build()
    kernel = cache.kernel(KERNEL)
    make_missing([need for need in needs if isinstance(need, Recording)],
                 Guest(kernel, module or kernel.build_module(), timeout=GUEST_SECONDS,
                       parallel=False))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the tests whose names hold one of these")
    parser.add_argument("--all", action="store_true", help="add the files named *_long_test.py")
    parser.add_argument("--record-only", action="store_true", help="run no test")
    parser.add_argument("--module", type=Path, help=f"an itrace.ko for the {KERNEL} guest")
    options = parser.parse_args()
    tests = [test for test in reader_tests.select(Path(__file__).resolve().parent, options.words)
             if options.all or "_long_test." not in test.id()]
    prepare(tests, options.module)
    return 0 if options.record_only else reader_tests.run(tests)


if __name__ == "__main__":
    run_main(main)
