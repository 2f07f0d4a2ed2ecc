# SPDX-License-Identifier: GPL-2.0
"""A small program of two units, and all that itrace says of its code."""

import os
import re
import subprocess
from pathlib import Path

from case import Case, output_of
from symbols_test import trace_of

HEADER = """struct shared_between_units { long first_of_its_fields, second_of_its_fields; };
extern volatile struct shared_between_units sink;
static inline __attribute__((always_inline)) void inner(long value)
{
    sink.first_of_its_fields = value;
}
static inline __attribute__((always_inline)) void outer(long value)
{
    if (sink.second_of_its_fields)
        inner(value);
    sink.second_of_its_fields = value;
}
"""
FIRST = """#include "both.h"
volatile struct shared_between_units sink;
void other(long);
static __attribute__((noinline)) void hidden(long value)
{
    outer(value);
}
int main(int argc, char **argv)
{
    hidden(argc);
    other(VARIANT);
    return 0;
}
"""
SECOND = """#include "both.h"
#define TEN(x) x x x x x x x x x x
void unused(void)
{
    inner(7);
#ifdef LONG
    TEN(TEN(TEN(inner(1);)))
#endif
}
void other(long rounds)
{
    for (long i = 0; i < rounds; i++)
        outer(i);
}
"""
FUNCTIONS = ["hidden", "main", "other"]
Place = tuple[object, str | None]


def build_id(path: Path) -> str:
    return "".join(re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", path).decode()))


def by_build_id(folder: Path, path: Path) -> Path:
    return folder / f".build-id/{build_id(path)[:2]}/{build_id(path)[2:]}.debug"


def instructions(path: Path) -> list[tuple[str, int]]:
    listing = output_of("objdump", "-dwj.text", path).decode()
    return [(name, int(address, 16))
            for name, body in re.findall(rf"<({'|'.join(FUNCTIONS)})>:(.*?\tret)", listing, re.S)
            for address in re.findall(r"\n *(\w+):\t", body)]


def plain_line(text: str) -> str | None:
    found = re.match(r"/.*:[1-9]\d*", text)
    return os.path.normpath(found[0]) if found else None


class Debuggee(Case):
    """After build(), self.trace visits each instruction, which self.wanted places."""

    def tool(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.folder, check=True)

    def build(self, *flags: str, compiler: str = "gcc", variant: int = 3,
              name: str = "program") -> Path:
        for file, text in ("both.h", HEADER), ("first.c", FIRST), ("second.c", SECOND):
            (self.folder / file).write_text(text)
        self.tool(compiler, "-O1", "-g", f"-DVARIANT={variant}", "first.c", "second.c", "-o", name,
                  *flags)
        return self.folder / name

    def visit(self, path: Path) -> None:
        """Notes the answers of addr2line, while the file is whole."""
        code = instructions(path)
        self.assertEqual({name for name, _ in code}, {*FUNCTIONS})
        self.addresses = [address for _, address in code]
        self.trace = trace_of(path, self.addresses)
        # GNU's misses the inlined calls whose ranges clang gives by index.
        judge = "llvm-addr2line" if b"clang version" in path.read_bytes() else "addr2line"
        answers = output_of(judge, "-afie", path, *map(hex, self.addresses)).decode()
        self.inlined = [[(name, plain_line(at)) for name, at in re.findall("(.*)\n(.*)\n", text)]
                        for text in re.split(r"(?m)^0x\w+\n", answers)[1:]]
        self.wanted: list[Place] = [(name, frames[0][1])
                                    for (name, _), frames in zip(code, self.inlined)]
        self.assertIn(["inner", "outer", "hidden"],
                      [[name for name, _ in frames] for frames in self.inlined])

    def places(self, *options: str | Path, trace: bytes = b"", **environment: str) -> list[Place]:
        events = self.jsonl("-Olines", *options, *self.files(trace or self.trace), env=environment)
        return [(event.get("sym"),
                 os.path.normpath(f"{event['file']}:{event['line']}") if "line" in event else None)
                for event in events if event["type"] == "insn"]

    def frames(self, *options: str | Path, trace: bytes = b"",
               **environment: str) -> list[list[Place]]:
        """For each instruction, those of its stack up to the first real function"""
        text = self.itrace("dump", "--stack", *options, *self.files(trace or self.trace),
                           env=environment).stdout.decode()
        return [[(name, plain_line(line))
                 for name, line in re.findall(r"#\d +(\w+)(?: at )?(.*)", stack)]
                for stack in re.findall(r"nop\n((?:.*, inlined\n)*.*)", text)]

    def right(self, *options: str | Path, trace: bytes = b"", **environment: str) -> None:
        self.assertEqual((self.places(*options, trace=trace, **environment), self.warnings),
                         (self.wanted, ""))
        self.assertEqual((self.frames(*options, trace=trace, **environment), self.warnings),
                         (self.inlined, ""))

    def without_lines(self) -> list[Place]:
        return [(name, None) for name, _ in self.wanted]

    def rules(self, path: Path, *names: str, **environment: str) -> list[str]:
        """Where recording would put its events."""
        options = [word for name in names for word in ("--function", name)]
        text = self.itrace("record", "--dry-run", *options, "--", path, env=environment).stdout
        found = re.findall(r"^events: (enter|leave|function) (0x\w+)", text.decode(), re.M)
        self.assertEqual((bool(found), self.warnings), (True, ""))
        return found

    def separate(self, path: Path, debug: Path, *options: str) -> None:
        debug.parent.mkdir(parents=True, exist_ok=True)
        self.tool("objcopy", "--only-keep-debug", path, debug)
        self.tool("objcopy", "--strip-all", *options, path)
