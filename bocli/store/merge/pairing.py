"""Which row of the file is which trial of the history.

A number alone does not say. Two people, or two git branches, can give the same one to different experiments, and a
sheet that stayed open does not have the number that bo gave to its new row.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from bocli.spec.schema import BOOKKEEPING, Spec
from bocli.store import spellings
from bocli.store.merge.past import STAMPS, Past
from bocli.store.merge.sheet import Sheet
from bocli.store.trial import Trial

_MOST_TRIED = 50  # trials that share a value with a row, the rarest value first. All would take quadratic time.
_NOT_COMPARED = ("trial", "status", "note", *BOOKKEEPING)


class Pairing:
    def __init__(self, spec: Spec, sheet: Sheet, pasts: Iterable[Past]) -> None:
        """`pasts` are the trials that the file does not have just as they were recorded."""
        self.spec, self.sheet = spec, sheet
        self.pairs: dict[int, Past] = {}  # by row
        self.unpaired = dict.fromkeys(pasts)
        self._by_number: dict[int, list[Past]] = defaultdict(list)
        for past in self.unpaired:
            self._by_number[past.number].append(past)

    def pair(self, indices: list[int]) -> None:
        """From the surest sign to the weakest."""
        self._round(indices, self._with_its_number, self.has_the_stamps)
        if self.unpaired and len(self.pairs) < len(indices):
            alike = self._index_by_value()
            for test in (self._is_a_copy, self._agrees, self._is_corrected):
                self._round(indices, alike, test)

    def has_the_stamps(self, index: int, past: Past) -> bool:
        """Whether the row has what bo wrote into the trial at its start, and so was not typed beside it."""
        sheet = self.sheet
        if not (stamped := [state for state in past.states.values() if any(name in state for name in BOOKKEEPING)]):
            return "status" in sheet.rows[index]  # format 1 wrote nothing else into a typed row
        illegible = [name for name in STAMPS if spellings.is_illegible_time(sheet.text(index, name))]
        names = [name for name in BOOKKEEPING if name in sheet.columns and name not in illegible]

        def agrees(state: Trial) -> bool:
            first = (name for name in names if name in state and (name != "observed_at" or "suggested_at" not in state))
            return all(sheet.is_same(index, name, state[name]) for name in first)

        return any(map(agrees, stamped))

    def conflicts(self, index: int, past: Past) -> list[str]:
        """The cells in which the row has a value that the trial never had, and the trial has one."""
        names = (name for name in self.sheet.rows[index] if name in past.last and name not in _NOT_COMPARED)
        return [name for name in names if name not in self.spec.computed and self.is_new(index, name, past)]

    def is_new(self, index: int, name: str, past: Past) -> bool:
        """Whether a cell has a value that no copy of the trial ever had, in any spelling."""
        return not any(self.sheet.could_be(index, name, value) for value in past.ever_saved(name))

    def _round(
        self, indices: list[int], candidates: Callable[[int], Iterable[Past]], test: Callable[[int, Past], bool]
    ) -> None:
        for index in indices:
            if index not in self.pairs and (found := next((p for p in candidates(index) if test(index, p)), None)):
                self.pairs[index] = found
                del self.unpaired[found]

    def _with_its_number(self, index: int) -> list[Past]:
        pasts = [
            past for past in self._by_number.get(self.sheet.rows[index].get("trial", -1), ()) if past in self.unpaired
        ]
        return sorted(pasts, key=lambda past: self._distance(index, past)) if len(pasts) > 1 else pasts

    def _distance(self, index: int, past: Past) -> tuple[int, int]:
        differing = sum(not self.sheet.is_same(index, name, past.last.get(name)) for name in self.sheet.columns)
        return len(self.conflicts(index, past)), differing

    def _index_by_value(self) -> Callable[[int], Iterator[Past]]:
        names = [*self.spec.identity, *self.spec.measured]
        holders: dict[tuple[str, Any], dict[Past, None]] = defaultdict(dict)
        for past in sorted(self.unpaired, key=lambda past: not past.latest):
            for name in names:
                for value in past.ever_saved(name):
                    holders[name, value][past] = None

        def alike(index: int) -> Iterator[Past]:
            yield from self._with_its_number(index)
            row = self.sheet.rows[index]
            for group in sorted((holders[name, row[name]] for name in names if name in row), key=len)[:3]:
                while paired := [past for past in islice(group, _MOST_TRIED) if past not in self.unpaired]:
                    for past in paired:
                        del group[past]
                yield from list(islice(group, _MOST_TRIED))

        return alike

    def _is_a_copy(self, index: int, past: Past) -> bool:
        """Whether the row has the results of one of the trial's versions, no more and no fewer, and no other value."""
        given = self.sheet.rows[index].keys() & self.spec.measured
        versions = (state.keys() & self.spec.measured for state in past.states.values() if state)
        return given in versions and not self.conflicts(index, past)

    def _agrees(self, index: int, past: Past) -> bool:
        return bool(past.latest) and not self.conflicts(index, past)

    def _is_corrected(self, index: int, past: Past) -> bool:
        """Whether the row could be the trial with one cell changed. Then the user is asked, and nothing is doubled."""
        row, conflicts = self.sheet.rows[index], self.conflicts(index, past)
        if len(conflicts) != 1 or not past.latest or not (past.was_typed or row.get("trial") == past.number):
            return False
        # Other settings make another experiment, unless it has the same result in more digits than chance would give.
        results = (row[name] for name in self.spec.measured if name in row and name in past.latest)
        return conflicts[0] not in self.spec.identity or any(map(spellings.is_telling, results))
