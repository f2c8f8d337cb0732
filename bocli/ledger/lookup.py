"""Finding recorded trials by their values."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

from bocli.errors import InputError
from bocli.store import cells
from bocli.store.record import Record
from bocli.store.trial import Trial

_MOST_TRIED = 20  # equal trials for each row. Trying all of a thousand replicates would take quadratic time.

Test = Callable[[Trial], bool]


class Lookup:
    """The trials as they were before a table came. Each stands for one row at most, and is then `claimed`."""

    def __init__(self, record: Record, claimed: set[int]) -> None:
        self.spec, self._trials, self._claimed = record.spec, record.rows(), claimed
        self._point = [*self.spec.settings, *(["fidelity"] if self.spec.fidelities else [])]
        self._indexes: dict[Any, dict[tuple[Any, ...], list[Trial]]] = {}

    def take_containing(self, row: Trial, test: Test) -> Trial | None:
        """A trial that has the row's inputs and results."""
        spec = self.spec
        results = [name for name in spec.measured if name in row] or ["status"]
        names = (*self._point, *(name for name in ("candidate", *spec.conditions) if name in row), *results)
        return self._claim(self._find(names, self._trials, names, {"status": "pending"} | row, test))

    def take_awaiting(self, row: Trial, test: Test) -> Trial | None:
        """A trial at the row's point that the row could complete."""
        return self._claim(self._awaiting(row, test))

    def is_awaited(self, row: Trial) -> bool:
        return self._awaiting(row, lambda _: True) is not None

    def check_that_it_belongs(self, row: Trial, trial: Trial) -> None:
        """A column that was sorted on its own, or another campaign's numbering, must not pass for a correction."""
        spec = self.spec
        given = [name for name in spec.identity if name in row]
        if not (differing := [name for name in given if trial.get(name, row[name]) != row[name]]):
            return

        def gap(name: str, other: Trial) -> float:
            theirs: Any = other.get(name, row[name])
            if row[name] == theirs:
                return 0.0
            if isinstance(theirs, str) or name == "fidelity":
                return 1.0
            bounds = spec.inputs[name].bounds if spec.inputs[name].scale == "linear" else None
            return float(abs(row[name] - theirs) / (bounds[1] - bounds[0] if bounds else abs(row[name]) + abs(theirs)))

        def distance(other: Trial) -> float:
            return sum(gap(name, other) for name in given) / len(given)

        neighbours = [
            *self._at.get(self._key(trial | row), [])[:_MOST_TRIED],
            *self._batches.get(trial.get("batch"), [trial]),
        ]
        nearest = min(neighbours, key=distance, default=trial)
        another = distance(nearest) < distance(trial) / 2
        if another or distance(trial) > 0.2 or {"candidate", "fidelity"} & {*differing}:
            name = max(differing, key=lambda name: gap(name, trial))
            has = f"trial {trial['trial']} has {name} = {cells.text(trial[name])}, not {cells.text(row[name])}"
            whose = f": this looks like trial {nearest['trial']}" if another else ""
            raise InputError(
                f"{has}{whose}. Correct the number, say --new, or record the setting used with `bo observe -t`"
            )

    def _awaiting(self, row: Trial, test: Test) -> Trial | None:
        for results, trials in self._open.items():
            names = (*self._point, *(name for name in ("candidate", *results) if name in row))
            if found := self._find((results, names), trials, names, row, test):
                return found
        return None

    def _find(self, which: Any, trials: list[Trial], names: tuple[str, ...], row: Trial, test: Test) -> Trial | None:
        if (index := self._indexes.get(which)) is None:
            index = self._indexes[which] = defaultdict(list)
            for trial in reversed(trials):
                index[tuple(map(trial.get, names))].append(trial)
        stack = index.get(tuple(map(row.get, names)), [])
        while stack and stack[-1]["trial"] in self._claimed:
            stack.pop()
        return next(
            (t for t in islice(reversed(stack), _MOST_TRIED) if t["trial"] not in self._claimed and test(t)), None
        )

    def _claim(self, trial: Trial | None) -> Trial | None:
        if trial:
            self._claimed.add(trial["trial"])
        return trial

    def _key(self, row: Trial) -> tuple[Any, ...]:
        return tuple(map(row.get, self._point))

    @cached_property
    def _open(self) -> dict[tuple[str, ...], list[Trial]]:
        """The trials that wait for results, by those that they have."""
        groups = defaultdict(list)
        for trial in (trial for trial in self._trials if trial["status"] in ("pending", "partial")):
            groups[tuple(name for name in self.spec.measured if name in trial)].append(trial)
        return groups

    @cached_property
    def _at(self) -> dict[tuple[Any, ...], list[Trial]]:
        groups = defaultdict(list)
        for trial in self._trials:
            groups[self._key(trial)].append(trial)
        return groups

    @cached_property
    def _batches(self) -> dict[int | None, list[Trial]]:
        groups: dict[int | None, list[Trial]] = defaultdict(list)
        for trial in (trial for trial in self._trials if "batch" in trial):
            groups[trial["batch"]].append(trial)
        return groups
