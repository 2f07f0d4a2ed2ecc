# SPDX-License-Identifier: GPL-2.0
"""gdb on one thread's trace: stops both ways, libraries, processes, gaps and the kernel."""

import re
import shutil
import subprocess

from case import BUILD, output_of
from debug_subjects import (FIXED, HOSTILE, HOSTILE_NAME, JOURNEY, KERNEL, PLUGINS, STATELESS, TOUR,
                            WINDOWS)
from gdb_case import BARE, GDB, DebuggerCase, line_of
from recording import SOURCES

SUMS, READS, VISITED = (line_of(SOURCES / "journey.c", f"/* {mark} */")
                        for mark in ("sums", "reads", "visited"))


class Debug(DebuggerCase):
    def test_stepping_and_breakpoints(self) -> None:
        self.expect(["--at", "0", TOUR.trace], rf"""
            reverse-stepi => begins here
            break square if side == 7
            continue => square \(side=7\)
            backtrace => #1 .* in main .*:{SUMS}\n$
            finish => is \$1 = 49
            delete
            reverse-step => square \(side=7\)
            reverse-finish => main .*:{SUMS}\n
            print total => = 91
            next 2
            print i => = 8
            reverse-next 2 => {SUMS}\s+total \+=
            print i => = 7
            hbreak square if side == 2
            reverse-continue => square \(side=2\)
            reverse-continue => The trace of process \d+ begins here => history
            continue => square \(side=2\)
            print total = 5 => not allowed
            print $rax = 1 => not allowed
            print square(2) => Cannot call
            print total => = 1\n""")

    def test_watchpoints_signals_and_system_calls(self) -> None:
        self.expect(["--at", "0", TOUR.trace], rf"""
            watch total if total > 100
            continue => Old value = 91\nNew value = 140
            reverse-continue => begins here
            delete
            rwatch signals
            awatch letter
            continue => system call read writes => Old value = "old.*New value = "new
            backtrace => main .*:{READS}\n
            reverse-continue => Old value = "new.*New value = "old
            x/i $pc => syscall
            delete 3
            catch syscall read
            continue => call to syscall read
            print letter => "old
            continue => returned from syscall read
            print $rax => = 4
            continue => received signal SIGUSR1
            print $_siginfo.si_signo => = 10
            stepi => on_signal
            continue => read watchpoint.*Value = 0
            backtrace => #1 +<signal handler called>.* main
            reverse-continue => read watchpoint
            reverse-continue => received signal SIGUSR1
            delete
            handle SIGUSR1 nostop noprint
            watch signals
            continue => New value = 10
            info proc mappings => r-xp +\S*/journey\s""")

    def test_libraries_that_take_turns(self) -> None:
        self.expect(["--at", "0", TOUR.trace], rf"""
            handle SIGUSR1 nostop
            set breakpoint pending on
            break inn
            break spa
            continue => inn \(guest=1\)
            advance {VISITED}
            print visits => = 42
            continue => spa \(guest=2\)
            backtrace => #1 .* in visit .*#2 .* in main
            reverse-continue => inn \(guest=1\)""")

    def test_exec_in_both_directions(self) -> None:
        opening = self.expect([TOUR.trace], r"""
            continue => it exited with status 4
            handle SIGUSR1 nostop
            break square
            reverse-continue => square \(side=2\)
            reverse-continue => begins here, with an exec
            reverse-continue => new program: \S*/journey\n => square \(side=9\)
            delete
            break main
            continue => new program: \S*/journey-fixed\n => main \(argc=1
            goto start => new program: \S*/journey\n
            monitor position => ^0\n
            continue => main \(argc=4""")
        self.assertIn("--pid chooses", opening)

    def test_a_process_of_several(self) -> None:
        events = self.jsonl(TOUR.trace)
        parent, child = dict.fromkeys(event["pid"] for event in events)
        self.expect(["--pid", str(child), TOUR.trace], r"""
            backtrace => in_child
            continue => exited with status 9
            break square
            reverse-continue => square \(side=3\)
            print total => = 290
            reverse-continue => begins here""")
        first = [event["pid"] for event in events if event["type"] == "insn"].index(child)
        self.expect(["--at", str(first), TOUR.trace], rf"""
            info inferiors => process {child}
            monitor position => ^{first}\n$
            goto 0 => runs from position {first} to
            goto 99G => outside the trace
            goto far => takes a position
            goto crash => did not crash
            monitor position => ^{first}\n$""")
        self.refused("and not at 5", "debug", "--pid", str(child), "--at", "5", TOUR.trace)
        self.refused("no instructions of process", "debug", "--pid", str(parent + 99), TOUR.trace)

    def test_each_gap_stops_once(self) -> None:
        self.expect(["--at", "0", WINDOWS.trace], r"""
            backtrace => #0 +visit .*#1 .* in main
            watch -l *(long *)$sp
            continue => A gap in the trace.*outside the recorded windows => stopped
            continue => changes in the gap => New value
            delete
            next
            print guest => = 2
            continue => ends here
            reverse-continue => A gap
            reverse-continue => begins here""")

    def test_vdso(self) -> None:
        self.expect(["--at", "0", TOUR.trace], r"""
            handle SIGUSR1 nostop
            break clock_gettime
            continue => libc
            continue => clock_gettime \(\) from \S*\[vdso\]
            backtrace => in main""")

    def test_into_the_kernel_and_out(self) -> None:
        self.expect(["--at", "0", KERNEL.trace], rf"""
            break {JOURNEY.name}.c:{READS}
            continue
            break *ksys_read
            continue => ksys_read \(\)
            info registers rax rsp => rax +<unavailable>\nrsp +0xffff
            stepi 3
            monitor stack => #0 +ksys_read.* main at
            delete
            watch letter
            continue => New value = "n => \[kernel\]
            delete
            break {JOURNEY.name}.c:{READS + 1}
            continue => main
            print letter => "new
            python while int(gdb.parse_and_eval("(long)$pc")) > 0: gdb.execute("reverse-stepi")
            stepi => in (read|\?\?) \(\) from \S*/libc\.so
            print $rax => = 4""")

    def test_the_kernels_registers(self) -> None:
        """Where one is available, an operand that is relative to it shows what it was."""
        lines = self.itrace("dump", "--number", KERNEL.trace).stdout.decode()
        use = r"(?m)^ *(\d+) .* mov[^:\n]* (0x\w+)\(%(r\w+)\).* [rw]. (0xffff\w+)="
        uses = [each for each in re.findall(use, lines) if each[2] != "rip"][:150]
        outputs = self.in_gdb(["--at", "0", KERNEL.trace], [
            command for at, offset, name, _ in uses
            for command in (f"goto {at}", f"print/x ${name} + {offset}")])
        known = [(use, text.split()[-1]) for use, text in zip(uses, outputs[2::2]) if "0x" in text]
        self.assertEqual([use for use, address in known if address != use[3]], [])
        self.assertGreater(sum(use[2] == "rsp" for use, _ in known), 10)
        self.assertGreater(len({use[2] for use, _ in known}), 1)

    def test_the_kernels_lines(self) -> None:
        """This vmlinux has the guest's build id, and one function, with a line for each byte."""
        notes = (KERNEL.folder / "notes").read_bytes()
        build_id = notes.partition(b"\3\0\0\0GNU\0")[2][:20]
        (self.folder / "read.s").write_text(
            ".globl ksys_read\n.type ksys_read, @function\nksys_read:\n" + 200 * "nop\n"
            + ".size ksys_read, 200\n")
        output_of("gcc", "-g", "-nostdlib", "-static", "-o", self.folder / "vmlinux",
                  f"-Wl,-eksys_read,-Ttext=0xffffffff81000000,--build-id=0x{build_id.hex()}",
                  self.folder / "read.s")
        entry, second = [int(event["ip"], 16) for event in self.jsonl(KERNEL.trace)
                         if event.get("sym") == "ksys_read"][:2]
        self.expect(["--at", "0", "--vmlinux", "vmlinux", KERNEL.trace], rf"""
            break *ksys_read
            continue => read.s:4\n
            step => ^{4 + second - entry}\s+nop
            reverse-step => read.s:4\n""")

    def test_files_of_another_machine_with_hostile_names(self) -> None:
        trace = shutil.copy(HOSTILE.trace, self.folder / f"-x |{HOSTILE_NAME}")
        opening = self.expect([trace], r"""
            break square
            reverse-continue => in square \(\)
            backtrace => #1 .* in main \(\)
            info proc mappings => touch pwned""")
        self.assertIn("gdb has only its functions' names", opening)

        root = self.folder / "a root:\n"
        moved = root / HOSTILE.stdout.decode().strip("/\n") / HOSTILE_NAME
        notes = output_of("readelf", "-n", FIXED.path).decode()
        debug = root / "usr/lib/debug/.build-id/{}/{}.debug".format(
            *re.findall(r"Build ID: (..)(\w+)", notes)[0])
        for path, option in (debug, "--only-keep-debug"), (moved, "--strip-all"):
            path.parent.mkdir(parents=True)
            output_of("objcopy", option, FIXED.path, path)
            self.expect(["--sysroot", root, trace], r"""
                break square
                reverse-continue => square \(side=""")
        self.assertEqual(set(self.folder.iterdir()), {trace, root})

    def test_plain_gdb_gets_the_files_from_the_server(self) -> None:
        server = f"target remote | {BUILD / 'itrace'} gdbserver --at 0 {TOUR.trace}"
        _, _, _, stop, stack, wrote, _, called = self.converse([GDB, *BARE, "-ex", server], [
            "handle SIGUSR1 nostop", "break inn", "continue", "backtrace", "print room = 1",
            "up 2", "print square(1)"])
        self.assertIn(f"inn (guest=1) at {JOURNEY.name}.c", stop)
        self.assertRegex(stack, f"visit .*{PLUGINS[0].name}")
        self.assertRegex(wrote + called, r"Cannot access memory[^$]*(Cannot access|be changed)")

    def test_machine_interface(self) -> None:
        with subprocess.Popen([BUILD / "itrace", "debug", "--gdb", GDB, TOUR.trace, "--",
                               *(flag for flag in BARE if flag != "-batch"), "-i=mi"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as gdb:
            text = gdb.communicate("-list-target-features\n-break-insert square\n"
                                   "-exec-continue --reverse\n-stack-list-arguments 1 0 0\n"
                                   "-exec-finish --reverse\n-gdb-exit\n", timeout=60)[0]
        self.assertRegex(text, r'(?s)features=\[.*"reverse".*\*stopped,reason="breakpoint-hit"'
                         r'.*name="side",value="2".*\*stopped.*func="main".*\^exit')
        self.assertEqual([line for line in text.splitlines() if line[0] not in "^*=~&@("], [])

    def test_refusals(self) -> None:
        for option, advice in ("--mode branch", "step mode"), ("--no-values", "without --no-val"):
            self.refused(advice, "gdbserver", STATELESS[option].trace, stdin=subprocess.DEVNULL)
        self.refused("install gdb", "debug", "--gdb", "no-such-gdb", TOUR.trace)
        self.refused("without --socket", "gdbserver", "-", status=2)
