# SPDX-License-Identifier: GPL-2.0
"""Run a command, or a shell, in a QEMU guest whose root is this machine's.

A guest of another architecture has that architecture's programs and libraries laid over it.
"""

import lzma
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cross
from cache import Kernel
from common import CACHE, HERE, ROOT, SHARE

Sink = Callable[[bytes], object]

KERNEL_ARGUMENTS = "loglevel=5 oops=panic panic=-1"
TROUBLE = re.compile(r"WARNING:|BUG:|kernel BUG|Oops|Kernel panic|Call Trace:|UBSAN:|"
                     r"INFO: (task|rcu|possible|trying)|unreferenced object|guest failure:")
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Outcome:
    status: int | None  # the command's, if the guest lived to report it
    failure: str | None  # what went wrong with the guest itself
    log: str  # the kernel's console


def hardware_virtualization() -> bool:
    return (os.access("/dev/kvm", os.R_OK | os.W_OK) and
            bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())))


def qemu_path(path: Path) -> str:
    return str(path).replace(",", ",,")


@dataclass(frozen=True)
class Guest:
    kernel: Kernel
    module: Path | None
    timeout: float | None = None
    parallel: bool = False  # a host thread for each emulated CPU
    cpus: int = 2
    memory_mb: int = 2048
    kernel_arguments: str = ""
    cpu_model: str = ""  # in place of the architecture's usual one
    cpu_options: str = ""
    emulated: bool = False  # even where there is KVM
    qemu_arguments: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        parts = [self.kernel.arch.folder, self.kernel.name, self.cpu_model,
                 "parallel" if self.parallel else ""]
        return " ".join(filter(None, parts))

    def run(self, command: str | None, stdout: Sink, stderr: Sink) -> Outcome:
        """Run a bash command line, or with None a shell on this terminal."""
        SHARE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".run-", dir=SHARE) as name:
            run = Path(name)
            if command is not None:
                (run / "command").write_bytes(os.fsencode(command))
            self._pack_initramfs(run)
            failure = self._boot(run, command is None, stdout, stderr)
            log = (run / "console").read_text(errors="replace")
            reported = (run / "status").read_text()
        trouble = next((line for line in log.splitlines() if TROUBLE.search(line)), None)
        if trouble:
            failure = f"the kernel's log has: {trouble.strip()}"
        elif not failure and not reported:
            failure = "the guest stopped before it gave a verdict"
        return Outcome(int(reported) if reported else None, failure, log)

    def _foreign_root(self) -> str:
        return str(cross.root(self.kernel.arch)) if self.kernel.arch.foreign else ""

    def _environment(self, run: Path) -> dict[str, str]:
        size = shutil.get_terminal_size()
        arch = self.kernel.arch
        system = "/usr/sbin:/usr/bin:/sbin:/bin"
        path = (f"{system}:/run/busybox" if arch.foreign else
                f"/usr/local/sbin:/usr/local/bin:{system}")
        return {
            "PATH": f"{arch.build / 'userspace'}:{path}",
            "HOME": "/var/tmp", "TERM": os.environ.get("TERM", "dumb"),
            "LINES": str(size.lines), "COLUMNS": str(size.columns),
            "ITRACE_ROOT": str(ROOT), "ITRACE_SHARE": str(SHARE), "ITRACE_RUN": str(run),
            "ITRACE_CACHE": str(CACHE),
            "ITRACE_MODULE": str(self.module or ""), "ITRACE_KERNEL": self.kernel.name,
            "ITRACE_WORKLOADS": str(arch.build / "selftests/workloads"),
            "ITRACE_ARCH": arch.name, "ITRACE_FOREIGN_ROOT": self._foreign_root(),
            "ITRACE_KERNEL_ROOT": str(self.kernel.image.parent),
            "ITRACE_PARALLEL": "1" if self.parallel else "",
        }

    def _pack_initramfs(self, run: Path) -> None:
        tree = run / "initramfs"
        (tree / "bin").mkdir(parents=True)
        (tree / "modules").mkdir()
        shutil.copy(f"{self._foreign_root()}/bin/busybox", tree / "bin")
        shutil.copy(HERE / "init.sh", tree / "init")
        (tree / "settings").write_text("".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in self._environment(run).items()))
        for order, module in enumerate(self.kernel.boot_modules()):
            data = module.read_bytes()
            (tree / f"modules/{order:02}.ko").write_bytes(
                lzma.decompress(data) if module.suffix == ".xz" else data)
        names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
        subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", run / "initrd"],
                       input=names, text=True, cwd=tree, check=True)

    def _qemu_command(self, run: Path, interactive: bool) -> list[str]:
        arch = self.kernel.arch
        if hardware_virtualization() and not self.emulated and not arch.foreign:
            accelerator, cpu = "kvm", "host"
        else:
            accelerator = "tcg,thread=" + ("multi" if self.parallel else "single")
            cpu = self.cpu_model or arch.cpu
        share = "local,security_model=none,multidevs=remap"
        command = [
            arch.qemu, "-nodefaults", "-no-user-config", "-no-reboot",
            "-machine", arch.machine + ("" if self.cpu_model else arch.machine_for_cpu),
            "-display", "none", "-nic", "none", "-accel", accelerator,
            "-cpu", f"{cpu},{self.cpu_options}".rstrip(","),
            "-smp", str(self.cpus), "-m", str(self.memory_mb),
            "-kernel", str(self.kernel.image), "-initrd", str(run / "initrd"),
            "-append", f"{KERNEL_ARGUMENTS} {arch.kernel_arguments} {self.kernel_arguments}",
            "-serial", f"file:{run}/console",
            "-virtfs", f"{share},mount_tag=root,path=/,readonly=on",
            "-virtfs", f"{share},mount_tag=share,path={qemu_path(SHARE)}",
            *arch.qemu_arguments, *self.qemu_arguments,
        ]
        if interactive:
            command += ["-chardev", "stdio,id=terminal,signal=off", "-device", "virtio-serial",
                        "-device", "virtconsole,chardev=terminal"]
        # The guest must not outlive a harness that is killed.
        return ["setpriv", "--pdeathsig", "TERM", *command]

    def _boot(self, run: Path, interactive: bool, stdout: Sink, stderr: Sink) -> str | None:
        """Run QEMU to its end, passing on the command's output as it grows."""
        for name in ("stdout", "stderr", "console", "status"):
            (run / name).touch()
        started = time.monotonic()
        with (open(run / "stdout", "rb") as out, open(run / "stderr", "rb") as err,
              subprocess.Popen(self._qemu_command(run, interactive),
                               stdin=None if interactive else subprocess.DEVNULL) as qemu):
            try:
                while True:
                    status = qemu.poll()
                    stdout(out.read())
                    stderr(err.read())
                    if status is not None:
                        return f"QEMU exited with status {status}" if status else None
                    if self.timeout and time.monotonic() - started > self.timeout:
                        return f"timed out after {self.timeout:.0f} seconds"
                    time.sleep(POLL_SECONDS)
            finally:
                qemu.terminate()
