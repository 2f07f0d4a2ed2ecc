# SPDX-License-Identifier: GPL-2.0
"""Inlined functions as frames, in every output and selection."""

import json
import re

from callgraph_test import by_function
from case import output_of
from frames import FramesCase
from gdb_stacks import CPP, GdbCase
from recording import Program, record

BUILDS = [Program("inlines", "gcc -O2 -g -static inlines.c"),
          # Or outer() would set up its frame within middle().
          Program("inlines-clang", "clang -O2 -g -static -fuse-ld=lld inlines.c "
                  "-mllvm -enable-shrink-wrap=false"),
          Program("inlines-split", "gcc -O2 -g -static -gsplit-dwarf inlines.c"),
          Program("inlines-lto", "gcc -O2 -gdwarf-4 -static -flto inlines.c")]
RUNS = [record(program.name, program) for program in BUILDS]
TRACE = RUNS[0].trace
SAMPLED = CPP

# A call stores its return address.
STORES = {"main;outer;middle_[i]": 9, "main;outer;middle_[i];inner_[i]": 300,
          "main;outer;middle_[i];called": 3, "main;outer;inner_[i]": 300}
OWN = {"outer": 6, "middle": 9, "inner": 600, "called": 3}
INCLUSIVE = {"outer": 618, "middle": 312, "inner": 600, "called": 3}


class InlinedFrames(FramesCase, GdbCase):
    def test_every_build(self) -> None:
        for recording in RUNS:
            stacks = self.from_main(recording.trace, "-O", "cost=stores")
            # What these two save on the stack is the compiler's choice.
            del stacks["main"], stacks["main;outer"]
            self.assertEqual(stacks, STORES, recording.name)

    def test_leaving_them_out(self) -> None:
        stacks = self.from_main(TRACE, "-O", "cost=stores", "-O", "no-inlined")
        del stacks["main"]
        self.assertEqual(stacks, {"main;outer": 615, "main;outer;called": 3})

    def test_report(self) -> None:
        for options in "", "--function outer":
            rows = [row for row in self.rows(TRACE, "--inclusive", *options.split())
                    if row["function"] in OWN]
            self.assertEqual({row["function"]: (row["stores"], row["inclusive_stores"],
                                                row["called"]) for row in rows},
                             {name: (OWN[name], INCLUSIVE[name], 6 if name == "inner" else 3)
                              for name in OWN})
            self.assertEqual([row["function"] for row in rows if row["sym"] == "outer"], ["outer"])
        self.assertEqual({row["function"]: row["stores"] for row in self.rows(TRACE)
                          if row["sym"] == "outer"}, {"outer": 6, "middle": 9, "inner": 600})
        self.assertRegex(self.itrace("report", TRACE).stdout.decode(),
                         r"stores  function\n(.*\n)*.* 600  inner\n")

    def test_line_of_an_inlined_call_has_its_cost(self) -> None:
        costs = {row["line"].rsplit("/")[-1]: row["inclusive_stores"]
                 for row in self.rows(TRACE, "--inclusive", "--by", "line")}
        self.assertEqual([costs[f"inlines.c:{line}"] for line in (21, 28, 30)], [300, 312, 300])

    def test_selection(self) -> None:
        for stores, options in ((600, "--sym=inner"), (309, "--sym=middle"), (615, "--sym=outer"),
                                (312, "--function=middle"), (600, "--sym=inlines.c:inner"),
                                (600, "--sym=inner_[i]"), (300, "--function=middle --sym=inner")):
            self.assertEqual(sum(row["stores"] for row in self.rows(TRACE, *options.split())),
                             stores, options)
        self.refused("that --count leaves", "dump", "--sym=inner", "--count=10", TRACE)

    def test_dump(self) -> None:
        text = self.itrace("dump", "--sym=called", "--last", "--stack", TRACE).stdout.decode()
        self.assertEqual(re.findall(r"#[123] +(\w+) at \S*/(.*)", text), [
            ("middle", "inlines.c:22, inlined"), ("outer", "inlines.c:28"),
            ("main", "inlines.c:37")])

    def test_callgrind(self) -> None:
        self.itrace("convert", "-f", "callgrind", "-o", "out", TRACE)
        for wanted, *options in (OWN,), (INCLUSIVE, "--inclusive=yes"):
            costs = by_function(self.folder / "out", *map(str, options), file="inlines.c",
                                event="Dw")
            del costs["main"]
            self.assertEqual(costs, wanted)

    def test_timeline_and_flame_graph(self) -> None:
        events = json.loads(self.itrace("convert", "-f", "chrome", TRACE).stdout)["traceEvents"]
        self.assertEqual({event["name"] for event in events if event.get("cat") == "inlined"},
                         {"middle", "inner"})
        page = self.itrace("report", "--html", TRACE).stdout.decode()
        self.assertEqual(len(re.findall(r'title="inner&#10;[^"]*, inlined', page)), 2)

    def test_damaged_debug_information(self) -> None:
        """Each tenth of the unit in turn is overwritten."""
        program = BUILDS[0].path
        found = re.search(r"\.debug_info +PROGBITS +\w+ (\w+) (\w+)",
                          output_of("readelf", "-SW", program).decode())
        assert found
        start, size = int(found[1], 16), int(found[2], 16)
        copy = self.folder / program.relative_to("/")
        copy.parent.mkdir(parents=True)
        wanted, warned = self.from_main(TRACE).total(), 0
        for at in range(start, start + size - size // 10, size // 10):
            data = bytearray(program.read_bytes())
            data[at:at + size // 10] = b"\x7f" * (size // 10)
            copy.write_bytes(data)
            self.assertEqual(self.from_main(TRACE, "--sysroot", str(self.folder)).total(), wanted)
            warned += "damaged" in self.warnings
        self.assertGreater(warned, 5)

    def test_stacks_equal_gdb_s(self) -> None:
        self.compare_with_gdb(*SAMPLED, points=50)
