# SPDX-License-Identifier: GPL-2.0
"""Boot a guest under Bochs, whose Intel processor has what QEMU's lacks: AVX-512 above all."""

import os
import shutil
import subprocess
import sys
import termios
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import disk
from emulators import BOCHS, LIBRARIES
from machine import Machine

MODEL = "tigerlake"
MHZ = 200
# A panic's reboot is to end the run. The tests of the kernel's ciphers would take seconds.
KERNEL_ARGUMENTS = f"tsc_early_khz={MHZ * 1000} reboot=triple cryptomgr.notests"
PORTS = ["console", "stdout", "stderr", "status"]  # the files of the run, from ttyS0 on


def write_boot_disc(machine: Machine, run: Path) -> None:
    tree = run / "disc"
    tree.mkdir()
    for file in (BOCHS.root() / "usr/lib/ISOLINUX/isolinux.bin", run / "initrd",
                 BOCHS.root() / "usr/lib/syslinux/modules/bios/ldlinux.c32"):
        shutil.copy(file, tree)
    shutil.copy(machine.kernel.image, tree / "vmlinuz")
    (tree / "isolinux.cfg").write_text(
        f"default /vmlinuz initrd=/initrd {KERNEL_ARGUMENTS} {machine.command_line}\n")
    subprocess.run([*BOCHS.command("usr/bin/genisoimage"), "-quiet", "-b", "isolinux.bin",
                    "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table",
                    "-o", run / "disc.iso", tree], check=True)


def write_root_disk(machine: Machine, run: Path) -> None:
    command = run / "command"
    environment = machine.environment(run)
    del environment["ITRACE_RUN"]  # or the disk would hold a copy of itself
    tree = disk.gather(run / "root", environment,
                       command.read_text(errors="replace") if command.exists() else "",
                       [*machine.files, *filter(None, [machine.module])])
    tree.place(run).mkdir()
    for name in ("command", "files"):
        if (run / name).exists():
            (run / name).rename(tree.place(run / name))
    for number, name in enumerate(PORTS):
        tree.place(run / name).symlink_to(f"/dev/ttyS{number}")
    disk.write(tree, run / "root.img")


def configuration(machine: Machine, interactive: bool) -> str:
    ports = {name: f"mode=file, dev={name}" for name in PORTS}
    if interactive:
        ports["stdout"] = f"mode=term, dev={os.ttyname(sys.stdin.fileno())}"
    return "\n".join([
        f"cpu: model={MODEL}, count={machine.cpu_count}, ips={MHZ}000000, reset_on_triple_fault=0",
        f"memory: guest={machine.memory_mb}, host={machine.memory_mb}",
        # Left to itself, time jumps whenever the guest is idle.
        f"clock: sync={'slowdown' if interactive else 'none'}, time0=utc",
        "romimage: file=firmware/bochs/BIOS-bochs-latest, options=fastboot",
        "vgaromimage: file=firmware/vgabios/vgabios.bin",
        "ata0-master: type=disk, path=root.img, mode=flat, "
        f"cylinders={disk.CYLINDERS}, heads={disk.HEADS}, spt={disk.SECTORS}",
        "ata1-master: type=cdrom, path=disc.iso, status=inserted",
        "boot: cdrom",
        *(f"com{number}: enabled=1, {port}" for number, port in enumerate(ports.values(), 1)),
        # Debian's Bochs cannot do without a screen. This one is a terminal that nobody reads.
        'display_library: term, options="hideIPS"',
        "sound: driver=dummy", "speaker: enabled=0",
        "log: emulator", "panic: action=fatal", "error: action=ignore", "info: action=ignore", ""])


@contextmanager
def keys_for_the_guest() -> Iterator[None]:
    """Bochs would take ^C for itself, and leave the terminal raw if it is killed."""
    before, during = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    for key in (termios.VINTR, termios.VQUIT, termios.VSUSP):
        during[-1][key] = b"\0"
    termios.tcsetattr(sys.stdin, termios.TCSANOW, during)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


@contextmanager
def running(machine: Machine, run: Path, interactive: bool) -> Iterator[subprocess.Popen[bytes]]:
    write_boot_disc(machine, run)
    write_root_disk(machine, run)
    # Its configuration has no way to quote a path.
    (run / "firmware").symlink_to(BOCHS.root() / "usr/share")
    (run / "bochsrc").write_text(configuration(machine, interactive))
    environment = {"LTDL_LIBRARY_PATH": f"{BOCHS.root()}/{LIBRARIES}/bochs/plugins",
                   "TERM": "vt100", "PATH": os.environ["PATH"]}
    with ExitStack() as stack:
        if interactive:
            stack.enter_context(keys_for_the_guest())
        messages = stack.enter_context(open(run / "emulator", "ab"))
        yield stack.enter_context(BOCHS.started(
            "usr/bin/bochs-bin", ["-q", "-f", "bochsrc"], cwd=run, env=environment,
            stdin=subprocess.DEVNULL, stdout=messages, stderr=messages))
    if (run / "status").read_text():
        disk.keep_share(run / "root.img", run / "returned")
