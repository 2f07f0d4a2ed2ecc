# SPDX-License-Identifier: GPL-2.0
"""Files under --sysroot and on a debuginfod server; the kernel's, and those of another boot."""

import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import encoder as e
from case import Case, output_of
from debuggee import Debuggee, build_id, by_build_id
from symbols_test import kernel_table, trace_of

CALL = 4
SLIDE = 0x1c00000


class Sysroot(Debuggee):
    def test_files_under_it(self) -> None:
        root, path = self.folder / "root", self.build()
        self.visit(path)
        moved = root / path.relative_to("/")
        moved.parent.mkdir(parents=True)
        # An absolute link must stay inside.
        moved.symlink_to("/real")
        path.rename(root / "real")
        self.build(variant=4)
        self.assertEqual(set(self.places()), {(None, None)})
        self.right("--sysroot", root)

        debug = by_build_id(root / "usr/lib/debug", root / "real")
        self.separate(root / "real", debug)
        self.right("--sysroot", root)
        linked = debug.rename(moved.parent / "program.debug")
        self.tool("objcopy", f"--add-gnu-debuglink={linked}", root / "real")
        self.right("--sysroot", root)
        self.refused("nowhere: No such file", "report", "--sysroot", "nowhere", "cpu0")

    def test_by_the_files_own_build_id(self) -> None:
        root, path = self.folder / "root", self.build()
        self.visit(path)
        self.separate(path, by_build_id(root / "usr/lib/debug", path))
        self.right("--sysroot", root, trace=trace_of(path, self.addresses, has_build_id=False))

    def test_another_build_under_it(self) -> None:
        root, path = self.folder / "root", self.build()
        self.visit(path)
        os.renames(self.build(variant=4, name="other"), root / path.relative_to("/"))
        self.right("--sysroot", root)
        path.unlink()
        self.assertEqual(set(self.places("--sysroot", root)), {(None, None)})
        self.assertIn("its build id differs", self.warnings)


