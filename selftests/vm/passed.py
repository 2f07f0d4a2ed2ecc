# SPDX-License-Identifier: GPL-2.0
"""What "make check-all" has seen pass, so that a run which was cut short can go on."""

import functools
import hashlib
import json
import subprocess
from dataclasses import asdict
from pathlib import Path

from common import CACHE, ROOT
from tap import Tally

FOLDER = CACHE / "passed"


@functools.cache
def state() -> bytes:
    """All that a result can depend on: every file of the checkout, and the installed packages."""
    listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others",
                                      "--exclude-standard"], cwd=ROOT, text=True)
    digest = hashlib.sha256(subprocess.check_output(["dpkg-query", "--show"]))
    for path in sorted(set(listed.split("\0"))):
        if (ROOT / path).is_file():
            digest.update(path.encode() + hashlib.sha256((ROOT / path).read_bytes()).digest())
    return digest.digest()


def key(name: str) -> Path:
    """Where the result of a run is kept for as long as nothing changes."""
    return FOLDER / hashlib.sha256(name.encode() + state()).hexdigest()


def recall(place: Path) -> Tally | None:
    return Tally(**json.loads(place.read_text())) if place.exists() else None


def keep(place: Path, tally: Tally) -> None:
    if not tally.failed:
        FOLDER.mkdir(parents=True, exist_ok=True)
        place.write_text(json.dumps(asdict(tally)))
