# SPDX-License-Identifier: GPL-2.0
"""Boot a guest under QEMU, with this machine's root as its own."""

import ctypes
import os
import re
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from common import SHARE
from emulators import QEMU
from machine import Machine

SCHED_SETATTR = 314
SLICE_NS = 200_000


def hardware_virtualization() -> bool:
    return (bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())) and
            os.access("/dev/kvm", os.R_OK | os.W_OK))


def quoted(path: Path) -> str:
    return str(path).replace(",", ",,")


def shares_by_9p() -> list[str]:
    share = "local,security_model=none,multidevs=remap"
    return ["-virtfs", f"{share},mount_tag=root,path=/,readonly=on",
            "-virtfs", f"{share},mount_tag=share,path={quoted(SHARE)}"]


def shares_by_virtiofs(machine: Machine, stack: ExitStack) -> list[str]:
    """Starts a server for each, which reaches into the guest's memory."""
    arguments = ["-object", f"memory-backend-memfd,id=memory,size={machine.memory_mb}M,share=on",
                 "-machine", "memory-backend=memory"]
    # The shared folder's path may be too long for a socket's.
    sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for tag, options in (("root", ["--shared-dir=/", "--readonly", "--cache=always"]),
                         ("share", [f"--shared-dir={SHARE}", "--cache=never", "--allow-mmap"])):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(sockets / tag))
            listener.listen()
            stack.enter_context(QEMU.started(
                "usr/libexec/virtiofsd", [f"--fd={listener.fileno()}", "--sandbox=none",
                                          "--log-level=error", *options],
                stdin=subprocess.DEVNULL, pass_fds=[listener.fileno()]))
        arguments += ["-chardev", f"socket,id={tag},path={quoted(sockets / tag)}",
                      "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]
    return arguments


def arguments_for(machine: Machine, run: Path, interactive: bool) -> list[str]:
    arch = machine.kernel.arch
    if not (machine.emulated or machine.cpu_model or arch.foreign) and hardware_virtualization():
        accelerator, cpu = "kvm", "host"
    else:
        parallel = machine.parallel and machine.cpu_count > 1
        accelerator = "tcg,thread=" + ("multi" if parallel else "single")
        cpu = machine.cpu_model or arch.cpu
    arguments = [
        "-L", f"{QEMU.root()}/usr/share/qemu", "-L", f"{QEMU.root()}/usr/share/seabios",
        "-nodefaults", "-no-user-config", "-no-reboot",
        "-machine", arch.machine + ("" if machine.cpu_model else arch.machine_for_cpu),
        "-display", "none", "-nic", "none", "-accel", accelerator,
        "-cpu", f"{cpu},{machine.cpu_options}".rstrip(","),
        "-smp", str(machine.cpu_count), "-m", str(machine.memory_mb),
        "-kernel", str(machine.kernel.image), "-initrd", str(run / "initrd"),
        "-append", machine.command_line, "-serial", f"file:{run}/console",
        *arch.qemu_arguments, *machine.qemu_arguments,
    ]
    if interactive:
        arguments += ["-chardev", "stdio,id=terminal,signal=off", "-device", "virtio-serial",
                      "-device", "virtconsole,chardev=terminal"]
    return arguments


@contextmanager
def short_slices() -> Iterator[None]:
    """What is started meanwhile has the same share of a busy machine, in shorter turns.

    An emulated CPU spins while it waits for the other, which had better not wait long for a core.
    Linux heeds this from 6.12 on.
    """
    def ask(nanoseconds: int) -> None:
        attributes = struct.pack("IIQiIQQQ", 48, os.sched_getscheduler(0), 0, os.nice(0), 0,
                                 nanoseconds, 0, 0)
        ctypes.CDLL(None).syscall(SCHED_SETATTR, 0, attributes, 0)

    ask(SLICE_NS)
    try:
        yield
    finally:
        ask(0)


@contextmanager
def running(machine: Machine, run: Path, interactive: bool) -> Iterator[subprocess.Popen[bytes]]:
    with ExitStack() as stack:
        shares = shares_by_9p() if machine.root_kind == "9p" else shares_by_virtiofs(machine, stack)
        with short_slices():
            emulator = stack.enter_context(QEMU.started(
                f"usr/bin/{machine.kernel.arch.qemu}",
                arguments_for(machine, run, interactive) + shares,
                stdin=None if interactive else subprocess.DEVNULL,
                stderr=stack.enter_context(open(run / "emulator", "ab"))))
        yield emulator
