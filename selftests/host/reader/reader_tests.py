# SPDX-License-Identifier: GPL-2.0
"""Run the tests in the working folder, or those whose names hold an argument, and print TAP."""

import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def select(folder: Path, words: list[str]) -> list[unittest.TestCase]:
    found = unittest.defaultTestLoader.discover(str(folder), "*_test.py")
    return [test for test in flatten(found) if any(word in test.id() for word in words or [""])]


def run(tests: list[unittest.TestCase]) -> int:
    failed = not tests
    print(f"TAP version 13\n1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        result = unittest.TestResult()
        test.run(result)
        for _, text in result.errors + result.failures:
            print("\n".join("# " + line for line in text.splitlines()))
        failed |= not result.wasSuccessful()
        skip = "".join(f" # SKIP {reason}" for _, reason in result.skipped[:1])
        print(f"ok {number} {test.id()}{skip}" if result.wasSuccessful() else
              f"not ok {number} {test.id()}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(run(select(Path.cwd(), sys.argv[1:])))
