# SPDX-License-Identifier: GPL-2.0
"""The server itself: its packets, its socket and Ctrl-C."""

import os
import random
import re
import signal
import socket
import stat
import subprocess
from pathlib import Path

from case import BUILD
from gdb_case import BARE, GDB, Client, DebuggerCase, packet
from native_test import ENVIRONMENT, HERE, NATIVE

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 6000))
ODD_NUMBERS = ["", "0", "1", "-1", "fff", "10001", "ffffffff", "100000000", "7fffffffffffffff",
               "ffffffffffffffff", "10000000000000000", "zz"]
# In each, {n} is a number, {a} an address, {t} a thread and {s} a string in hex.
FORMS = """m{a},{n} g p{n} ? Hg{t} Hc{t} T{t} c s bc bs C{n} S{n} c{a} vCont;c vCont;s:{t};c
    vCont;S{n}:{t} vCont;r{a},{a} vCont? Z{n},{a},{n} z{n},{a},{n} Z0,{a},1 Z2,{a},{n} Z4,{a},8
    M{a},1:00 X{a},0: P{n}=00 G00 qC qRcmd,{s} qGetTLSAddr:{t},{n},{a} QPassSignals:{n};{n}
    QCatchSyscalls:{n};{n} qSupported:multiprocess+;exec-events+;swbreak+;hwbreak+ qSupported
    qXfer:features:read:target.xml:{n},{n} qXfer:threads:read::{n},{n} qXfer:auxv:read::{n},{n}
    qXfer:libraries-svr4:read::{n},{n} qXfer:exec-file:read:{n}:{n},{n} qitrace.Jump
    qXfer:siginfo:read::{n},{n} vFile:open:{s},{n},{n} vFile:pread:{n},{n},{n} vFile:close:{n}
    vFile:unlink:{s}""".split()


