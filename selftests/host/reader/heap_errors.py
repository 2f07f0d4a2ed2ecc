# SPDX-License-Identifier: GPL-2.0
"""The heap errors of one source file, by its comments, by itrace check and by memcheck."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from case import BUILD

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# What to link with
ALLOCATORS = {"glibc": "", "jemalloc": f"-Wl,--no-as-needed {LIBRARIES}/libjemalloc.so.2",
              "tcmalloc": f"-Wl,--no-as-needed {LIBRARIES}/libtcmalloc_minimal.so.4"}
# In the environment, it leaves glibc only its dynamic symbols.
NO_DEBUG_FILES = {"ITRACE_DEBUG_DIR": "/nonexistent"}


class Error(NamedTuple):
    """Each line is the innermost in the source, or 0."""
    kind: str
    line: int
    allocated: int
    freed: int


def commented(source: Path, word: str = "") -> list[tuple[str, int]]:
    """The kind and line of each error whose comment begins with the word"""
    pattern = re.compile(rf"/\* {word} ?(use-after-free|overflow|double-free|invalid-free) \*/")
    return sorted((found[1], number) for number, line in
                  enumerate(source.read_text().splitlines(), 1) if (found := pattern.search(line)))


def places(errors: Iterable[Error]) -> list[tuple[str, int]]:
    return sorted((error.kind, error.line) for error in errors)


def check(trace: Path, *options: str) -> tuple[list[Any], str]:
    """The rows, and the warnings"""
    done = subprocess.run([BUILD / "itrace", "check", "--json", *options, trace], text=True,
                          capture_output=True, timeout=300, check=False)
    assert done.returncode in (0, 1), done.stderr
    rows = json.loads(done.stdout)
    assert done.returncode == any(not row["unordered"] for row in rows)
    return rows, done.stderr


def checked(trace: Path, source: Path) -> list[Error]:
    def line(stack: list[Any]) -> int:
        return next((frame["line"] for frame in stack if frame["file"] == str(source)), 0)

    return sorted(Error(row["kind"], *(line(row[key]) for key in ("stack", "allocated", "freed")))
                  for row in check(trace)[0])


def error_from(element: ElementTree.Element, source: Path) -> Error | None:
    what, where = element.findtext("what", ""), element.findtext("auxwhat", "")
    lines = [next((int(frame.findtext("line", "")) for frame in stack
                   if frame.findtext("file") == source.name), 0)
             for stack in element.findall("stack")]
    if "Invalid free" in what:
        kind = "double-free" if "free'd" in where else "invalid-free"
    elif "inside a block" in where and "free'd" in where:
        kind = "use-after-free"
    elif what.startswith(("Invalid write", "Syscall param read(")):
        kind = "overflow"
    else:
        return None
    return Error(kind, lines[0], lines[-1], lines[1] if len(lines) > 2 else 0)


def memcheck(source: Path, *command: str | Path) -> list[Error]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["valgrind", "--xml=yes", f"--xml-file={folder}/%p.xml", "--leak-check=no",
                        "--undef-value-errors=no", "--num-callers=30", "--trace-children=yes",
                        "--soname-synonyms=somalloc=*malloc*", *command], timeout=120, check=True)
        # An exec starts its process's file anew.
        found = {error_from(element, source) for path in Path(folder).iterdir()
                 for element in ElementTree.parse(path).iter("error")}
    return sorted(error for error in found if error)
