"""Where imported trials came from: the table, and the whole row, with the columns that were left out.

Each import is a line of history.jsonl beside its version. Only the next import reads it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic_core import from_json

from bocli.store.history import History, Version, applied
from bocli.store.trial import VERDICTS, Trial


@dataclass(frozen=True)
class Import:
    """The rows of a table that were new or had changed, column by column."""

    source: str  # the file's name, or nothing
    series: str  # shared by a table and its later versions, whatever they are called
    trials: Sequence[int]
    values: dict[str, Sequence[Any]]  # as they were read, under the campaign's names
    others: dict[str, Sequence[str]]  # the columns that were left out


@dataclass(eq=False, slots=True)
class Origin:
    """One row."""

    trial: int
    values: Trial
    others: dict[str, str]
    source: str
    series: str
    is_latest: bool = True  # of its trial's rows in its series


def read_origins(history: History, renamed: Mapping[str, str]) -> list[Origin]:
    """The oldest first. `renamed` are the columns whose new names the history has yet to be told."""
    origins: list[Origin] = []
    starts: list[int] = []  # by version: how many origins came before it
    trials: dict[int, Trial] = {}  # as they were in format 1
    for version in history.versions:
        _rename(origins, version.entry.get("renamed", {}))
        starts.append(len(origins))
        if "moved" in version.entry:
            _follow_moves(history, version, [origins[start:end] for start, end in pairwise(starts)])
        origins += _rows(history, version) if "after" in version.entry else _rows_of_format_1(version, trials)
    _rename(origins, renamed)
    latest: dict[tuple[int, str], Origin] = {}
    for origin in origins:
        if earlier := latest.get((origin.trial, origin.series)):
            earlier.is_latest = False
        latest[origin.trial, origin.series] = origin
    return origins


def _rows(history: History, version: Version) -> Iterator[Origin]:
    if line := history.imports.get(version.entry["id"]):
        try:
            found = from_json(line)
        except ValueError:
            return
        values, others = (found[part] for part in ("values", "others"))
        for index, number in enumerate(found["trials"]):
            row = {name: column[index] for name, column in values.items() if column[index] is not None}
            rest = {name: column[index] for name, column in others.items() if column[index]}
            yield Origin(number, row, rest, found["source"], found["series"])


def _rows_of_format_1(version: Version, trials: dict[int, Trial]) -> Iterator[Origin]:
    """It has only the trials as they first got a result. Their rows may have had their numbers, or not."""
    for number, change in version.changes.items():
        was_open = "observed_at" not in trials.get(number, ())
        trial = trials[number] = applied(trials.get(number, {}), change)
        if was_open and "observed_at" in trial and version.entry.get("command") != "run":
            row = {name: value for name, value in trial.items() if name != "status" or value in VERDICTS}
            yield Origin(number, {name: row[name] for name in row.keys() - {"trial"}}, {}, "", version.entry["id"])
            if "suggested_at" in trial:
                yield Origin(number, row, {}, "", f"{version.entry['id']} numbered")


def _rename(origins: list[Origin], names: Mapping[str, str]) -> None:
    for origin in origins if names else ():
        origin.values = {names.get(name, name): value for name, value in origin.values.items()}


def _follow_moves(history: History, merge: Version, by_version: list[list[Origin]]) -> None:
    """A merge in git may give a branch's trial a new number. The rows that this branch imported go with it."""
    places = {version.entry["id"]: place for place, version in enumerate(history.versions)}
    contested = set[int]().union(
        *(history.unseen_by(places[token]) for token in merge.entry["after"] if token in places)
    )
    moves = [
        (origin, new)
        for old, new, token in merge.entry["moved"]
        if token in places
        for place in contested - history.unseen_by(places[token])
        for origin in (by_version[place] if place < len(by_version) else ())
        if origin.trial == old
    ]
    for origin, new in moves:
        origin.trial = new
