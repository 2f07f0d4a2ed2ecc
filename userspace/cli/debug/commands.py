# SPDX-License-Identifier: GPL-2.0
"""The commands that "itrace debug" adds to gdb. It lies in the server's private folder."""

import os
import re
from typing import Any

import gdb  # type: ignore[import]

FOLDER = os.path.dirname(__file__)
UNKNOWN = "<unknown>"


def quietly(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def has_parts(kind: Any) -> bool:
    return kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY)


def whole(value: Any) -> "str | None":
    try:
        value.fetch_lazy()
        return str(value)
    except gdb.MemoryError:
        return None


def known_fields(value: Any, kind: Any, indent: str) -> str:
    """Static members have no place in the value, and gdb prints them anyway."""
    parts = []
    for field in (each for each in kind.fields() if hasattr(each, "bitpos")):
        name = f"<{field.name}>" if field.is_base_class else field.name
        try:
            text = known(value[field], indent + "  ")
        except gdb.MemoryError:
            text = UNKNOWN
        parts.append(f"{name} = {text}" if name else text)
    if all(part.endswith(UNKNOWN) for part in parts):
        return UNKNOWN
    if not gdb.parameter("print pretty"):
        return "{" + ", ".join(parts) + "}"
    return "{" + ",".join(f"\n{indent}  {part}" for part in parts) + f"\n{indent}}}"


def known_elements(value: Any, kind: Any, indent: str) -> str:
    low, high = kind.range()
    end = min(high + 1, low + (gdb.parameter("print elements") or high + 1 - low))
    element = kind.target().strip_typedefs()
    is_text = element.sizeof == 1 and element.name in ("char", "signed char", "unsigned char")
    runs: "list[tuple[bool, int, list[str]]]" = []
    for index in range(low, end):
        text = known(value[index], indent)
        if not runs or runs[-1][0] != (text == UNKNOWN):
            runs.append((text == UNKNOWN, index, []))
        runs[-1][2].append(text)
    if len(runs) == 1 and runs[0][0] and end > high:
        return UNKNOWN
    parts = []
    for is_unknown, first, texts in runs:
        if is_unknown:
            parts.append(UNKNOWN + (f" <repeats {len(texts)} times>" if texts[1:] else ""))
        elif is_text:
            run = kind.target().array(len(texts) - 1).pointer()
            parts.append(str(value[first].address.cast(run).dereference()))
        else:
            parts += texts
    return "{" + ", ".join(parts) + ("..." if end <= high else "") + "}"


def known(value: Any, indent: str = "") -> str:
    """One unknown byte, even of padding, fails the whole. Then each part is tried."""
    text = whole(value)
    kind = value.type.strip_typedefs()
    if text is not None or not has_parts(kind):
        return (UNKNOWN if text is None else text).replace("\n", "\n" + indent)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return known_elements(value, kind, indent)
    return known_fields(value, kind, indent)


def follow(value: Any) -> Any:
    """A reference is as good as what it refers to."""
    codes = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
    return value.referenced_value() if value.type.strip_typedefs().code in codes else value


class PrintKnown(gdb.Command):  # type: ignore[misc]
    """Print what the trace knows of a structure or an array.
Usage: print-known [EXPRESSION]
"print" refuses the whole if one byte is unknown. This shows each unknown part as <unknown>.
Without an expression, it prints the frame's arguments and local variables."""

    def __init__(self) -> None:
        super().__init__("print-known", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            if argument.strip():
                gdb.write(known(follow(gdb.parse_and_eval(argument))) + "\n")
            else:
                self.print_variables(gdb.selected_frame())
        except RuntimeError as error:
            raise gdb.GdbError(str(error)) from None

    def print_variables(self, frame: Any) -> None:
        block = frame.block()
        while block:
            for symbol in block:
                if symbol.is_variable or symbol.is_argument:
                    try:
                        text = known(follow(symbol.value(frame)))
                    except gdb.error:
                        text = UNKNOWN
                    gdb.write(f"{symbol.print_name} = {text}\n")
            block = None if block.function else block.superblock


def catch_up() -> None:
    """The protocol has no way to tell gdb that "monitor goto" has moved the process."""
    (reply,) = re.findall(r'received: "(\w*)"', quietly("maintenance packet qitrace.Jump"))
    if reply == "program":
        # The server answers with an exec, and then stops without moving.
        gdb.execute("with exec-direction reverse -- stepi")
    elif reply.isdigit():
        for cache in ("register-cache", "dcache"):
            quietly(f"maintenance flush {cache}")
        quietly("sharedlibrary")
        select_thread(int(reply))
        refresh_watchpoints()


def select_thread(tid: int) -> None:
    """Applying a command to all threads makes gdb list them anew."""
    quietly("thread apply all -q echo")
    for thread in gdb.selected_inferior().threads():
        if tid in thread.ptid[1:]:
            thread.switch()
    gdb.execute("frame 0")


def refresh_watchpoints() -> None:
    """Or they would compare with values from before the jump."""
    for point in gdb.breakpoints():
        if point.expression and point.enabled:
            point.enabled = False
            point.enabled = True


class Goto(gdb.Command):  # type: ignore[misc]
    """Go to a position in the trace.
Usage: goto POS | start | end | crash
POS is such as 5000, 2M or -1, as "monitor position", "itrace dump" and "itrace crash" print it."""

    def __init__(self) -> None:
        super().__init__("goto", gdb.COMMAND_RUNNING)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            gdb.execute(f"monitor goto {argument}")
        except gdb.error:
            raise gdb.GdbError("The position is unchanged.") from None


class Itrace(gdb.Command):  # type: ignore[misc]
    """How to debug a trace.
reverse-continue, reverse-step, reverse-next and reverse-finish run backwards.
watch -l EXPRESSION, then reverse-continue, finds what last changed a value.
print-known EXPRESSION prints a structure of which the trace knows only a part.
goto POS goes to a position, or to start, end or crash. monitor position prints the current one.
monitor stack prints the calls that the trace shows, where gdb cannot unwind the stack.
Memory and registers cannot be changed, and functions cannot be called."""

    def __init__(self) -> None:
        super().__init__("itrace", gdb.COMMAND_SUPPORT)

    def invoke(self, argument: str, from_tty: bool) -> None:
        gdb.execute("help itrace")


PrintKnown()
Goto()
Itrace()
gdb.execute(f"set debug-file-directory {FOLDER}:{gdb.parameter('debug-file-directory')}")
gdb.execute("define hook-monitor\npython catch_up()\nend")
gdb.execute("define hookpost-monitor\npython catch_up()\nend")
gdb.execute("define hook-quit\nset confirm off\nend")
