# SPDX-License-Identifier: GPL-2.0
"""Programs, each built and traced once for all tests."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from case import BUILD, output_of

HERE = Path(__file__).resolve().parent
FOLDER = tempfile.TemporaryDirectory()
# Binding at the start keeps the dynamic linker out of the calls.
ENVIRONMENT = {"LD_BIND_NOW": "1", "XDG_CACHE_HOME": FOLDER.name}


@cache
def built(command: str) -> Path:
    program = Path(tempfile.mkdtemp(dir=FOLDER.name), "program")
    *words, source = command.split()
    subprocess.run([*words, HERE / "programs" / source, "-o", program], cwd=program.parent,
                   check=True)
    return program


@dataclass(frozen=True)
class Subject:
    program: Path
    trace: Path

    def address_of(self, function: str) -> int:
        (address,) = re.findall(rf"(\w+) [TW] {function}\n", output_of("nm", self.program).decode())
        return int(address, 16)

    def inspect(self, addresses: list[int], *paths: str, runs: int = 1) -> list[Any]:
        command = [os.environ["ITRACE_INSPECT"], str(self.trace), str(runs), *paths]
        text = subprocess.check_output(command, input=" ".join(map(hex, addresses)), text=True,
                                       env=ENVIRONMENT)
        return [json.loads(line) for line in text.splitlines()]


@cache
def traced(command: str, *arguments: str, options: str = "") -> Subject:
    program = built(command)
    trace = Path(tempfile.mkdtemp(dir=FOLDER.name), "trace")
    subprocess.run([BUILD.parent / "itrace-native", *options.split(), "-o", trace, "--", program,
                    *arguments], env=ENVIRONMENT, stdout=subprocess.DEVNULL, timeout=120,
                   check=False)
    return Subject(program, trace)


def every_build(source: str) -> list[str]:
    compilers = ["gcc", "clang"]
    if source.endswith(".cpp"):
        compilers = ["g++ -std=c++17", "clang++ -std=c++17 -fstandalone-debug"]
    # Without the dynamic linker a trace is much shorter.
    return [f"{compiler} -g -static {level} {source}" for compiler in compilers
            for level in ("-O0", "-O2")]
