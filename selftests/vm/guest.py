# SPDX-License-Identifier: GPL-2.0
"""Run a command, or a shell, in a guest that has this machine's files.

A guest of another architecture has that architecture's programs and libraries laid over them.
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

import bochs
import qemu
from common import HERE, SHARE, HarnessError
from machine import INTEL, ROOT_MODULES, Machine

Sink = Callable[[bytes], object]

TROUBLE = re.compile(r"WARNING:|BUG:|kernel BUG|Oops|Kernel panic|Call Trace:|UBSAN:|"
                     r"INFO: (task|rcu|possible|trying)|unreferenced object|guest failure:")
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Outcome:
    status: int | None  # the command's, if the guest lived to report it
    failure: str | None  # what went wrong with the guest itself
    log: str  # the kernel's console, and what the emulator had to say if the guest stopped early


class Guest(Machine):
    def run(self, command: str | None, stdout: Sink, stderr: Sink) -> Outcome:
        """Run a bash command line, or with None a shell on this terminal."""
        if self.under_bochs and (self.kernel.arch.foreign or self.kernel.modules is None or
                                 self.cpu_options):
            raise HarnessError(f"CPU={INTEL} runs only Debian's x86 kernels, and takes no options")
        SHARE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".run-", dir=SHARE) as name:
            run = Path(name)
            if command is not None:
                (run / "command").write_bytes(os.fsencode(command))
            if self.files:
                (run / "files").mkdir()
                subprocess.run(["cp", "-RHp", "--", *self.files, run / "files"], check=True)
            self._pack_initramfs(run)
            failure = self._boot(run, command is None, stdout, stderr)
            log = (run / "console").read_text(errors="replace")
            reported = (run / "status").read_text()
            if not reported:
                log += (run / "emulator").read_text(errors="replace")
        trouble = next((line for line in log.splitlines() if TROUBLE.search(line)), None)
        if trouble:
            failure = f"the kernel's log has: {trouble.strip()}"
        elif not failure and not reported:
            failure = "the guest stopped before it gave a verdict"
        return Outcome(int(reported) if reported else None, failure, log)

    def _pack_initramfs(self, run: Path) -> None:
        tree = run / "initramfs"
        (tree / "bin").mkdir(parents=True)
        (tree / "modules").mkdir()
        shutil.copy(f"{self.foreign_root}/bin/busybox", tree / "bin")
        shutil.copy(HERE / "init.sh", tree / "init")
        (tree / "settings").write_text("".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in self.environment(run).items()))
        for order, module in enumerate(self.kernel.load_order(ROOT_MODULES[self.root_kind])):
            data = module.read_bytes()
            copy = tree / f"modules/{order:02}.ko"
            copy.write_bytes(lzma.decompress(data) if module.suffix == ".xz" else data)
            if self.under_bochs:
                # Checking signatures and types would take a third of the boot.
                subprocess.run(["objcopy", "--remove-section=.BTF", copy], check=True)
        names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
        subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", run / "initrd"],
                       input=names, text=True, cwd=tree, check=True)

    def _boot(self, run: Path, interactive: bool, stdout: Sink, stderr: Sink) -> str | None:
        """Run the emulator to its end, passing on the command's output as it grows."""
        for name in ("stdout", "stderr", "console", "status"):
            (run / name).touch()
        running = bochs.running if self.under_bochs else qemu.running
        with (open(run / "stdout", "rb") as out, open(run / "stderr", "rb") as err,
              running(self, run, interactive) as emulator):
            started = time.monotonic()
            while True:
                status = emulator.poll()
                stdout(out.read())
                stderr(err.read())
                if status is not None:
                    return f"the emulator was killed by signal {-status}" if status < 0 else None
                if self.timeout and time.monotonic() - started > self.timeout:
                    return f"timed out after {self.timeout:.0f} seconds"
                time.sleep(POLL_SECONDS)
