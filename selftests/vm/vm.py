#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run a command, or a root shell, in a guest with the module loaded."""

import argparse
import glob
import os
import shlex
import sys
from pathlib import Path
from typing import BinaryIO

import cache
from arches import ARCHES, X86
from common import make, note, run_main
from guest import Guest, Sink

GUEST_FAILED = 125


def unbuffered(stream: BinaryIO) -> Sink:
    def write(data: bytes) -> None:
        stream.write(data)
        stream.flush()
    return write


def existing_files(text: str) -> tuple[Path, ...]:
    """Words and patterns, as for a shell."""
    files: list[str] = []
    for word in (os.path.expanduser(each) for each in shlex.split(text)):
        if not (found := [word] if os.path.exists(word) else sorted(glob.glob(word))):
            raise argparse.ArgumentTypeError(f"there is no file {word}")
        files += found
    return tuple(Path(os.path.abspath(file)) for file in files)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="?", help="a bash command line")
    parser.add_argument("--kernel", default="6.12", metavar="NAME")
    parser.add_argument("--arch", default=X86.name, choices=ARCHES)
    parser.add_argument("--timeout", type=float, default=1800, metavar="SECONDS",
                        help="for a command; 0 is none (default: %(default)s)")
    parser.add_argument("--cpus", type=int, default=0, help="default: 2, or 1 for --cpu intel")
    parser.add_argument("--memory", type=int, default=2048, metavar="MB")
    parser.add_argument("--append", default="", help="more kernel arguments")
    parser.add_argument("--cpu", default="",
                        help="the model to emulate, such as intel or cortex-a57")
    parser.add_argument("--cpu-options", default="", help="for QEMU's -cpu, such as smap=off")
    parser.add_argument("--files", type=existing_files, default=(), metavar="'FILE...'",
                        help="to copy to the guest's working folder")
    parser.add_argument("--no-module", action="store_true", help="neither build nor load itrace")
    parser.add_argument("--no-tools", action="store_true", help="build the module alone")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    command = options.command or (None if sys.stdin.isatty() else sys.stdin.read())
    kernel = cache.kernel(options.kernel, ARCHES[options.arch])
    module = None
    if not options.no_module:
        module = kernel.build_module()
        if not options.no_tools:
            make("tools", f"ARCH={options.arch}")
    guest = Guest(kernel, module, timeout=None if command is None else options.timeout,
                  cpus=options.cpus, memory_mb=options.memory, kernel_arguments=options.append,
                  cpu_model=options.cpu, cpu_options=options.cpu_options, files=options.files)
    outcome = guest.run(command, unbuffered(sys.stdout.buffer), unbuffered(sys.stderr.buffer))
    if outcome.failure or outcome.status is None:
        note(f"{outcome.log}\nvm: {outcome.failure}")
        return GUEST_FAILED
    return outcome.status


if __name__ == "__main__":
    run_main(main)