class Debuginfod(Debuggee):
    def setUp(self) -> None:
        super().setUp()
        self.served: dict[str, bytes] = {}
        self.asked: list[str] = []
        test = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                test.asked.append(self.path)
                body = test.served.get(self.path, b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def ask(self, trace: bytes = b"") -> object:
        cache = self.folder / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        return self.places(trace=trace, DEBUGINFOD_URLS=self.url, DEBUGINFOD_CACHE_PATH=str(cache))

    def serve(self, of: Path, kind: str, file: Path) -> None:
        self.served[f"/buildid/{build_id(of)}/{kind}"] = file.read_bytes()

    def test_files_come_from_it(self) -> None:
        path, twin = self.build(), self.build(variant=4, name="twin")
        debug, shared = self.folder / "debug", self.folder / "shared"
        self.visit(path)
        self.assertEqual((self.ask(), self.asked), (self.wanted, []))
        self.tool("dwz", "-m", shared, "-M", "/gone", path, twin)
        self.separate(path, debug)
        recording = self.pack(self.trace)
        self.serve(path, "debuginfo", debug)
        self.serve(shared, "debuginfo", shared)
        self.assertEqual((set(self.places()), self.asked), ({(None, None)}, []))
        self.assertEqual((self.ask(), self.warnings), (self.wanted, ""))

        # A recorded file can do without the program, and a raw stream cannot.
        path.rename(twin)
        self.assertEqual((self.ask(recording), self.warnings), (self.wanted, ""))
        self.assertNotEqual(self.ask(), self.wanted)
        self.serve(twin, "executable", twin)
        self.assertEqual((self.ask(), self.warnings), (self.wanted, ""))

    def test_another_build_from_it(self) -> None:
        path = self.build()
        self.visit(path)
        self.tool("strip", path)
        self.serve(path, "debuginfo", self.build(variant=4, name="other"))
        self.assertEqual(self.ask(), [(None, None)] * len(self.wanted))
        self.assertIn("is not used: its build id differs", self.warnings)


class Vmlinux(Debuggee):
    def link(self, name: str, *flags: str, variant: int = 3) -> Path:
        return self.build("-nostdlib", "-static", "-fno-pie", "-mcmodel=kernel",
                          "-Wl,-emain,-Ttext=0xffffffff81000000", *flags, name=name,
                          variant=variant)

    def boot(self, path: Path) -> list[tuple[int, int, bytes]]:
        self.visit(path)
        self.trace = e.whole_thread(e.visits([address + SLIDE for address in self.addresses],
                                             flags=e.IS_KERNEL))
        rows = [row.split() for row in output_of("nm", "-nS", path).splitlines()]
        return [(int(row[0], 16) + SLIDE, int(row[1], 16), row[3]) for row in rows
                if row[2] in b"tT"]

    def test_recorded_kernel(self) -> None:
        path = self.link("vmlinux")
        owners = (e.string(b"[kernel]") + e.symbol_table(self.boot(path)) +
                  e.string(b"[build id]" + bytes.fromhex(build_id(path))) + e.symbol_table([]))
        self.trace = b"".join(e.recorded([(e.KERNEL, 0, owners), (e.CHUNKS, 1, self.trace)]))
        self.assertEqual((self.places(), self.warnings), (self.without_lines(), ""))
        self.right("--vmlinux", path)
        os.renames(path, by_build_id(self.folder, path))
        self.right(ITRACE_DEBUG_DIR=str(self.folder))

        # Its functions are all in the same places.
        self.assertEqual(self.places("--vmlinux", self.link("other", variant=4)),
                         self.without_lines())
        self.assertIn("other is not used: it is another build", self.warnings)
        self.refused("first.c: it is not an ELF file", "report", "--vmlinux", "first.c", "cpu0")

    def test_raw_stream(self) -> None:
        path = self.link("vmlinux")
        (self.folder / "kallsyms").write_text("".join(
            f"{address:x} T {name.decode()}\n" for address, _, name in self.boot(path)))
        self.right("--vmlinux", path, "--kallsyms", "kallsyms")
        self.assertEqual(self.places("--vmlinux", self.link("other", "-O0"), "--kallsyms",
                                     "kallsyms"), self.without_lines())
        self.assertIn("it is another build", self.warnings)
        self.assertEqual(set(self.places("--vmlinux", path)), {(None, None)})
        self.assertIn("only the boot's symbols tell", self.warnings)


class Boots(Case):
    def names(self, trace: bytes, core: int, module: int) -> list[object]:
        (self.folder / "kallsyms").write_text(
            f"{core:x} T f\n{core + 0x100:x} T g\n{core + 0x400:x} T _etext\n"
            f"{module:x} t m\t[a]\n{module + 0x100:x} t n\t[a]\n20000 t late\t[b]\n")
        events = self.jsonl("--kallsyms", "kallsyms", "-", input=trace)
        return [event.get("sym") for event in events if event["type"] == "insn"]

    def test_recorded_symbols_tell(self) -> None:
        owners = (e.string(b"[kernel]") + e.symbol_table([(0x1000, 16, b"f"), (0x1100, 16, b"g")]) +
                  kernel_table(b"[a]", 0x9000, b"m"))
        trace = b"".join(e.recorded([(e.KERNEL, 0, owners), (e.CHUNKS, 1, e.whole_thread(
            e.visits([0x1000, 0x9000, 0x20000], flags=e.IS_KERNEL)))]))
        self.assertEqual((self.names(trace, 0x1000, 0x9000), self.warnings),
                         (["f", "m", "late"], ""))
        for core, module in (0xf00, 0x9000), (0x1000, 0x8f00):
            self.assertEqual(self.names(trace, core, module), ["f", "m", None])
            self.assertIn("kallsyms is not used: it is from another boot", self.warnings)

    def test_calls_tell(self) -> None:
        call = e.Insn(b"\xe8\0\0\0\0", kind=CALL)
        records = b"".join(
            e.block(i, address, [call], flags=e.IS_KERNEL) + e.run(i, 3) +
            e.signed(target - address - len(call.code))
            for i, (address, target) in enumerate([(0x1010, 0x1100), (0x1100, 0x9000),
                                                   (0x9000, 0x1000)]))
        trace = e.whole_thread(records)
        self.assertEqual((self.names(trace, 0x1000, 0x9000), self.warnings), (["f", "g", "m"], ""))
        for core, module in (0xf80, 0x9000), (0x1000, 0x8f80), (0x3000, 0xa000):
            self.assertEqual(self.names(trace, core, module), [None] * 3)
            self.assertIn("calls do not go to its functions", self.warnings)
