"""One trial through the versions of the history."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from bocli.store.history import History, applied
from bocli.store.trial import VERDICTS, Trial

STAMPS = ("suggested_at", "observed_at")  # nobody types these, so they show which version a file comes from


def cell(trial: Trial, name: str) -> Any:
    """A cell for comparing. A status that follows from the results says nothing of its own, and counts as empty."""
    value = trial.get(name)
    return None if name == "status" and value not in VERDICTS else value


class Step(NamedTuple):
    """One version's change to a trial."""

    order: float  # the version's place, unless the change is to follow a later version
    place: int
    number: int  # that the trial had there

    def after(self, place: int) -> "Step":
        return self if self.place > place else self._replace(order=place + (self.place + 1) / (place + 2))


def steps(history: History, number: int, before: float = math.inf) -> list[Step]:
    return [Step(place, place, number) for place in history.touching.get(number, ()) if place < before]


class Past:
    def __init__(self, history: History, number: int, its_steps: Iterable[Step]) -> None:
        self.number, self.steps = number, sorted(its_steps)
        self.states: dict[float, Trial] = {}  # by version: the trial after it, and empty once it is let go
        self.typed: dict[float, Trial] = {}  # by version: what was typed into trials.csv, whether it was kept or not
        self.rivals: Trial = {}  # the cells to which another git branch gave another value
        self.latest: Trial = {}
        for step in self.steps:
            version = history.versions[step.place]
            self.states[step.order] = self.latest = applied(self.latest, version.changes.get(step.number, {}))
            self.typed[step.order] = version.typed(step.number)

    def states_since(self, place: float) -> list[Trial]:
        """As it was in a version, and in all later ones."""
        then = next((state for earlier, state in reversed(self.states.items()) if earlier <= place), {})
        return [then, *(state for later, state in self.states.items() if later > place)]

    def values(self, name: str) -> list[Any]:
        """All that a cell has held. The latest come first."""
        return _distinct(name, reversed(self.states.values()))

    def ever_saved(self, name: str) -> list[Any]:
        """All that a copy of the file could have in a cell: its values, and what was typed there and not kept."""
        return _distinct(name, [*reversed(self.states.values()), *self.typed.values()])

    @cached_property
    def first(self) -> Trial:
        return next(filter(None, self.states.values()), {})

    @cached_property
    def last(self) -> Trial:
        """The latest state, or the one before the trial was let go."""
        return next(filter(None, reversed(self.states.values())), {})

    @property
    def was_typed(self) -> bool:
        """Whether the trial began as a row that somebody added to trials.csv."""
        return "proposed_by" not in self.first or "trial" in next(iter(self.typed.values()), {})


def _distinct(name: str, rows: Iterable[Trial]) -> list[Any]:
    return list(dict.fromkeys(value for row in rows if (value := cell(row, name)) is not None))
