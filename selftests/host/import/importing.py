# SPDX-License-Identifier: GPL-2.0
"""Running itrace import, and reading what it wrote."""

import json
import os
from typing import Any

from case import Case
from model import Event
from perf_data import PerfData


class ImportCase(Case):
    def setUp(self) -> None:
        super().setUp()
        self.input = self.folder / "perf.data"
        self.cache = self.folder / "cache"
        self.environment = {**os.environ, "PERF_BUILDID_DIR": str(self.cache)}
        self.said = ""

    def load(self, data: PerfData | bytes | None, *options: str) -> list[Event]:
        """What import has said is kept. The readers must find no fault but gaps."""
        if data:
            self.input.write_bytes(data if isinstance(data, bytes) else data.file())
        self.itrace("import", *options, env=self.environment)
        self.said = self.warnings
        events = self.jsonl()
        self.assertRegex(self.warnings, r"\A(.* what ran in the trace's gaps .*\n)?\Z")
        return events

    def json_of(self, *command: str) -> Any:
        return json.loads(self.itrace(*command, "--json").stdout)


def of_type(events: list[Event], kind: str, tid: int | None = None) -> list[Event]:
    return [event for event in events if event["type"] == kind and tid in (None, event["tid"])]


def branches(events: list[Event], tid: int | None = None) -> list[tuple[int, int]]:
    return [(int(event["from"], 16), int(event["to"], 16))
            for event in of_type(events, "branch", tid)]


def counts(events: list[Event], tid: int | None = None) -> list[tuple[int, int]]:
    return [(event["cycles"], event["instructions"]) for event in of_type(events, "cycles", tid)]


def gaps(events: list[Event]) -> list[str]:
    return [event["reason"] for event in of_type(events, "lost")]


def around_gap(events: list[Event]) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The branches before the first gap, and those after the last"""
    places = [index for index, event in enumerate(events) if event["type"] == "lost"]
    return branches(events[:places[0]]), branches(events[places[-1]:])
