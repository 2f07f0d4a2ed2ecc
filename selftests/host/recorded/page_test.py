# SPDX-License-Identifier: GPL-2.0
"""The HTML page, and what reports do without symbols or sources, or with hostile ones."""

import re
import shutil
from collections import Counter
from html.parser import HTMLParser

import encoder as e
from counted import BY_FUNCTION, LINES, STEPS, TOTAL
from output_test import named_everywhere
from recording import SOURCES, Program, Recording
from subjects import Asking

HOSTILE_NAME = "</title></div><script>alert(1)</script>\" onclick=\"x' &amp;"
HOSTILE_TEXT = b"</td></table><img src=x onerror=alert(1)> \x1b[2J \xff"
BARE = "gcc -nostdlib -static-pie -Wl,--build-id,-z,noexecstack counted.S"
PROGRAMS = (Program("counted-stripped", BARE + " -s"), Program("counted-plain", BARE),
            Program("counted-moved", BARE + f" -g -fdebug-prefix-map={SOURCES}=/absent/src"))
RUNS = Recording("degraded", "".join(
    f"itrace record -o {each.name} -- {each.name}\n" for each in PROGRAMS), PROGRAMS)
STRIPPED, PLAIN, MOVED = (RUNS.folder / each.name for each in PROGRAMS)


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str]]] = []
        self.texts: list[str] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, {name: value or "" for name, value in attrs}))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def shape(self) -> list[tuple[str, list[str]]]:
        return [(tag, list(attributes)) for tag, attributes in self.elements]


class Html(Asking):
    def test_flame_graph_and_source(self) -> None:
        self.itrace("report", "--html", "-o", "page.html", STEPS.trace)
        page = Page((self.folder / "page.html").read_text())
        own: Counter[str] = Counter()
        boxes = []
        for _, attributes in page.elements:
            style = attributes.get("style", "")
            if found := re.match(r"--x:([\d.]+);--w:([\d.]+);--d:(\d+)", style):
                name, count = re.split(r"\n| instructions", attributes["title"])[:2]
                self.assertAlmostEqual(float(found[2]), 100 * int(count) / TOTAL, places=3)
                boxes.append((name, int(count), float(found[1]), float(found[2]), int(found[3])))
        for name, count, start, width, depth in boxes:
            own[name] += count - sum(box[1] for box in boxes if box[4] == depth + 1 and
                                     start < box[2] + box[3] / 2 < start + width)
        self.assertEqual(+own, BY_FUNCTION)
        for line in LINES:
            self.assertTrue(not line.count or any(f"/* = {line.count} */" in text
                                                  for text in page.texts))
        for _, attributes in page.elements:
            self.assertNotIn("src", attributes)
            self.assertEqual(attributes.get("href", "#")[0], "#")

    def test_hostile_source(self) -> None:
        pages = []
        for text in b"harmless", HOSTILE_TEXT:
            (self.folder / "counted.S").write_bytes((text + b"\r\n") * 99)
            pages.append(Page(self.text("report", "--html", "--source-dir", ".", MOVED)))
        self.assertEqual(pages[0].shape(), pages[1].shape())
        shown = "</td></table><img src=x onerror=alert(1)> \\x1b[2J \\xff"
        self.assertIn(shown, pages[1].texts)
        self.assertIn(shown + "\n", self.text("report", "--annotate", "--source-dir", ".", MOVED))

    def test_hostile_names(self) -> None:
        pages = []
        for name in "harmless", HOSTILE_NAME:
            [path] = self.files(named_everywhere(name.encode()))
            pages.append(Page(self.text("report", "--html", path)))
        self.assertEqual(pages[0].shape(), pages[1].shape())
        self.assertIn(HOSTILE_NAME, pages[1].texts)

    def test_only_warnings_about_the_figures_come_first(self) -> None:
        top, rest = self.text("report", "--html", MOVED).split("<nav>")
        self.assertNotIn("cannot read", top)
        self.assertIn("cannot read /absent/src/counted.S", rest.split('id="source"')[1])
        gap = e.whole_thread(e.visits([0x1000]) + e.event(e.LOST, 1))
        for words, data in ("gaps", gap), ("cut short", MOVED.read_bytes()[:-48]):
            top = self.text("report", "--html", *self.files(data)).split("<nav>")[0]
            self.assertRegex(top, f'class="warning">.*{words}')


class Degraded(Asking):
    def test_stripped(self) -> None:
        self.assertEqual(self.by("sym", STRIPPED)["[unknown]"]["instructions"], TOTAL)
        self.assertIn("counted-stripped is stripped", self.warnings)
        functions = self.by("function", STRIPPED)
        self.assertEqual(sum(row["instructions"] for name, row in functions.items()
                             if name.startswith("counted-stripped+0x")), TOTAL)
        for view in "--annotate", "--loops", "--html":
            self.assertIn("counted-stripped+0x", self.text("report", view, STRIPPED))
            self.assertIn("is stripped", self.warnings)

    def test_no_debugging_information(self) -> None:
        self.assertEqual(list(self.by("line", PLAIN)), ["[unknown]"])
        self.assertIn("counted-plain with -g", self.warnings)
        self.assertIn("instructions that ran", self.text("report", "--annotate", PLAIN))

    def test_missing_source(self) -> None:
        line = max(LINES, key=lambda each: each.count)
        counts = rf"(?m)^ +{line.count} .*% +{line.number}"
        self.assertRegex(self.text("report", "--annotate", MOVED), counts + "$")
        self.assertEqual(self.warnings.count("cannot read /absent/src/counted.S: No such file"), 1)
        (self.folder / "src").mkdir()
        shutil.copy(SOURCES / "counted.S", self.folder / "src")
        self.assertRegex(self.text("report", "--annotate", "--source-dir", self.folder, MOVED),
                         counts + rf" .* = {line.count} \*/")
        self.assertEqual(self.warnings, "")

    def test_line_ends(self) -> None:
        source = (SOURCES / "counted.S").read_bytes()
        listings = set()
        for start, end in (b"", b"\n"), (b"", b"\r"), (b"\xef\xbb\xbf", b"\r\n"):
            (self.folder / "counted.S").write_bytes(start + source.replace(b"\n", end))
            listings.add(self.text("report", "--annotate", "--source-dir", ".", MOVED))
        self.assertEqual(len(listings), 1)
        self.assertIn("/* = ", listings.pop())
