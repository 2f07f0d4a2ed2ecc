# SPDX-License-Identifier: GPL-2.0
"""What the commands print, where they put it, and how they refuse."""

import codecs
import os
import random
import resource
import stat
import unicodedata

import encoder as e
from case import Case
from model import Model

ODD_NAMES = [b'q"uo\\te', b"new\nline\r\t", b"\x1b[2J\x07\x7f", "café 日本 😀".encode(), b"a;b c",
             b"\xff\xc3", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc2\x9b31m",
             "\u2028\u202e".encode(), b"%s%n"]


def named_everywhere(name: bytes) -> bytes:
    file, missing = e.identity(b"/" + name), e.identity(b"/absent/" + name)
    trace = e.whole_thread(
        e.mapping(1, 0, 99, 0, file) + e.mapping(2, 0, 99, 0, missing) +
        e.typed(e.COMM, e.string(name)) + e.typed(e.EXEC, b"\0" + e.string(name)) +
        e.visits([1], 1) + e.visits([1], 2, first_id=1))
    return b"".join(e.recorded([(e.SYMBOLS, 0, e.object_symbols(file, [(0, 9, name)], 9)),
                                (e.CHUNKS, 1, trace)]))


class Output(Case):
    def test_odd_names(self) -> None:
        noise = random.Random(1)
        for name in ODD_NAMES + [noise.randbytes(40).replace(b"\0", b"") for _ in range(10)]:
            data, text = named_everywhere(name), codecs.decode(name, "utf-8", "backslashreplace")
            _, _, _, comm, executed, insn, _, _ = self.events(data)
            self.assertEqual((comm["name"], executed["path"], insn["sym"], insn["object"]),
                             (text, text, text, "/" + text))
            self.assertEqual(self.info(data)["threads"][0]["name"], text)
            self.assertIn(text, [row["sym"] for row in self.report("sym,object", data)])
            for command, lines in ("dump", 9), ("report", 4), ("info", 20):
                shown = self.itrace(command, *self.files(data)).stdout.decode() + self.warnings
                self.assertEqual([c for c in shown if unicodedata.category(c) in ("Cc", "Zl")],
                                 ["\n"] * lines)

    def test_dump(self) -> None:
        insns = [e.Insn(b"\x48\x89\x07", ((8, True),)), e.Insn(b"\x06"), e.Insn(b"\xeb\xfa")]
        trace = e.whole_thread(
            e.block(0, 0x1000, insns) + e.run(0, 3) + e.signed(-6) + e.signed(0x40) + e.signed(42) +
            e.block(1, 0x2000, [e.Insn(b"\x06")], flags=e.IS_32BIT) + e.run(1) +
            e.event(e.SYSCALL, 2 * 5, 1, 16, 0, 0, 0, 0, 0) + e.event(e.SYSRET, 3) +
            e.event(e.SIGNAL, 10, 0, 1) + e.event(e.PASSED, 1) + e.event(e.LOST, 1))
        self.assertEqual(self.itrace("dump", *self.files(trace)).stdout.decode().splitlines(), [
            "7/7  -- start",
            "7/7  0x1000  [unknown]  mov %rax, (%rdi)  w8 0x40=0x2a",
            "7/7  0x1003  [unknown]  .byte 0x06",
            "7/7  0x1004  [unknown]  jmp 0x1000  -> 0x1000",
            "7/7  0x2000  [unknown]  push %es",
            "7/7  -- syscall open(0x10, 0, 0, 0, 0, 0) 32-bit",
            "7/7  -- sysret open = -2 (ENOENT)",
            "7/7  -- signal SIGUSR1 code 0 ignored",
            "7/7  -- passed entry",
            "7/7  -- lost full at 0.000000001 s",
            "7/7  -- exit status 0, after a gap of 0.000000000 s"])

    def test_object_filter(self) -> None:
        paths = self.files(named_everywhere(b"app"))
        for name, wanted in ("/app", ["/app"]), ("app", ["/app", "/absent/app"]):
            self.assertEqual([event["object"] for event in self.jsonl("--object", name, *paths)
                              if event["type"] == "insn"], wanted)
        self.refused("no code from other", "dump", "--object", "other", *paths)

    def test_failure_keeps_an_earlier_output(self) -> None:
        def small_disk() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        trace, foreign = self.files(b"".join(Model(1).streams()), b"text")
        out = self.folder / "out"
        out.write_text("earlier")
        convert = "convert", "-f", "text", "-o"
        self.refused("not an itrace trace", *convert, out, foreign)
        self.refused("File too large", *convert, out, trace, preexec_fn=small_disk)
        self.refused("is the trace itself", *convert, trace, trace)
        self.refused("No such file", *convert, "absent/out", trace)
        self.assertEqual(out.read_text(), "earlier")
        self.assertEqual(sorted(os.listdir(self.folder)), ["cpu0", "cpu1", "out"])

        (self.folder / "link").symlink_to("out")
        self.itrace(*convert, "link", trace)
        self.assertEqual(out.read_bytes(), self.itrace("dump", trace).stdout)
        self.assertEqual(stat.S_IMODE(out.stat().st_mode), 0o600)

    def test_full_disk_and_closed_pipe(self) -> None:
        paths = self.files(named_everywhere(b"app"))
        with open("/dev/full", "wb") as full:
            for command in "dump", "info", "report":
                self.refused("No space left", command, *paths, stdout=full)
        reader, writer = os.pipe()
        os.close(reader)
        self.itrace("dump", *self.files(e.whole_thread(b"")), stdout=writer)
        os.close(writer)
        self.assertEqual(self.warnings, "")

    def test_mistakes(self) -> None:
        for message, *arguments in (
                ["unknown command 'dmup'", "dmup"], ["unknown option -x", "info", "-x"],
                ["--jsn", "info", "--jsn"], ["-f needs a value", "convert", "-f"],
                ["unknown format 'xml'", "convert", "-f", "xml"], ["name a format", "convert"],
                ["unknown key 'x'", "report", "--by", "sym,x"], ["nothing to record", "record"],
                ["not '1x'", "record", "-p", "1,1x"], ["not '-1'", "record", "-p", "-1"],
                ["step|branch", "record", "--mode", "count", "true"],
                ["not 'nan'", "record", "--duration", "nan", "true"],
                ["not '8X'", "record", "--buffer-size", "8X", "true"],
                ["no system call named raed", "record", "--syscalls", "write,raed", "true"]):
            self.refused(message, *arguments, status=2)
