# SPDX-License-Identifier: GPL-2.0
"""Runs within gdb, on a live program or on its trace, and writes down what gdb shows."""

import json
from typing import Any

import gdb


def text_of(symbol: Any, frame: Any) -> "str | None":
    """None for a value of which gdb lacks a part"""
    try:
        text = symbol.value(frame).format_string(raw=True)
    except gdb.error:
        return None
    return None if "<unavailable>" in text or "<error" in text else str(text)


def variables(frame: Any) -> "list[tuple[str, str | None]]":
    found = []
    block = frame.block() if frame.function() else None
    while block:
        found += [(symbol.name, text_of(symbol, frame)) for symbol in block if symbol.needs_frame]
        block = None if block.function else block.superblock
    return found


def stack() -> "list[Any]":
    frames, frame = [], gdb.newest_frame()
    while frame:
        frames.append([[frame.name(), frame.pc(), frame.find_sal().line], variables(frame)])
        frame = frame.older()
    return frames


class Point(gdb.Breakpoint):  # type: ignore[misc]
    def __init__(self, address: str, wanted: "dict[int, int]", seen: "dict[int, Any]") -> None:
        super().__init__(f"*{address}")
        self.runs, self.wanted, self.seen = 0, wanted, seen

    def stop(self) -> bool:
        self.runs += 1
        if self.runs in self.wanted:
            self.seen[self.wanted[self.runs]] = stack()
        return False


def look(plan: str, output: str, is_live: bool) -> None:
    """Each point of the plan is a position, an address, and how often that has run by then."""
    with open(plan) as file:
        points = json.load(file)
    seen: "dict[int, Any]" = {}
    if is_live:
        for address in {point[1] for point in points}:
            Point(address, {run: at for at, ip, run in points if ip == address}, seen)
        gdb.execute("continue")
    for position, _, _ in [] if is_live else points:
        gdb.execute(f"goto {position}", to_string=True)
        seen[position] = stack()
    with open(output, "w") as file:
        json.dump(seen, file)


def walk(commands: "list[str]", output: str) -> None:
    seen = []
    for command in commands:
        is_in_main = gdb.newest_frame().older() is None
        gdb.execute("next" if command == "finish" and is_in_main else command, to_string=True)
        seen.append([command, [frame[0] for frame in stack()]])
    with open(output, "w") as file:
        json.dump(seen, file)
