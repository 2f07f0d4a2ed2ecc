# SPDX-License-Identifier: GPL-2.0
"""Running walk.c, which reads and seeks through the library."""

import os
import subprocess
from typing import NamedTuple

from case import Case

BLOCKS, STACKS, REGISTERS, PARALLEL, REPEATS = 4, 8, 32, 256, 512
ALL = "+1000000"


class Line(NamedTuple):
    position: int
    kind: str
    tid: int
    detail: str
    thread: str
    time: int
    begin: int
    end: int
    stack: str


class Walking(Case):
    def walk(self, steps: str, *contents: bytes, flags: int = 0,
             piped: bool = False) -> list[tuple[str, list[Line]]]:
        """The events after each remark, the first of which is empty"""
        paths = ["-"] if piped else list(map(str, self.files(*contents)))
        done = subprocess.run([os.environ["ITRACE_WALK"], str(flags), steps, *paths], check=False,
                              input=contents[0] if piped else None, capture_output=True)
        self.warnings = done.stderr.decode()
        self.assertEqual(done.returncode, 0, self.warnings)
        parts: list[tuple[str, list[Line]]] = [("", [])]
        for text in done.stdout.decode().splitlines():
            if text[0] == "#":
                parts.append((text[2:], []))
                continue
            position, kind, tid, detail, thread, time, begin, end, stack = text.split()
            parts[-1][1].append(Line(int(position), kind, int(tid), detail, thread, int(time),
                                     int(begin), int(end), stack))
        return parts

    def sequence(self, *contents: bytes, flags: int = 0) -> list[Line]:
        return self.walk(ALL, *contents, flags=flags)[0][1]
