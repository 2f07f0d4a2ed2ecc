# SPDX-License-Identifier: GPL-2.0
"""Run by gdb. Writes what "inspect" does, of the live program, with values as flat lists."""

import json
import os
from typing import Any

import gdb


def leaves(value: Any) -> list[Any]:
    """Numbers, enumerators and strings, with None for what gdb lacks and for other addresses."""
    kind = value.type.strip_typedefs().unqualified()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return leaves(value.referenced_value())
    if "basic_string<" in str(kind) and kind.code == gdb.TYPE_CODE_STRUCT:
        return leaves(value["_M_dataplus"]["_M_p"])
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return [leaf for field in kind.fields() if hasattr(field, "bitpos")
                for leaf in leaves(value[field])]
    if kind.code == gdb.TYPE_CODE_ARRAY and str(kind.target()) != "char":
        return [leaf for index in range(kind.range()[1] + 1) for leaf in leaves(value[index])]
    if value.is_optimized_out:
        raise gdb.error("optimised out")
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [value.string("latin-1")]
    if kind.code == gdb.TYPE_CODE_PTR:
        is_text = int(value) and str(kind.target().unqualified()) == "char"
        return [value.string("latin-1") if is_text else None]
    if kind.code == gdb.TYPE_CODE_COMPLEX:
        return [float(part) for part in str(value).rstrip("i").split(" + ")]
    if kind.code == gdb.TYPE_CODE_FLT:
        return [float(value)]
    if kind.code == gdb.TYPE_CODE_ENUM:
        return [str(value).split("::")[-1]]
    return [chr(int(value) & 255) if str(kind) == "char" else int(value.format_string(format="d"))
            if kind.is_signed else int(value.format_string(format="u"))]


def is_set(symbol: Any, frame: Any) -> bool:
    """gdb shows whatever is in a variable's place, even before that is filled."""
    if symbol.is_argument:
        return bool(frame.pc() != frame.function().value().address)
    is_reordered = os.environ["OPTIMISED"] and not frame.level() and symbol.value(frame).address
    return symbol.line < frame.find_sal().line and not is_reordered


def variables(frame: Any) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    block = frame.block()
    while True:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in found:
                try:
                    found[symbol.name] = is_set(symbol, frame) and leaves(symbol.value(frame)) or []
                except gdb.error:
                    found[symbol.name] = []
        if block.function:
            return found
        block = block.superblock


class Point(gdb.Breakpoint):  # type: ignore
    def __init__(self, address: int) -> None:
        super().__init__(f"*{address}", internal=True)
        self.address, self.left = address, int(os.environ["RUNS"])

    def stop(self) -> bool:
        if self.left:
            self.left -= 1
            frames, frame = [], gdb.newest_frame()
            while frame:
                if frame.type() != gdb.TAILCALL_FRAME:
                    frames.append(variables(frame))
                frame = frame.older()
            print(json.dumps({"address": self.address, "frames": frames}), file=output)
        return False


with open("live.jsonl", "w") as output, open("addresses") as addresses:
    points = [Point(int(line, 16)) for line in addresses]
    gdb.execute("run")
