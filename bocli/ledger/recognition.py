"""Telling, for each row of a table, whether it was imported before: as it is, or before somebody corrected it."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

from bocli.ledger import samples
from bocli.ledger.results_table import ResultsTable
from bocli.ledger.samples import Role
from bocli.store import cells, spellings
from bocli.store.origins import Origin
from bocli.store.record import Record
from bocli.store.trial import Trial
from bocli.words import fold, significant

# Of more earlier rows than this with one clue, only the next in order is tried: all would take quadratic time.
_MOST_TRIED = 12

Cells = tuple[Any, ...]
Clues = Callable[[Trial, dict[str, str]], Iterable[Hashable]]


class Recognition:
    """Each earlier row stands for one row at most, so equal rows within a table are replicates."""

    def __init__(self, record: Record, incoming: ResultsTable, origins: list[Origin]) -> None:
        self.record, self.incoming, self.origins, spec = record, incoming, origins, record.spec
        self.claimed: set[int] = set()  # trials
        self._matched: Counter[str] = Counter()  # rows, by series
        self._corrected: Counter[str] = Counter()
        self._inputs = [*spec.identity, *spec.conditions]
        self._facts = ["trial", *self._inputs, *spec.measured]

    def find_the_same(self, indices: list[int], *, only_the_latest: bool) -> dict[int, Origin]:
        """The rows that say what an earlier one said, and perhaps more."""
        origins = [origin for origin in reversed(self.origins) if origin.is_latest or not only_the_latest]
        origins.sort(key=lambda origin: origin.trial)

        def whole(row: Trial, words: dict[str, str]) -> list[Hashable]:
            return [hash((*map(row.get, (*self._facts, "status", "note")), *map(words.get, self._roles)))]

        found = self._pair(indices, origins, whole, self._is_the_same)
        others = [index for index in indices if index not in found]
        found |= self._pair(others, origins, self._clues_to_the_same, self._is_the_same)
        self._judge_rounding(
            found, [index for index, origin in found.items() if self.incoming.rows[index] != origin.values]
        )
        self._matched.update(origin.series for origin in found.values())
        return found

    def _judge_rounding(self, found: dict[int, Origin], indices: list[int]) -> None:
        """A number format rounds many cells. One result that goes from 310.4 to 310 is a correction, or a new one."""
        rows, table = self.incoming.rows, self.incoming.table
        pairs = ((index, name, found[index].values) for index in indices for name in self._facts if name in rows[index])
        rounded = [(index, name) for index, name, old in pairs if old.get(name, rows[index][name]) != rows[index][name]]
        if len(rounded) == 1 and rounded[0][1] in self.record.spec.measured:
            self.incoming.exact = [*(self.incoming.exact or ()), rounded[0][1]]
            self.claimed.remove(found.pop(rounded[0][0]).trial)
        elif rounded:
            cause = "some values seem only rounded or respelt since the last import"
            self.incoming.remarks.append(f"{table.where(rounded[0][0])}{cause}, so the recorded values stay.")

    def find_the_corrected(self, indices: list[int], is_awaited: Callable[[Trial], bool]) -> dict[int, Origin]:
        """The rows that may have taken the place of an earlier one. Only the user can say whether they have."""

        def test(index: int, origin: Origin) -> bool:
            return self._may_replace(index, origin, is_awaited)

        # Without an id or a date, only an earlier version of the same table can be corrected, or coarsely rounded.
        results = (
            cells.text(self.incoming.rows[index].get(name)) for index in indices for name in self.record.spec.measured
        )
        are_coarse = bool(self.origins) and max(map(spellings.decimals, results), default=0) <= 1
        origins = (
            o for o in self.origins if self._roles or o.series in self._revised or self._has_the_name(o) or are_coarse
        )
        found = self._pair(
            indices, [o for o in origins if o.is_latest and o.trial in self.record.trials], self._clues, test
        )
        self._corrected.update(origin.series for origin in found.values())
        return found

    def is_another_sample(self, index: int, trial: Trial) -> bool:
        """Whether a row that has a trial's values is told from it by its other columns."""
        ours = self._words(self.incoming.rows[index], self.incoming.others_of(index))
        theirs = [self._words(trial, {}), *(self._words({}, o.others) for o in self._by_trial.get(trial["trial"], ()))]
        return any(self._roles[name] != Role.REMARK for words in theirs for name in samples.differing(ours, words))

    def changes(self, index: int, origin: Origin) -> dict[str, tuple[str, str]]:
        """What a row says now and what it said before, wherever that bears on which measurement it is."""
        row, old = self.incoming.rows[index], origin.values
        facts = {name: (_result(row, name), _result(old, name)) for name in self._conflicts(row, old)}
        ours, theirs = self._words(row, self.incoming.others_of(index)), self._words(old, origin.others)
        return facts or {name: (ours[name], theirs[name]) for name in self._differing(index, origin)}

    def dropped(self) -> list[int]:
        """The trials whose rows were in an earlier version of this table, and are not in this one."""
        results = {*self.record.spec.measured} & {*self.incoming.table.header}
        gone = (
            o
            for o in self.origins
            if o.series in self._revised and o.trial not in self.claimed and results & o.values.keys()
        )
        trials = (self.record.trials.get(number, {}) for number in dict.fromkeys(origin.trial for origin in gone))
        return [trial["trial"] for trial in trials if self.record.has_result(trial) and trial["status"] != "cancelled"]

    @cached_property
    def series(self) -> str:
        """Of this table: that of an earlier one that it has most of, or that it corrects."""
        counts = self._matched + self._corrected
        return max({*self._revised, *self._corrected}, key=counts.__getitem__, default=os.urandom(8).hex())

    @cached_property
    def _revised(self) -> set[str]:
        """The series of which this table has at least half the rows, and so is a later version."""
        return {series for series, count in self._matched.items() if count >= self._sizes[series] / 2}

    @cached_property
    def _sizes(self) -> Counter[str]:
        return Counter(origin.series for origin in self.origins if origin.is_latest)

    @cached_property
    def _outgrown(self) -> set[str]:
        """The series of three rows or more whose inputs and results are all in this table, among others."""
        ours, rows = {tuple(map(row.get, self._facts)) for row in self.incoming.rows}, defaultdict(list)
        for origin in (origin for origin in self.origins if origin.is_latest):
            rows[origin.series].append(tuple(map(origin.values.get, self._facts)))
        return {
            series
            for series, theirs in rows.items()
            if 3 <= len(theirs) < len(self.incoming.rows) and ours >= {*theirs}
        }

    @cached_property
    def _known_ids(self) -> set[Cells]:
        """Those of this file's earlier rows."""
        named = filter(self._has_the_name, self.origins)
        return {self._parts(origin.values, self._words(origin.values, origin.others))[1] for origin in named}

    def _has_the_name(self, origin: Origin) -> bool:
        return bool(origin.source) and origin.source == self.incoming.source

    def _is_the_same(self, index: int, origin: Origin) -> bool:
        row, old = self.incoming.rows[index], origin.values
        if row.get("trial") != old.get("trial") or self._conflicts(row, old) or self._differing(index, origin):
            return False
        results = [name for name in self.record.spec.measured if name in row]
        if any(name in old for name in results) or (not results and row.get("status") == old.get("status")):
            return True
        trial = self.record.trials.get(origin.trial, {})  # it adds results, so the trial has to be waiting for them
        return bool(trial and (results or "status" in row)) and all(
            trial.get(name, row[name]) == row[name] for name in results
        )

    def _may_replace(self, index: int, origin: Origin, is_awaited: Callable[[Trial], bool]) -> bool:
        """The less two rows share, the surer it has to be that the table is a later version of the same one."""
        row, old, spec = self.incoming.rows[index], origin.values, self.record.spec
        is_revised, has_the_name = origin.series in self._revised, self._has_the_name(origin)
        if row.get("trial") != old.get("trial") or "trial" in row:
            return row.get("trial") == old.get("trial") and (is_revised or has_the_name)
        conflicts, differing = self._conflicts(row, old), self._differing(index, origin)
        ours, theirs = self._words(row, self.incoming.others_of(index)), self._words(old, origin.others)
        ids = [name for name in ours if name in theirs and self._roles[name] == Role.ID]
        is_telling = any(spellings.is_telling(row.get(name)) for name in spec.measured)
        if not conflicts:  # the same measurement, under another id or date
            has_another_id = bool({*ids} & {*differing})
            if has_another_id:  # two ids that have changed places are no new samples
                return is_revised or (has_the_name and self._parts(row, ours)[1] in self._known_ids)
            is_a_reading = any(self._roles[name] == Role.READING for name in differing)
            return bool(differing) and (is_revised or has_the_name or is_telling or is_a_reading)
        if differing:  # other values, and another id or date
            return is_revised and bool(ids) and not {*ids} & {*differing}
        inputs = [name for name in conflicts if name in self._inputs]
        if ids:  # the same id, which an instrument may have used again
            return is_revised or not inputs or (has_the_name and len(inputs) == len(conflicts) == 1)
        if not inputs:  # another result at the same point
            is_rounded = len(self.incoming.rows) > 2 and all(
                _is_rounded(row.get(name), old.get(name)) for name in conflicts
            )
            return is_revised or ((has_the_name or is_rounded) and not is_awaited(row))
        return len(conflicts) == 1 and (is_revised or (has_the_name and is_telling and self._sizes[origin.series] < 3))

    def _conflicts(self, row: Trial, old: Trial) -> list[str]:
        """The inputs and results that both have, and that differ by more than a spreadsheet's rounding."""
        names = [name for name in self._facts if name in row and name in old and row[name] != old[name]]
        found = [name for name in names if not self.incoming.only_rounds(name, row[name], old[name])]
        if "failed" not in (row.get("status"), old.get("status")):
            return found
        has_failed = [
            each.get("status") == "failed" and not each.keys() & self.record.spec.measured for each in (row, old)
        ]
        is_a_result = any(name in (old if has_failed[0] else row) for name in self.record.spec.measured)
        return found + self.record.spec.measured[:1] * (sum(has_failed) == 1 and is_a_result)

    def _differing(self, index: int, origin: Origin) -> list[str]:
        ours = self._words(self.incoming.rows[index], self.incoming.others_of(index))
        found = samples.differing(ours, self._words(origin.values, origin.others))
        # A rank or a share of the best is worked out anew as a table grows.
        harmless = (Role.REMARK, Role.READING) if found and origin.series in self._outgrown else (Role.REMARK,)
        return [name for name in found if self._roles[name] not in harmless]

    def _words(self, values: Trial, others: dict[str, str]) -> dict[str, str]:
        """A row's cells in this table's columns that are neither inputs nor results, be they kept or left out."""
        if not self._roles:
            return {}
        cells_by_name = {fold(name): cell for name, cell in (others | values).items() if isinstance(cell, str)}
        return {name: cells_by_name[name] for name in self._roles if name in cells_by_name}

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return {fold(name): samples.role(name, column) for name, column in self.incoming.descriptions.items()}

    @cached_property
    def _by_trial(self) -> dict[int, list[Origin]]:
        found = defaultdict(list)
        for origin in self.origins:
            found[origin.trial].append(origin)
        return found

    def _clues_to_the_same(self, row: Trial, words: dict[str, str]) -> Iterator[Hashable]:
        """What a row shares with its earlier self, if it was only rounded or added to. The surest come first."""
        number, ids, inputs, results = self._parts(row, words)
        yield "all", number, ids, inputs, results
        yield "facts", number, inputs, results
        yield from [("ids", number, ids)] if ids or number is not None else []
        yield "rounded", _roughly(inputs), _roughly(results)
        yield "inputs", inputs

    def _clues(self, row: Trial, words: dict[str, str]) -> Iterator[Hashable]:
        """What it shares if one cell was corrected."""
        number, ids, inputs, results = self._parts(row, words)
        yield "facts", number, inputs, results
        yield from [("ids", number, ids)] if ids or number is not None else []
        yield "inputs", inputs
        yield "results", results
        yield "rounded", _roughly(inputs)

    def _parts(self, row: Trial, words: dict[str, str]) -> tuple[int | None, Cells, Cells, Cells]:
        spec, ids = self.record.spec, (fold(cell) for name, cell in words.items() if self._roles[name] == Role.ID)
        return row.get("trial"), tuple(ids), tuple(map(row.get, spec.identity)), tuple(map(row.get, spec.measured))

    def _pair(
        self, indices: list[int], origins: list[Origin], clues: Clues, test: Callable[[int, Origin], bool]
    ) -> dict[int, Origin]:
        waiting: dict[Hashable, list[Origin]] = defaultdict(list)  # the next one last
        for origin in reversed(origins) if indices else ():
            if origin.trial not in self.claimed:
                for clue in clues(origin.values, self._words(origin.values, origin.others)):
                    waiting[clue].append(origin)

        def candidates(index: int) -> Iterator[Origin]:
            row = self.incoming.rows[index]
            for clue in clues(row, self._words(row, self.incoming.others_of(index))):
                stack = waiting.get(clue, [])
                while stack and stack[-1].trial in self.claimed:
                    stack.pop()
                yield from reversed(stack) if len(stack) <= _MOST_TRIED else stack[-1:]

        found = {}
        for index in indices if waiting else ():
            if earlier := next((o for o in candidates(index) if o.trial not in self.claimed and test(index, o)), None):
                found[index] = earlier
                self.claimed.add(earlier.trial)
        return found


def _is_rounded(value: Any, old: Any) -> bool:
    """However coarsely."""
    return bool(value) and spellings.is_rounded(cells.text(value), cells.text(value), old)


def _roughly(values: Cells) -> Cells:
    return tuple(significant(value, 2) if isinstance(value, float) else value for value in values)


def _result(row: Trial, name: str) -> str:
    return cells.text(row.get(name, "failed"))
