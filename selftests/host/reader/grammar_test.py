# SPDX-License-Identifier: GPL-2.0
"""A name means the same functions to "record" and to the readers."""

import json
import re
from pathlib import Path

import encoder as e
from case import Case, output_of
from names_test import offset, symbols
from symbols_test import BASE, labels, trace_of

# As linked, and as printed
NAMES = {
    "_ZL6scaledii.constprop.0": "scaled(int, int) [clone .constprop.0]",
    "_Z5spliti": "split(int)",
    "_Z5spliti.cold": "split(int) [clone .cold]",
    "_Z4takePc": "take(char*)",
    "_Z4takePPc": "take(char**)",
    "_Z4takePFviE": "take(void (*)(int))",
    "_Z4takePFvlEPFviE": "take(void (*)(long), void (*)(int))",
    "_ZN1AltERKS_": "A::operator<(A const&)",
    "_ZN1AlsEi": "A::operator<<(int)",
    "_ZN1AmiIilEEvi": "A::operator-<int, long>(int)",
    "_ZN1AeqIilEEvi": "A::operator==<int, long>(int)",
    "_ZN1AptEv": "A::operator->()",
    "_ZN1AcmEi": "A::operator,(int)",
    "_ZN1AmlEi": "A::operator*(int)",
    "_ZN1AdvEi": "A::operator/(int)",
    "_ZN1AixEi": "A::operator[](int)",
    "_ZN1AclEi": "A::operator()(int)",
    "_ZThn8_N1A3runEv": "non-virtual thunk to A::run()",
    "_ZN4addr5parseEv": "addr::parse()",
    "_ZN12_GLOBAL__N_16hiddenEil": "(anonymous namespace)::hidden(int, long)",
    "_RNvNtCs1234_4shop6ledger6settle": "shop::ledger::settle",
    "_RINvCs1234_4shop5applyFhEtlEB2_": "shop::apply::<fn(u8) -> u16, i32>",
    "_D4shop4Cart3addMFiZv": "shop.Cart.add(int)",
    "_D4shop__T4sortVAyaa3_613c62Z4sortFZv": 'shop.sort!("a<b").sort()',
    "_Dmain": "D main",
    "main.(*cart).add": "main.(*cart).add",
    "main.(*gocart).add": "main.(*gocart).add",
    "net/http.Get": "net/http.Get",
    "sort.sort": "sort.sort",
    "odd:a.c:b": "odd:a.c:b",
    "tab\tbed": r"tab\x09bed",
}
FIRST = """
#include <stdio.h>
static int count;
static int next(void) { return ++count; }
int __real_fill(void) { return next(); }
int fill(void) __attribute__((alias("__real_fill")));
int other(void);
int main(void) { return fill() + other() + puts(""); }
"""
SECOND = """
static int count;
static int next(void) { return --count; }
int other(void) { return next(); }
"""
INLINED = """
volatile int sink;
namespace { struct Pair {}; template <class A, class B> void operator-(A, B) { sink = 1; } }
int main() { Pair() - 1; [] { sink = 2; }(); }
"""


