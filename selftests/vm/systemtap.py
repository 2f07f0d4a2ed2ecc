# SPDX-License-Identifier: GPL-2.0
"""A SystemTap script with the tapset records the windows that it asks for. Prints TAP.

Debian 12's and 13's SystemTap cannot run on their own kernels, so unstable's is unpacked.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import cache
from archive import Apt, cached
from common import BUILD, CACHE, HERE, ROOT, SHARE, make, note, run_main
from guest import Guest

PACKAGES = ["systemtap", "systemtap-common", "systemtap-runtime"]
PROGRAMS = {"stap": "usr/bin", "staprun": "usr/bin", "stapio": "usr/lib*/systemtap"}
WRAPPER = """#!/bin/sh
root=${{0%/*/*}}
export SYSTEMTAP_STAPRUN="$root/wrappers/staprun" SYSTEMTAP_STAPIO="$root/wrappers/stapio"
export SYSTEMTAP_RUNTIME="$root/usr/share/systemtap/runtime"
export SYSTEMTAP_TAPSET="$root/usr/share/systemtap/tapset"
libraries=$root/usr/lib/x86_64-linux-gnu
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$root/{program}" "$@"
"""
SCRIPT = """
probe kprobe.function("__x64_sys_getppid") { if (execname() == "walk") itrace_start() }
probe kprobe.function("__x64_sys_getuid") { if (execname() == "walk") itrace_stop() }
"""
GUEST_SECONDS = 900


def unpack(work: Path, folder: Path) -> None:
    apt = Apt(work, suites=("sid",))
    apt.unpack(PACKAGES + apt.libraries(PACKAGES), folder)
    (folder / "wrappers").mkdir()
    for name, place in PROGRAMS.items():
        wrapper = folder / "wrappers" / name
        program = next(folder.glob(f"{place}/{name}")).relative_to(folder)
        wrapper.write_text(WRAPPER.format(program=program))
        wrapper.chmod(0o755)


def with_symbol_map(kernel: cache.Kernel, work: str) -> list[str]:
    """A prefix for stap, which looks up the probed functions' names. Debian's own map is empty."""
    assert kernel.modules
    Path(work, f"System.map-{kernel.modules.name}").write_text("".join(
        f"ffffffff81000000 T {name}\n" for name in re.findall(r"__x64\w+", SCRIPT)))
    return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", work, "/boot"]


def main() -> int:
    kernel = cache.kernel("6.12")
    module = kernel.build_module()
    make("selftests", "PROGRAMS=scope/kernel_api")
    wrappers = cached(CACHE / "systemtap", unpack) / "wrappers"
    SHARE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SHARE) as work:
        subprocess.run([*with_symbol_map(kernel, work), wrappers / "stap", "-p4", "-m", "walk_stap",
                        "-r", kernel.headers,
                        "-I", ROOT / "userspace/systemtap",
                        "-B", f"KCPPFLAGS=-I{ROOT}/module/include",
                        "-B", f"KBUILD_EXTRA_SYMBOLS={module.with_name('Module.symvers')}",
                        "-B", "CONFIG_DEBUG_INFO_BTF_MODULES=", "-e", SCRIPT],
                       cwd=work, env=os.environ | {"SYSTEMTAP_DIR": str(BUILD / "systemtap")},
                       stdout=sys.stderr, check=True)
        command = shlex.join(["env", f"STAPRUN={wrappers}/staprun", f"SCRIPT={work}/walk_stap.ko",
                              "bash", str(HERE / "systemtap.sh")])
        show = sys.stdout.buffer.write
        outcome = Guest(kernel, module, GUEST_SECONDS).run(command, show, show)
    if outcome.failure:
        note(f"{outcome.log}\n{outcome.failure}")
    return 1 if outcome.failure or outcome.status != 0 else 0


if __name__ == "__main__":
    run_main(main)
