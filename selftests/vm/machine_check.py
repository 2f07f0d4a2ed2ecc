#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Raise a machine check at each instruction by which the module reaches a program. Prints TAP.

QEMU's debugger stops the guest the first time that it comes to each entry of the
module's exception table, and injects an uncorrected memory error there. The error
does not recur, so the programs must end well. The guest's processor also asks for
the mitigations of a batch, and the debugger sees whether they run.
"""

import argparse
import re
import shlex
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cache
from common import SHARE, HarnessError, run_main
from guest import TROUBLE, Guest

# CPU, bank, status (a load has used bad data), global status (it can be resumed), an address
# that is not memory, so that no page is lost, and that address's kind.
INJECTION = "mce 0 1 0xbd80000000000134 0x7 0x1000000000 0x8c"
ENTRY = struct.Struct("<iii")  # the instruction and its fix-up, both relative, and a type
RIP_OFFSET = 16 * 8

MITIGATIONS = ["clear_sampled_buffers", "overwrite_branch_history"]
ACCESSES = {
    "read_for_the_trace": r"x86_mem_peek: mov",
    "load": r"x86_execute\S*: mov +\S*\(.*\),%r",
    "store": r"x86_execute\S*: mov +%r\w+,\S*\(",
    "locked_store": r"lock cmpxchg",
    "atomic_16_byte_load": r"vmovdqa +\S*\(.*\),%xmm0",
    "atomic_16_byte_store": r"vmovdqa +%xmm0,",
    "unaligned_vector_load": r"vmovdqu +\S*\(.*\),%xmm0",
    "wide_vector_load": r"vmovdqu +\S*\(.*\),%ymm0",
}
COMMAND = """set -e; cd {folder}
grep -F '[itrace]' /proc/kallsyms > symbols
cat /sys/module/itrace/sections/__ex_table > table
echo ready; until [ -e go ]; do sleep 0.1; done
for engine in fast fast trap; do
    itrace record --engine $engine -o $engine -- "$ITRACE_WORKLOADS/hazards" every_width_of_access
done
itrace record --syscalls write -o kernel -- busybox echo word | grep -x word
echo "survived $(awk '$1 == "MCE:" {{ print $2 }}' /proc/interrupts)"
"""


class Debugger:
    """As much of gdb's remote protocol as this takes. Connecting stops the guest."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.heard = b""
        self.ask("?")

    def reply(self) -> str:
        while not (packet := re.search(rb"\$([^#]*)#..", self.heard)):
            if not (more := self.socket.recv(4096)):
                raise EOFError
            self.heard += more
        self.heard = self.heard[packet.end():]
        return packet[1].decode()

    def ask(self, text: str) -> str:
        self.socket.sendall(f"+${text}#{sum(text.encode()) % 256:02x}".encode())
        return self.reply()

    def read(self, address: int, size: int) -> bytes:
        return bytes.fromhex(self.ask(f"m{address:x},{size:x}"))

    def run(self) -> int:
        """Until a breakpoint, whose address it returns."""
        if not self.ask("c").startswith("T05"):
            raise EOFError
        return int.from_bytes(bytes.fromhex(self.ask("g"))[RIP_OFFSET:][:8], "little")


def disassemble(code: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code)
        listing = subprocess.check_output(["objdump", "-D", "-b", "binary", "-m", "i386:x86-64",
                                           "--no-show-raw-insn", file.name], text=True)
    return listing.split("   0:\t")[1].splitlines()[0]


def table_size(module: Path) -> int:
    sections = subprocess.check_output(["size", "-A", module], text=True)
    return int(sections.split("\n__ex_table")[1].split()[0])