class Grammar(Case):
    def assembled(self, names: list[str]) -> tuple[Path, dict[str, int]]:
        path, source = self.folder / "program", self.folder / "a.s"
        source.write_text("".join(f'"{name}": ret\n' for name in names))
        output_of("gcc", source, "-nostdlib", "-static", "-Wl,-e0,-Ttext=0x10000", "-o", path)
        return path, {name: 0x10000 + at for at, name in enumerate(names)}

    def compiled(self) -> Path:
        for name, text in ("a.c", FIRST), ("b.c", SECOND):
            (self.folder / name).write_text(text)
        output_of("gcc", self.folder / "a.c", self.folder / "b.c", "-o", self.folder / "program")
        return self.folder / "program"

    def placed(self, path: Path, option: str, name: str) -> list[int]:
        text = self.itrace("record", "--dry-run", option, name, "--", path).stdout.decode()
        return sorted({int(at, 16) for at in
                       re.findall(r"^\w+: (?:function|start|include) (\w+)", text, re.M)})

    def selected(self, trace: Path, *options: str) -> list[int]:
        text = self.itrace("dump", *options, trace).stdout.decode()
        return [int(ip, 16) - BASE for ip in re.findall(r"^\S+ +(0x\w+)", text, re.M)]

    def means(self, name: str, path: Path, trace: Path, addresses: list[int],
              option: str = "--function") -> None:
        self.assertEqual(self.selected(trace, "--sym", name), addresses, name)
        self.assertEqual(self.placed(path, option, name),
                         [offset(path, at) for at in addresses], name)

    def test_every_printed_name_means_its_function(self) -> None:
        path, at = self.assembled(list(NAMES))
        [trace] = self.files(trace_of(path, list(at.values())))
        text = self.itrace("dump", trace).stdout.decode()
        self.assertEqual(re.findall(r"0x\w+  (.*)\+0x0 ", text), list(NAMES.values()))
        for linked, printed in NAMES.items():
            if linked != "_Z5spliti":
                self.means(printed, path, trace, [at[linked]])
        for names in NAMES.values(), NAMES:
            self.means(",".join(names), path, trace, list(at.values()), "--range")

    def test_short_forms_and_globs(self) -> None:
        path, at = self.assembled(list(NAMES))
        [trace] = self.files(trace_of(path, list(at.values())))
        for typed, pattern in (("scaled(int,int)", "scaled"), ("split", "split"),
                               ("shop::apply", "shop::apply"), ("shop.Cart.add", "shop.Cart"),
                               ("hid*", ".*hidden"), ("take(*", "take"), ("s?op::*", "shop::"),
                               ("main.*.add", "main"), ("[n-s][eo]*.[Gs]*t", "net|sort"),
                               ("take(char*)*", r"take\(char\*\)"), ("A::op*", "A::"),
                               ("hidden_[i]", ".*hidden")):
            wanted = [at[name] for name in NAMES if re.match(pattern, NAMES[name])]
            self.means(typed, path, trace, wanted, "--range")
        self.assertEqual(self.placed(path, "--function", "spl*"), [offset(path, at["_Z5spliti"])])

    def test_files_objects_aliases_stubs_and_offsets(self) -> None:
        path = self.compiled()
        first, second = symbols(path, "next")
        known = labels(path)
        main, stub, [fill] = known["main"], known["puts@plt"], symbols(path, "fill")
        [trace] = self.files(trace_of(path, [first, second, main, stub, fill]))
        for name, wanted in (("next", [first, second]), ("b.c:next", [second]),
                             ("a.c:n*", [first]), ("sym:main@program", [main]),
                             (f"ma?n@{path}", [main]), ("main@pro*", [main]),
                             ("puts@plt", [stub]), ("pu*@plt@program", [stub]),
                             ("__real_fill", [fill]), ("main+0x1", [main]),
                             (f"addr:{main:x}", [main])):
            self.means(name, path, trace, wanted)
        self.assertEqual(self.placed(path, "--start", "sym:main+0x1"), [offset(path, main + 1)])
        self.refused("within the instruction", "record", "--start", "sym:main+0x2", "--", path)
        for name in "program", "pro*", f"{path.parent}/*":
            self.assertEqual(len(self.selected(trace, "--object", name)), 5)
        for name in "c.c:next", "main@libc", "main+0x1000":
            self.refused("no function", "report", "--sym", name, trace)
            self.refused("no function", "record", "--function", name, "--", path)

    def test_function_without_a_symbol(self) -> None:
        path = self.compiled()
        main, end = labels(path)["main"], symbols(path, "next")[1]
        output_of("strip", path)
        [trace] = self.files(trace_of(path, [main]))
        [row] = json.loads(self.itrace("report", "--json", "--by", "function", trace).stdout)
        self.means(row["function"], path, trace, [main])
        self.assertIn(f"{offset(path, main):#x}-{offset(path, end):#x}@".encode(), self.itrace(
            "record", "--dry-run", "--range", row["function"], "--", path).stdout)

    def test_inlined_functions_without_a_mangled_name(self) -> None:
        source, path = self.folder / "a.cpp", self.folder / "program"
        source.write_text(INLINED)
        output_of("g++", "-O2", "-g", source, "-o", path)
        listing = output_of("objdump", "--disassemble=main", path).decode()
        [trace] = self.files(trace_of(path, [int(at, 16) for at in
                                             re.findall(r"^ +(\w+):\t", listing, re.M)]))
        names = [row["function"] for row in self.report("function", trace.read_bytes())]
        self.assertEqual(sum("operator" in name for name in names), 2, names)
        for name in names:
            self.assertTrue(self.selected(trace, "--sym", name), name)
            self.itrace("record", "--dry-run", "--function", f"{name}@program", "--", path)

    def test_variables(self) -> None:
        path = self.compiled()
        main, counts = labels(path)["main"], symbols(path, "count")
        stores = b"".join(e.block(n + 1, BASE + main + n, [e.Insn(sites=((4, True),))], 1) +
                          e.run(n + 1) + e.signed(BASE + at) + e.signed(0)
                          for n, at in enumerate(counts))
        [trace] = self.files(trace_of(path, [main], stores))
        for name, wanted in (("count", [0, 1]), ("b.c:count", [1]), ("a.c:c*t@program", [0]),
                             ("b.c:count+0x2", [1]), (f"program+{counts[0]:#x}", [0])):
            self.assertEqual(self.selected(trace, "--var", name), [main + n for n in wanted], name)
        self.assertIn(f" 4 {counts[1]:#x}\n".encode(), self.itrace(
            "record", "--dry-run", "--watch", "b.c:c*t", "--", path).stdout)

    def test_d_name_that_would_take_for_ever_to_demangle(self) -> None:
        # Each type is an associative array from the one before it to the same.
        name = "_D1fFHiiHQeQg" + "HQgQi" * 60 + "Zv"
        path, at = self.assembled([name, "_D1fFHiiHQeQgHQgQiZv"])
        text = self.itrace("dump", *self.files(trace_of(path, list(at.values())))).stdout.decode()
        self.assertIn(f"  {name}+0x0", text)
        self.assertIn("  f(int[int], int[int][int[int]], ", text)
