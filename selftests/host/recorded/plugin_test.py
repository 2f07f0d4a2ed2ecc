# SPDX-License-Identifier: GPL-2.0
"""Plug-ins that are built outside the tree, against an installed itrace and nothing else."""

import os
import shlex
import subprocess
from pathlib import Path

from case import BUILD, HERE, Case, output_of
from counted import BRANCHES, BY_FUNCTION, STEPS

SMALLEST = """
#include <errno.h>
#include <itrace/plugin.h>
static int event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
    fputs("text\\n", conversion->out);
    return event->type == ITRACE_EVENT_EXIT ? %s : 0;
}
const struct itrace_format itrace_plugin = { .name = "small", .event = event, %s };
"""
VERSION = ".version = ITRACE_PLUGIN_VERSION"


class Plugin(Case):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.folder / "usr"
        subprocess.run(["make", "-s", "-C", HERE.parents[2] / "userspace", f"O={BUILD}", "install",
                        f"PREFIX={self.prefix}"], check=True, stdout=subprocess.DEVNULL,
                       env={"PATH": os.environ["PATH"]})

    def pkg_config(self, option: str) -> str:
        return output_of("env", f"PKG_CONFIG_LIBDIR={self.prefix}/lib/pkgconfig", "pkg-config",
                         option, "libitrace").decode().strip()

    def compile(self, source: str, name: str = "small.so") -> None:
        subprocess.run(["gcc", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror",
                        *shlex.split(self.pkg_config("--cflags")), "-xc", "-", "-o", name],
                       input=source.encode(), cwd=self.folder, check=True)

    def test_example(self) -> None:
        self.compile((self.prefix / "share/doc/itrace/examples/calls.c").read_text(), "calls.so")
        rows = [f"{calls},{BY_FUNCTION[name]},{name}"
                for name, calls in (("_start", 1), ("hot", 10), ("cold", 11))]
        for recording in STEPS, BRANCHES:
            done = self.itrace("convert", "-f", "./calls.so", recording.trace)
            self.assertEqual(done.stdout.decode().split(), rows)
        done = self.itrace("convert", "-f", "calls.so", "-O", "Least=11", STEPS.trace)
        self.assertEqual(done.stdout.decode().split(), rows[2:])
        self.assertIn(b"-O least=N", self.itrace("convert", "-f", "./calls.so", "--list").stdout)
        for option, message in (("most=1", "no option 'most'"), ("least", "needs a value"),
                                ("least=x", "takes a whole number")):
            self.refused(message, "convert", "-f", "./calls.so", "-O", option, STEPS.trace)

        self.refused("unknown format", "convert", "-f", "calls", STEPS.trace, status=2)
        done = self.itrace("convert", "-f", "calls", STEPS.trace,
                           env={"ITRACE_PLUGIN_PATH": f"/absent:{self.folder}"})
        self.assertEqual(done.stdout.decode().split(), rows)
        (self.folder / "calls.so").rename(Path(self.pkg_config("--variable=plugindir"), "calls.so"))
        installed = self.prefix / "bin/itrace"
        table = output_of(installed, "convert", "-f", "calls", STEPS.trace)
        self.assertEqual(table.decode().split(), rows)
        self.assertRegex(output_of(installed, "convert", "--list").decode(), r"\ncalls +calls, ")

    def test_refusals(self) -> None:
        out = self.folder / "out"
        out.write_text("earlier")
        convert = "convert", "-o", out, "-f", "./small.so", BRANCHES.trace
        self.refused("cannot load the plug-in", *convert)
        for source, message in (
                ("int other;", "does not define itrace_plugin"),
                (SMALLEST % (0, VERSION + " + 1"), "use a newer itrace"),
                (SMALLEST % (0, ""), "lacks a version"),
                (SMALLEST % (0, VERSION + ", .needs = ITRACE_NEEDS_ACCESSES"), "--mode step"),
                (SMALLEST % ('itrace_fail(EDOM, "no %d", 3)', VERSION), "convert to small: no 3"),
                (SMALLEST % ("-ENOMEM", VERSION), "Cannot allocate memory")):
            self.compile(source)
            self.refused(message, *convert)
            self.assertEqual(out.read_text(), "earlier")
