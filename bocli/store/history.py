"""history.jsonl: every version of trials.csv, as the changes that led to it.

A version is one line, written before trials.csv is replaced, and a second line confirms it afterwards. One that was
never confirmed was never acknowledged to anyone: unless trials.csv is just what it wrote, it only uses up its numbers.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from bocli.retry import retry
from bocli.store import times
from bocli.store.sharing import share
from bocli.store.trial import Trial

FILE = "history.jsonl"
_PIECE = 100  # trials that are turned into JSON at a time

Changes = dict[int, Trial | None]  # by trial: the cells that changed, with None for what was removed
Entry = dict[str, Any]  # a line


class Version(NamedTuple):
    entry: Entry
    changes: Changes
    unseen: frozenset[int]  # the earlier versions that it was not built on, since they were made on another branch

    def typed(self, number: int) -> Trial:
        """The cells of a trial that came from trials.csv, and not from the command."""
        return self.entry.get("typed", {}).get(str(number)) or {}


@dataclass
class History:
    """Versions are known by their place in the list."""

    versions: list[Version] = field(default_factory=list)
    heads: set[int] = field(default_factory=set)  # those that none was built on: several after a merge in git
    trials: dict[int, Trial] = field(default_factory=dict)  # as bo last wrote them, and empty for one that was let go
    keys: dict[str, list[int]] = field(default_factory=dict)  # the trials of each `suggest --key`
    renames: list[tuple[str, str]] = field(default_factory=list)  # of columns, in order
    imports: dict[str, bytes] = field(default_factory=dict)  # by version: the line that origins.py reads
    last_number: int = 0
    unconfirmed: list[str] = field(default_factory=list)  # the ids of versions that reached trials.csv all the same

    @classmethod
    def read(cls, folder: Path, size: int, content: bytes) -> "History":
        """Up to the version that is in `content`. `size` is what the history had just before that was read."""
        entries, confirmed_at, imports = retry(lambda: _parse(folder / FILE))
        history, places = cls(imports=imports), dict[str, int]()
        confirmed = {token for token, offset in confirmed_at.items() if offset < size}
        latest = max((index for index, (entry, _) in enumerate(entries) if entry["id"] in confirmed), default=-1)
        for index, (entry, _) in enumerate(entries[latest + 1 :], start=latest + 1):
            if entry.get("digest") == digest(content):
                confirmed |= {entry["id"], *(each["id"] for each, _ in entries[:index] if each["id"] in confirmed_at)}
                history.unconfirmed = [entry["id"]]
        for entry, changes in entries:
            token, key = entry["id"], entry.get("key")
            if token in places:  # git can leave a line twice
                continue
            history.last_number = max([history.last_number, *changes])
            if key and (token in confirmed or not any(map(history.trials.get, history.keys.get(key["text"], [])))):
                history.keys[key["text"]] = key["trials"]
            if token in confirmed:
                history._add(entry, changes, history._parents(entry, changes, places))
                places[token] = len(history.versions) - 1
        return history

    @property
    def computed(self) -> list[str] | None:
        """The columns that expressions filled in the latest version, if it says."""
        latest = self.versions[-1].entry if self.versions else {}
        return latest.get("computed", []) if "after" in latest else None

    @cached_property
    def touching(self) -> dict[int, list[int]]:
        """By trial: the versions that changed it, or in which something was typed for it."""
        found = defaultdict(list)
        for place, version in enumerate(self.versions):
            for number in {*version.changes, *map(int, version.entry.get("typed", ()))}:
                found[number].append(place)
        return dict(found)

    @cached_property
    def merges(self) -> list[int]:
        """The versions that joined git branches."""
        return [place for place, version in enumerate(self.versions) if len(version.entry.get("after", ())) > 1]

    def columns(self) -> set[str]:
        """Those in which some trial has a cell."""
        return set[str]().union(*self.trials.values())

    def was_corrected(self, number: int, name: str) -> bool:
        """Whether a cell has been written more than once."""
        changes = (self.versions[place].changes.get(number) for place in self.touching.get(number, ()))
        return sum(name in change for change in changes if change) > 1

    def rename(self, old: str, new: str) -> None:
        """Give a column its new name in all versions."""
        for row in self._rows():
            if row and old in row:
                row[new] = row.pop(old)
        for entry in (version.entry for version in self.versions if old in version.entry.get("computed", ())):
            entry["computed"] = [new if name == old else name for name in entry["computed"]]
        self.renames.append((old, new))

    def _rows(self) -> Iterator[Trial | None]:
        yield from self.trials.values()
        for version in self.versions:
            yield from version.changes.values()
            yield from version.entry.get("typed", {}).values()

    def _parents(self, entry: Entry, changes: Changes, places: dict[str, int]) -> list[int]:
        previous = len(self.versions) - 1
        if "after" in entry:
            return [places.get(token, previous) for token in entry["after"]]
        # Format 1 names no parents. But it writes only what changed, so a line that gives a trial the number or the
        # status that it has already comes from a branch that did not have the last such line.
        for number, change in changes.items():
            if change and (old := self.trials.get(number)):
                for name in ("trial", "status"):
                    if name in change and change[name] == old.get(name):
                        earlier = (version.changes.get(number) or () for version in reversed(self.versions))
                        return [previous - 1 - next(back for back, row in enumerate(earlier) if name in row)]
        return [previous]

    def _add(self, entry: Entry, changes: Changes, parents: Sequence[int]) -> None:
        place = len(self.versions)
        if parents == [place - 1] and place:
            unseen = self.versions[-1].unseen
        else:
            unseen = frozenset(range(place)).intersection(
                *(self.unseen_by(parent) for parent in parents if parent >= 0)
            )
        for old, new in entry.get("renamed", {}).items():
            self.rename(old, new)
        self.versions.append(Version(entry, changes, unseen))
        self.heads.difference_update(parents)
        self.heads.add(place)
        for number, change in changes.items():
            self.trials[number] = applied(self.trials.get(number, {}), change)

    def unseen_by(self, place: int) -> frozenset[int]:
        """All the versions, later ones too, that this one was not built on."""
        return self.versions[place].unseen.union(range(place + 1, len(self.versions)))


def applied(trial: Trial, change: Trial | None) -> Trial:
    """A trial after a change. Neither is altered, and the answer may be the change itself."""
    if change is None:
        return {}
    after = trial | change if trial else change
    return {name: value for name, value in after.items() if value is not None} if None in change.values() else after


def difference(old: Trial, new: Trial) -> Trial:
    """The change that leads from one to the other."""
    return {name: new.get(name) for name in new | old if new.get(name) != old.get(name)} if old else new


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def size(folder: Path) -> int:
    def measure() -> int:
        with suppress(FileNotFoundError), (folder / FILE).open("rb") as stream:  # `stat` could answer from NFS's cache
            return stream.seek(0, os.SEEK_END)
        return 0

    return retry(measure)


def announce(trials_file: Path, command: str, entry: Entry, imported: Entry | None) -> tuple[str, range]:
    """Write a version down. Returns the token that confirms it, and the bytes that it takes up."""
    token = os.urandom(8).hex()
    origins = [{"imports": token, **imported}] if imported else []
    return token, _append(trials_file, {"id": token, "at": times.now(), "command": command, **entry}, *origins)


def confirm(trials_file: Path, token: str) -> None:
    # trials.csv already has the change. Should this line fail, the next writer knows the file by its digest.
    with suppress(OSError):
        _append(trials_file, {"confirms": token})


def withdraw(trials_file: Path, span: range) -> None:
    """Take back a version that certainly did not reach trials.csv, so that its trial numbers are not used up."""
    with suppress(OSError), trials_file.with_name(FILE).open("r+b") as stream:
        if stream.seek(0, os.SEEK_END) == span.stop:
            stream.truncate(span.start)


def _parse(path: Path) -> tuple[list[tuple[Entry, Changes]], dict[str, int], dict[str, bytes]]:
    """The entries, and by id: where in the file each is confirmed, and the line of its imported rows."""
    entries, confirmed_at, imports, offset = [], dict[str, int](), dict[str, bytes](), 0
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            offset += len(line)
            if line.startswith(b'{"imports":"'):  # long, and seldom needed
                imports[line[:100].split(b'"')[3].decode(errors="replace")] = line
                continue
            try:
                entry = from_json(line.removeprefix(b"\xef\xbb\xbf"))
                if "confirms" in entry:
                    confirmed_at.setdefault(entry["confirms"], offset - len(line))
                elif "id" in entry:
                    entries.append((entry, {int(number): change for number, change in entry.pop("trials").items()}))
            except (ValueError, KeyError, TypeError, AttributeError):  # torn by a kill, or one of git's conflict marks
                pass
    return entries, confirmed_at, imports


def _append(trials_file: Path, *entries: Entry) -> range:
    path = trials_file.with_name(FILE)
    with retry(lambda: path.open("a+b")) as stream:
        if start := stream.tell():
            stream.seek(start - 1)
        else:
            share(path, like=trials_file if trials_file.exists() else None)
        is_torn = stream.read(1) not in (b"", b"\n")
        size = stream.write(b"\n" * is_torn)
        for entry in entries:
            size += sum(map(stream.write, _in_pieces(entry))) + stream.write(b"\n")
        stream.flush()
        os.fsync(stream.fileno())
        return range(start, start + size)


def _in_pieces(value: Any) -> Iterator[bytes]:
    """As JSON. The line of a large import, all at once, would take a fifth more memory."""
    if not isinstance(value, dict) or not value:
        yield to_json(value)
    elif len(value) > _PIECE:
        items = iter(value.items())
        for mark in chain([b"{"], repeat(b",", (len(value) - 1) // _PIECE)):
            yield mark + to_json(dict(islice(items, _PIECE)))[1:-1]
        yield b"}"
    else:
        for mark, (key, item) in zip(chain([b"{"], repeat(b",")), value.items(), strict=False):
            yield mark + to_json(str(key)) + b":"
            yield from _in_pieces(item)
        yield b"}"