def inject(debugger: Debugger, folder: Path, module: Path) -> list[str]:
    """Returns "FUNCTION: INSTRUCTION" for each machine check, and the mitigations that ran."""
    functions = {int(line.split()[0], 16): line.split()[2]
                 for line in (folder / "symbols").read_text().splitlines()
                 if line.split()[1] in "tT"}
    table = int((folder / "table").read_text(), 16)
    stops = {address: name for address, name in functions.items() if name in MITIGATIONS}
    for entry in range(table, table + table_size(module), ENTRY.size):
        address = entry + ENTRY.unpack(debugger.read(entry, ENTRY.size))[0]
        function = functions[max(start for start in functions if start <= address)]
        instruction = disassemble(debugger.read(address, 15))
        if "(" in instruction:
            stops[address] = f"{function}: {instruction}"
    for address in stops:
        debugger.ask(f"Z1,{address:x},1")

    (folder / "go").touch()
    reached: list[str] = []
    try:
        while True:
            address = debugger.run()
            debugger.ask(f"z1,{address:x},1")
            reached.append(stops[address])
            if stops[address] not in MITIGATIONS:
                debugger.ask(f"qRcmd,{INJECTION.encode().hex()}")
    except (EOFError, ConnectionError):
        return reached


def judge(kernel: cache.Kernel, module: Path, folder: Path,
          short: Path) -> Iterator[tuple[str, bool]]:
    # Linux recovers only on an Intel processor, as QEMU has it. This one is a Haswell.
    # With PTI, the debugger could not read the module if it stopped the guest in user mode.
    guest = Guest(kernel, module, timeout=600, cpus=1, emulated=True,
                  cpu_options="vendor=GenuineIntel,family=6,model=60",
                  kernel_arguments="spectre_v2=retpoline,lfence spectre_bhi=on pti=off",
                  qemu_arguments=("-gdb", f"unix:{short / 'gdb'},server=on,wait=off"))
    heard = bytearray()
    injecting: list[Future[list[str]]] = []
    with ThreadPoolExecutor() as threads:
        def hear(data: bytes) -> None:
            heard.extend(data)
            if injecting and injecting[0].done():
                injecting[0].result()  # or else the guest would wait for what has failed
            if b"ready" in heard and not injecting:
                injecting.append(threads.submit(inject, Debugger(short / "gdb"), folder, module))

        outcome = guest.run(COMMAND.format(folder=shlex.quote(str(folder))), hear, hear)
    if not injecting:
        raise HarnessError(f"{outcome.failure or heard.decode()}\n{outcome.log}")

    reached = injecting[0].result()
    checks = [each for each in reached if each not in MITIGATIONS]
    print(f"# {len(checks)} machine checks, the last at {checks[-1:]}")
    # Only with that choice of the kernel's does this processor have its history cleared.
    trouble = [line for line in outcome.log.splitlines()
               if TROUBLE.search(line) and "lfence" not in line.lower()]
    ended_well = outcome.status == 0 and not trouble
    if not ended_well:
        print(re.sub("(?m)^", "# ", "\n".join([*trouble, heard.decode()])))
    yield "programs_end_well", ended_well
    yield "kernel_took_each_one", f"survived {len(checks)}\n".encode() in heard
    for name, pattern in ACCESSES.items():
        yield f"one_was_at_{name}", any(re.search(pattern, each) for each in checks)
    for name in MITIGATIONS:
        yield f"batch_calls_{name}", name in reached


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=cache.KERNELS)
    parser.add_argument("module", type=Path, help="that kernel's itrace.ko")
    options = parser.parse_args()
    SHARE.mkdir(parents=True, exist_ok=True)
    # The shared folder's path may be too long for a socket's.
    with tempfile.TemporaryDirectory(dir=SHARE) as folder, tempfile.TemporaryDirectory() as short:
        results = list(judge(cache.kernel(options.kernel), options.module.resolve(),
                             Path(folder), Path(short)))
    print(f"1..{len(results)}")
    for number, (name, good) in enumerate(results, 1):
        print(f"{'ok' if good else 'not ok'} {number} {name}")
    return int(not all(good for _, good in results))


if __name__ == "__main__":
    run_main(main)
