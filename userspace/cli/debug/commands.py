# SPDX-License-Identifier: GPL-2.0
"""The commands that "itrace debug" adds to gdb. It lies in the server's private folder."""

import os
import re
from typing import Any

import gdb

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


def known_bits(value: Any, field: Any) -> str:
    """gdb would fetch the whole word that holds them."""
    first, shift = divmod(field.bitpos, 8)
    size = (shift + field.bitsize + 7) // 8
    memory = gdb.selected_inferior().read_memory(int(value.address) + first, size)
    number = int.from_bytes(memory, "little") >> shift & (1 << field.bitsize) - 1
    if int(gdb.Value(-1).cast(field.type)) < 0:
        number -= number >> (field.bitsize - 1) << field.bitsize
    return str(gdb.Value(number).cast(field.type))


def known_fields(value: Any, kind: Any, indent: str) -> str:
    """Static members have no place in the value, and gdb prints them anyway."""
    parts = []
    for field in (each for each in kind.fields() if hasattr(each, "bitpos")):
        name = f"<{field.name}>" if field.is_base_class else field.name
        try:
            is_bits = field.bitsize and value.address is not None
            text = known_bits(value, field) if is_bits else known(value[field], indent + "  ")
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
    if not gdb.selected_inferior().pid:
        return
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


def has_floats(kind: Any) -> bool:
    kind = kind.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return has_floats(kind.target())
    if has_parts(kind):
        return any(has_floats(field.type) for field in kind.fields() if hasattr(field, "bitpos"))
    return kind.code in (gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_COMPLEX)


def result_registers(kind: Any) -> "list[str]":
    """All that the ABI may return it in"""
    if "long double" in str(kind.strip_typedefs()):
        return ["st0"]
    if kind.code == gdb.TYPE_CODE_VOID:
        return []
    if kind.sizeof > 16:
        return ["rax"]
    count = 1 + (kind.sizeof > 8)
    floats = ["xmm0", "xmm1"][:count] if has_floats(kind) else []
    has_integers = not floats or has_parts(kind.strip_typedefs())
    return floats + (["rax", "rdx"][:count] if has_integers else [])


class ResultCheck(gdb.Breakpoint):  # type: ignore[misc]
    """If the register is unavailable, "finish" takes it for 0. This keeps it from saying so."""

    current: "ResultCheck | None" = None

    def __init__(self, address: int, kind: Any) -> None:
        super().__init__(f"*{address}", internal=True)
        self.address, self.registers = address, result_registers(kind)

    def stop(self) -> bool:
        values = (str(gdb.newest_frame().read_register(name)) for name in self.registers)
        is_unknown = any("<unavailable>" in value for value in values)
        quietly(f"set print finish {'off' if is_unknown else 'on'}")
        return False

    @classmethod
    def begin(cls) -> None:
        cls.end()
        if not gdb.selected_inferior().pid or not gdb.parameter("print finish"):
            return
        frame = gdb.selected_frame()
        caller = frame.older()
        while caller and caller.type() == gdb.TAILCALL_FRAME:
            caller = caller.older()
        if caller and frame.type() == gdb.NORMAL_FRAME and frame.function():
            cls.current = cls(caller.pc(), frame.function().type.target())

    @classmethod
    def end(cls) -> None:
        check, cls.current = cls.current, None
        if not check:
            return
        if not gdb.parameter("print finish") and gdb.newest_frame().pc() == check.address:
            gdb.write("The trace does not show the value that was returned.\n")
        quietly("set print finish on")
        check.delete()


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
gdb.events.stop.connect(lambda event: ResultCheck.end())
for hook, action in {"hook-monitor": "python catch_up()",
                     "hookpost-monitor": "python catch_up()",
                     "hook-finish": "python ResultCheck.begin()",
                     "hook-quit": "set confirm off"}.items():
    gdb.execute(f"define {hook}\n{action}\nend")
