"""Finished runs, kept in .bench/. Those of bo count for as long as its code stays the same."""

import hashlib
import json
from functools import cache
from pathlib import Path

import bocli

FOLDER = Path(__file__).parents[2] / ".bench"


def kept_or_played(version, name, play):
    file = FOLDER / version / f"{name}.json"
    if not file.exists():
        found = play()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found))
    return json.loads(file.read_text())


def version_of_bo(settings):
    return hashlib.sha256((repr(settings) + _code()).encode()).hexdigest()[:12]


@cache
def _code():
    return "".join(file.read_text(encoding="utf-8") for file in sorted(Path(bocli.__file__).parent.rglob("*.py")))
