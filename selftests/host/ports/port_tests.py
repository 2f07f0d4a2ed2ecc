# SPDX-License-Identifier: GPL-2.0
"""Run the tests beside this file, and print TAP."""

import argparse
from pathlib import Path

import reader_tests
from common import run_main


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the tests whose names hold one of these")
    parser.add_argument("--all", action="store_true", help="add the tests named *_long")
    options = parser.parse_args()
    tests = reader_tests.select(Path(__file__).resolve().parent, options.words)
    return reader_tests.run([test for test in tests
                             if options.all or options.words or not test.id().endswith("_long")])


if __name__ == "__main__":
    run_main(main)
