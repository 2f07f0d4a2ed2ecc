# SPDX-License-Identifier: GPL-2.0
"""Real runs through the less usual stubs, and a real boot's symbols and build id."""

import re
import struct
import sys

from consumer import ConsumerCase
from recording import Program, Recording, record

LINKS = {
    "mold": "-fuse-ld=mold",
    "ibt": "-Wl,-z,ibtplt",
    "retpoline": "-fuse-ld=lld -Wl,-z,retpolineplt",
    "retpoline-now": "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now",
}
PROGRAMS = {name: Program(f"stubs-{name}", f"gcc -O1 {flags} stubs.c")
            for name, flags in LINKS.items()}
RUNS = {name: record(program.name, program, options="--mode branch --function main")
        for name, program in PROGRAMS.items()}
BOOT = Recording("boot", "itrace record --syscalls getppid --function main -- stubs-mold\n"
                 "cat /proc/kallsyms > kallsyms; cat /sys/kernel/notes > notes",
                 (PROGRAMS["mold"],))


class Linked(ConsumerCase):
    def test_stub_gives_way_to_its_function(self) -> None:
        for name, run in RUNS.items():
            text = self.convert("folded", run.trace).read_text()
            stacks = set(re.findall(r"^(.*) \d+$", text, re.M))
            # Lazy binding is under the stub.
            self.assertEqual({stack for stack in stacks if
                              not re.search("@plt;_dl_runtime_resolve|;retpoline@plt$", stack)},
                             {"main", "main;getppid@plt", "main;getppid"}, name)

    def test_raw_stream_takes_only_its_own_boot_s_symbols(self) -> None:
        self.tool("zstd", "-d", BOOT.trace, "-o", "raw")
        listing = (BOOT.folder / "kallsyms").read_text()
        (self.folder / "other").write_text(re.sub(
            r"^ffff\w+", lambda found: f"{int(found[0], 16) - (2 << 20):x}", listing, flags=re.M))

        def names(*arguments: object) -> set[object]:
            events = self.jsonl("--object", "[kernel]", *map(str, arguments))
            return {event.get("sym") for event in events if event["type"] == "insn"}

        wanted = names(BOOT.trace)
        self.assertIn("__task_pid_nr_ns", wanted)
        self.assertEqual((names("--kallsyms", BOOT.folder / "kallsyms", "raw"), self.warnings),
                         (wanted, ""))
        self.assertEqual(names("--kallsyms", "other", "raw"), {None})
        self.assertIn("another boot", self.warnings)

    def test_kernel_s_debug_file_is_sought_by_its_build_id(self) -> None:
        header = struct.pack("<III4s", 4, 20, 3, b"GNU")
        build_id = (BOOT.folder / "notes").read_bytes().split(header)[1][:20].hex()
        debug = self.folder / f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        debug.parent.mkdir(parents=True)
        debug.symlink_to(sys.executable)
        self.itrace("report", "--by", "line", BOOT.trace,
                    env={"ITRACE_DEBUG_DIR": str(self.folder)})
        self.assertIn(f"{debug} is not used: its build id differs", self.warnings)