class Server(DebuggerCase):
    def record(self, level: str = "-O0") -> Path:
        program = self.folder / "ledger"
        subprocess.run(["gcc", level, "-g", "-o", program, HERE / "programs/ledger.c"], check=True)
        subprocess.run([NATIVE, "-o", "trace", "--", program], cwd=self.folder, env=ENVIRONMENT,
                       check=True)
        return program

    def test_nonsense_gets_an_error(self) -> None:
        program = self.record()
        with self.served("trace") as client:
            client.link.sendall(b"noise$g#00")
            self.assertEqual(client.link.recv(1), b"-")
            self.assertEqual(client.ask("QStartNoAckMode"), b"OK")
            client.link.sendall(b"$g#00")
            self.assertRegex(client.receive(), b"^E..$")
            for request in ["m", "m1", "m1,", "mzz,1", "m1,1x", "m10000000000000000,1", "m0,8",
                            "gg", "p", "pfff", "Z0", "Z2,1000,0", "Z2,ffffffffffffffff,8", "H",
                            "Hgzz", "Hgp7fffffff.1", "T1", "vCont", "vCont;x", "vCont;s:", "bx",
                            "c1000", "Tp1.zz", "qGetTLSAddr:1,0", "vFile:pread:0",
                            "qRcmd,1", "qXfer:threads:read::0", "qXfer:features:read:x:0,1",
                            "QPassSignals:100", "D;x", "M1000,1:00", "X1000,0:", "G00", "P0=00",
                            "m" + 70000 * "1"]:
                self.assertRegex(client.ask(request), b"^E", request[:40])
            self.assertEqual(client.ask("vMustReplyEmpty"), b"")
            for path, flags, reply in ((program, 0, b"F0"), (program, 1, b"F-1,1e"),
                                       (self.folder / "trace", 0, b"F-1,2")):
                self.assertEqual(client.ask(f"vFile:open:{bytes(path).hex()},{flags},0"), reply)

    def test_fuzzing(self) -> None:
        """Every request gets one reply, and none changes the trace."""
        program = self.record()
        draw = random.Random(int(os.environ.get("FUZZ_SEED", 1)))
        run = [event for event in self.jsonl("trace") if event["type"] == "insn"]
        addresses = [text[2:] for event in draw.sample(run, 40)
                     for text in [event["ip"], *(each["addr"] for each in event.get("mem", []))]]
        pid = f"{run[0]['pid']:x}"
        strings = [str(program), "position", "stack", "goto 5", "goto -1", "goto start", "goto end",
                   "goto -", "", "\x1b", 300 * "x", f"/proc/{run[0]['pid']}/maps"]
        fields = {"n": ODD_NUMBERS + [*"0012348"], "a": addresses + ODD_NUMBERS,
                  "t": [pid, f"p{pid}.{pid}", f"p{pid}.-1", "p-1", "0", "-1", "1", "p0.1"],
                  "s": [text.encode().hex() for text in strings]}

        def fill(field: re.Match[str]) -> str:
            return str(draw.choice(fields[field[1]]))

        with self.served("--at", "1000", "trace") as client:
            registers = client.ask("g")
            for _ in range(ROUNDS):
                request = bytearray(re.sub(r"\{(.)\}", fill, draw.choice(FORMS)).encode())
                while draw.random() < 0.3:
                    at = draw.randrange(len(request) + 1)
                    request[at:at + draw.randrange(3)] = draw.randbytes(draw.randrange(3))
                contents = bytes(request).translate(None, b"$#")
                if not contents.startswith((b"D", b"k")):
                    client.link.sendall(draw.choice([b"", b"", b"+", b"\x03", b"$cut", b"\xff#"]))
                    client.ask(contents)
            client.monitor("goto 1000")
            self.assertEqual((client.ask(f"Hg{pid}"), client.ask("g")), (b"OK", registers))

    def test_interrupt(self) -> None:
        self.record()
        with self.served("--at", "0", "trace") as client:
            client.link.sendall(packet(b"c") + b"\x03")
            self.assertRegex(client.receive(), b"^T02")
            self.assertEqual(client.monitor("position"), "0\n")
            self.assertRegex(client.ask("c"), b"replaylog:end")

    def test_ctrl_c_reaches_only_gdb(self) -> None:
        self.record()
        commands = ["python import os, signal", "python signal.signal(2, signal.SIG_IGN)",
                    "python os.killpg(os.getpid(), 2)", "goto 7", "monitor position"]
        *_, position = self.converse(["setsid", "-w", BUILD / "itrace", "debug", "--gdb", GDB,
                                      "trace", "--", *BARE], commands)
        self.assertEqual(position, "7\n")

    def test_what_is_known_of_a_structure(self) -> None:
        """The stack is unknown below its first frames, but for what has been stored."""
        program = self.folder / "parts"
        subprocess.run(["g++", "-g", "-static", "-o", program, HERE / "programs/parts.cpp"],
                       check=True)
        subprocess.run([NATIVE, "-o", "trace", "--", program], cwd=self.folder, check=True)
        self.expect(["trace"], r"""
            break look
            reverse-continue
            print whole => Cannot access memory
            print-known whole => ^{<Base> = {id = 7}, {a = 1, b = <unknown>}, bits = -5, name =
            print-known whole => {"ab", <unknown> <repeats 6 times>}, rows =
            print-known whole => {<unknown>, {2, <unknown>}}, nothing = <unknown>}\n
            print-known whole.id => ^7
            print-known nonsense => No symbol
            set print pretty on
            print-known => whole = {\n  <Base> = {\n    id = 7\n  },""")

    def test_an_unknown_result_is_not_zero(self) -> None:
        """Replay does no floating-point arithmetic, and optimised code stores no sum."""
        for level, wanted in ("-O0", r"is \$1 = -?[1-9]"), ("-O1", "does not show the value"):
            self.record(level)
            shown = self.expect(["--at", "0", "trace"], rf"""
                tbreak balance
                continue
                finish => {wanted}
                tbreak compare
                continue
                finish => Value returned is \$. = -?1\n""")
            self.assertNotIn("= 0\n", shown)

    def test_socket(self) -> None:
        self.record()
        path = self.folder / "socket"
        for ending in "detach", "signal":
            with subprocess.Popen([BUILD / "itrace", "gdbserver", "--socket", path, "trace"],
                                  cwd=self.folder, stderr=subprocess.PIPE, umask=0) as server:
                self.addCleanup(server.kill)
                assert server.stderr
                self.assertIn(b"listening", server.stderr.readline())
                self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
                self.refused("is there already", "gdbserver", "--socket", path, "trace")
                with socket.socket(socket.AF_UNIX) as link:
                    link.connect(str(path))
                    Client(link).monitor("goto 77")
                if ending == "signal":
                    server.send_signal(signal.SIGTERM)
                else:
                    self.assertEqual(self.converse([GDB, *BARE, "-ex", f"target remote {path}"],
                                                   ["monitor position"])[1], "77\n")
                self.assertEqual(server.wait(60), 0)
            self.assertFalse(path.exists())
