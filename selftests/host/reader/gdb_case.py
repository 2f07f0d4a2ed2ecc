# SPDX-License-Identifier: GPL-2.0
"""Driving real gdb on a trace, and speaking its protocol without it. GDB names another gdb."""

import os
import re
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from case import BUILD, Case

GDB = os.environ.get("GDB", "gdb")
# Reading the C library's debug information would take most of the time.
BARE = ["-nx", "-batch", "-iex", "set debug-file-directory /nonexistent"]
MARK = "@@@"


def line_of(source: Path, text: str) -> int:
    return 1 + [text in line for line in source.read_text().splitlines()].index(True)


def packet(contents: bytes) -> bytes:
    return b"$%s#%02x" % (contents, sum(contents) & 255)


class Client:
    def __init__(self, link: socket.socket) -> None:
        self.link = link
        self.pending = b""
        self.printed = ""

    def receive(self) -> bytes:
        """The next reply. What is for gdb's console goes to self.printed."""
        while True:
            while not (found := re.search(rb"\$([^#]*)#(..)", self.pending)):
                more = self.link.recv(1 << 16)
                if not more:
                    raise EOFError("the server has gone")
                self.pending += more
            assert packet(found[1]) == found[0], found[0]
            self.pending = self.pending[found.end():]
            if not re.fullmatch(rb"O([0-9a-f]{2})+", found[1]):
                return found[1]
            self.printed += bytes.fromhex(found[1][1:].decode()).decode()

    def ask(self, request: str | bytes) -> bytes:
        self.link.sendall(packet(request.encode() if isinstance(request, str) else request))
        return self.receive()

    def monitor(self, command: str) -> str:
        self.printed = ""
        self.ask("qRcmd," + command.encode().hex())
        return self.printed


class DebuggerCase(Case):
    def converse(self, start: list[str | Path], commands: list[str]) -> list[str]:
        """What came before the first command, and then each one's output"""
        words = [word for command in commands for word in ("-ex", f"echo {MARK}", "-ex", command)]
        done = subprocess.run([*start, *words, "-ex", f"echo {MARK}"], cwd=self.folder, timeout=300,
                              env={**os.environ, "TMPDIR": str(self.folder)}, check=False,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        text = done.stdout.decode(errors="replace")
        self.assertEqual((done.returncode, text.count(MARK)), (0, len(commands) + 1), text[-4000:])
        self.assertNotRegex(text, "Traceback|internal-error|Remote failure|Ignoring packet|\x1b")
        self.assertEqual(list(self.folder.glob("itrace-*")), [])
        return text.split(MARK)[:-1]

    def in_gdb(self, arguments: list[str | Path], commands: list[str]) -> list[str]:
        return self.converse([BUILD / "itrace", "debug", "--gdb", GDB, *arguments, "--", *BARE],
                             commands)

    def expect(self, arguments: list[str | Path], dialogue: str) -> str:
        """Each line is a command, and after each " => " a pattern that its output must have."""
        steps = [line.strip().split(" => ") for line in dialogue.strip().splitlines()]
        opening, *outputs = self.in_gdb(arguments, [step[0] for step in steps])
        so_far = opening
        for (command, *patterns), output in zip(steps, outputs):
            so_far += f"(gdb) {command}\n{output}"
            for pattern in patterns:
                if not re.search(pattern, output, re.DOTALL):
                    self.fail(f"no {pattern!r} at the end of:\n{so_far[-3000:]}")
        return so_far

    @contextmanager
    def served(self, *arguments: str | Path) -> Iterator[Client]:
        """The server must end well when its input does."""
        ours, theirs = socket.socketpair()
        ours.settimeout(60)
        with ours, subprocess.Popen([BUILD / "itrace", "gdbserver", *arguments], cwd=self.folder,
                                    stdin=theirs.fileno(), stdout=theirs.fileno(),
                                    stderr=subprocess.DEVNULL) as server:
            theirs.close()
            try:
                yield Client(ours)
            finally:
                ours.shutdown(socket.SHUT_RDWR)
        self.assertEqual(server.returncode, 0)
