#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Fail if a file of TREE includes one from a layer above its own.

TREE/layers lists the layers' folders, the top one first. A folder that is not
listed belongs to the nearest one around it that is, and "." holds the loose files.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
# It starts every layer.
ABOVE_ALL = Path("main.c")


def read_layers(tree: Path) -> list[Path]:
    lines = (line.partition("#")[0].strip() for line in (tree / "layers").read_text().splitlines())
    return [Path(line) for line in lines if line]


def layer_of(file: Path, layers: list[Path]) -> Path | None:
    folders = [file.parent] if len(file.parts) == 1 else list(file.parents)[:-1]
    return next((folder for folder in folders if folder in layers), None)


def included(tree: Path, file: Path) -> Iterator[Path]:
    """Not a port's types, which arch.h finds through the include path, as the kernel does asm/."""
    for name in INCLUDE.findall((tree / file).read_text()):
        found = next((place / name for place in (tree / file.parent, tree)
                      if (place / name).is_file()), None)
        if found:
            yield Path(os.path.relpath(found, tree))


def faults(tree: Path) -> Iterator[str]:
    layers = read_layers(tree)
    for file in sorted(path.relative_to(tree) for path in tree.rglob("*.[ch]")):
        own = layer_of(file, layers)
        for header in included(tree, file) if file != ABOVE_ALL else ():
            other = layer_of(header, layers)
            if own is None or other is None:
                yield f"{tree / (header if own else file)}: its folder is not in {tree}/layers"
            elif layers.index(other) < layers.index(own):
                yield f"{tree / file}: includes {header}, but {other} is above {own}"


def main() -> int:
    found = [fault for tree in sys.argv[1:] for fault in faults(Path(tree))]
    for fault in dict.fromkeys(found):
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
