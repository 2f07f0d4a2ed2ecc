# SPDX-License-Identifier: GPL-2.0
"""Windows, skipped instructions, markers, tags and watched variables."""

import encoder as e
from case import Case

NOP = e.block(0, 0x1000, [e.Insn()])


class Scope(Case):
    def test_marker_arguments(self) -> None:
        trace = e.whole_thread(e.marker(b"app:begin", [3, -1, -1, 0, -1 << 63], 0b10010, 0b1000))
        marker = self.events(trace)[1]
        self.assertEqual((marker["type"], marker["provider"], marker["name"], marker["args"]),
                         ("marker", "app", "begin", [3, -1, (1 << 64) - 1, None, -1 << 63]))
        self.assertIn(b"-- marker app:begin(3,-1,", self.itrace("dump", *self.files(trace)).stdout)

    def test_counts(self) -> None:
        window = (e.event(e.WINDOW, 1, 1) + e.event(e.SKIPPED, 100) + e.run(0) +
                  e.marker(b"a:b", []) + e.event(e.WINDOW, 0, 1))
        info = self.info(e.whole_thread(NOP + 2 * window))
        for counts in info, info["threads"][0]:
            self.assertEqual([counts[key] for key in ("instructions", "recorded", "skipped",
                                                      "windows", "markers")], [202, 2, 200, 2, 2])

    def test_restatements_give_no_event(self) -> None:
        said = e.event(e.TAG, 5) + e.watched(b"v", 1)
        events = self.events(e.whole_thread(
            2 * said + e.watched(b"v", 1, stored=True) + e.watched(b"v", 2) + e.event(e.TAG, 0) +
            e.event(e.WINDOW, 1, 2) + 2 * e.watched(b"v", 2)))[1:-1]
        self.assertEqual([(event["type"], event.get(event["type"])) for event in events],
                         [("tag", 5), ("value", 1), ("value", 1), ("value", 2), ("tag", 0),
                          ("window", None), ("value", 2)])

    def test_signed_variables(self) -> None:
        events = self.events(e.whole_thread(
            e.watched(b"a:s", 0xfe, size=1) + e.watched(b"b", 0xfe, size=1) +
            e.watched(b"T::s", 0xfe, size=1) + e.watched(b"T::s:s", (1 << 64) - 3, size=8)))[1:-1]
        self.assertEqual([(event["name"], event["value"]) for event in events],
                         [("a", -2), ("b", 254), ("T::s", 254), ("T::s", -3)])

    def test_report_by_tag_and_variable(self) -> None:
        trace = e.whole_thread(
            NOP + e.run(0) + e.watched(b"kind:s", 0) + 2 * e.run(0) + e.event(e.TAG, 1 << 63) +
            3 * e.run(0) + e.watched(b"kind:s", 0xffffffff, stored=True) + 4 * e.run(0))
        self.assertEqual([(row["tag"], row["var:kind"], row["instructions"])
                          for row in self.report("tag,var:kind", trace)],
                         [(1 << 63, -1, 4), (1 << 63, 0, 3), (0, 0, 2), (0, None, 1)])
        self.refused("the trace has kind", "report", "--by", "var:knid", *self.files(trace))

    def test_variable_is_the_process_s_and_tag_the_thread_s(self) -> None:
        def chunk(index: int, pid: int, records: bytes) -> bytes:
            return bytes(e.Chunk(records + e.run(0) + e.event(e.STOP), pid=pid, tid=10 + index,
                                 thread=1 + index, time=index, span_index=index))

        trace = (chunk(0, 1, NOP + e.event(e.TAG, 4) + e.watched(b"v", 9)) + chunk(1, 1, b"") +
                 chunk(2, 2, b""))
        self.assertEqual([(row["tag"], row["var:v"]) for row in
                          self.report("tid,tag,var:v", trace)], [(4, 9), (0, 9), (0, None)])

    def test_tag_after_a_hole(self) -> None:
        trace = b"".join(bytes(e.Chunk(NOP + records + e.run(0), sequence=i, span=i, time=i))
                         for i, records in ((0, e.event(e.TAG, 4)), (2, b"")))
        self.assertEqual([row["tag"] for row in self.report("tag", trace)], [0, 4])
