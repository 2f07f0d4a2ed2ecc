# SPDX-License-Identifier: GPL-2.0
"""The programs that report, diff and dump are asked about, and ways to ask."""

import json
from pathlib import Path
from typing import Any

from case import Case
from recording import SOURCES, Program, Recording, record

WALKS = Program("walks", "gcc -O1 -g -static walks.c")
WALKED = record("walks", WALKS, options="--no-values")
ERRANDS = Program("errands", "gcc -O0 -g -I../../../../uapi errands.c")
ERRANDS_RUNS = Recording("errands", """
    itrace record -- errands
    itrace record -o branch --mode branch -- errands
    itrace record -o kernel --syscalls read --function main -- errands""", (ERRANDS,))


def line_of(source: str, comment: str) -> str:
    """FILE:LINE of the line that has this comment."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text]
    return f"{SOURCES / source}:{number}"


class Asking(Case):
    def text(self, *arguments: str | Path, status: int = 0) -> str:
        return self.itrace(*arguments, status=status).stdout.decode()

    def rows(self, *arguments: str | Path) -> list[dict[str, Any]]:
        return list(json.loads(self.text("report", "--json", *arguments)))

    def by(self, key: str, *arguments: str | Path) -> dict[Any, dict[str, Any]]:
        return {row[key]: row for row in self.rows("--by", key, *arguments)}
