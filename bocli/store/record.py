"""The record: the trials of a campaign in memory, the cells that follow from others, and where the file differs."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from bocli.spec.schema import BOOKKEEPING, Spec
from bocli.store import delimited
from bocli.store.columns import Column, labels_of, trial_columns
from bocli.store.history import History, applied
from bocli.store.limits import as_a_cell, as_numbers, evaluated
from bocli.store.origins import Import
from bocli.store.trial import VERDICTS, Trial

FILE = "trials.csv"
RUNS = "runs"


@dataclass
class Record:
    """`trials` has all that was recorded, and the edits of those who could see it, whatever else the file has lost."""

    spec: Spec
    history: History = field(default_factory=History)
    content: bytes = b""  # of trials.csv, as it was read
    trials: dict[int, Trial] = field(default_factory=dict)
    own_columns: list[str] = field(default_factory=list)  # the user's, and those of removed parameters
    last_number: int = 0
    key: tuple[str, list[int]] | None = None  # of the batch that is being added
    imported: Import | None = None  # the table that is being recorded

    as_measured: "Record | None" = None  # if this is a copy whose results are without the offsets of their batches
    was_edited: bool = False  # whether the file's rows are other than the history's latest

    # What the merge found, by trial. None stands for an empty cell.
    differences: dict[int, Trial] = field(default_factory=dict)  # the file's cells that wait for `bo restore`
    typed: dict[int, Trial] = field(default_factory=dict)  # the cells that were taken from the file
    removed: dict[int, Trial] = field(default_factory=dict)  # deleted on purpose: rows without a result, own columns
    undone: dict[int, dict[str, str]] = field(default_factory=dict)  # the cells that a spreadsheet rounded or garbled
    renumbered: dict[int, int] = field(default_factory=dict)  # the number that the file has instead
    contested: set[int] = field(default_factory=set)  # changed on one of two git branches
    moved: list[tuple[int, int, str]] = field(default_factory=list)  # a branch's number, the new one, and a version
    renamed: dict[str, str] = field(default_factory=dict)  # columns, from the history's name to the file's

    @cached_property
    def columns(self) -> dict[str, Column]:
        return trial_columns(self.spec)

    def rows(self, *statuses: str) -> list[Trial]:
        return [trial for _, trial in sorted(self.trials.items()) if not statuses or trial["status"] in statuses]

    def results(self, *statuses: str) -> list[Trial]:
        """The same rows to compute with, in which a result beyond a detection limit is a number too."""
        return as_numbers(self.spec, self.as_spelt_today(self.rows(*statuses)))

    def as_spelt_today(self, trials: Iterable[Trial]) -> Iterable[Trial]:
        """With each molecule as its `values` now have it, which may have been respelt or named since."""
        for name, column in self.columns.items():
            if column.kind == "molecule" and column.labels:
                trials = [_relabelled(trial, name, column) for trial in trials]
        return trials

    def add(self, trial: Trial) -> Trial:
        """The row itself becomes the trial."""
        self.last_number += 1
        self.trials[self.last_number], trial["trial"] = trial, self.last_number
        trial.setdefault("status", "pending")
        return trial

    def header(self, rows: Iterable[Trial] = ()) -> list[str]:
        """For the trials, and for these rows too."""
        used = set().union(*self.trials.values(), *rows, ["trial_cost"] * bool(self.spec.fidelities))
        optional = {name for name, column in self.columns.items() if column.kind == "amount"}
        own = dict.fromkeys([*self.own_columns, *sorted(used - self.columns.keys())])
        return [*(name for name in self.columns if name in used or name not in optional), *own]

    def as_saved(self, number: int) -> Trial:
        """The row that the file has for a trial that differs. It is empty if the file has none."""
        row = dict(applied(self.trials.get(number, {}), self.differences[number]))
        return row if "trial" in row else {}

    def settle(self, number: int, names: Iterable[str]) -> None:
        """A command has spoken about these cells, so the file gets them from the record: all, if the row is gone."""
        if waiting := self.differences.get(number):
            for name in list(waiting if "trial" in waiting else names):
                waiting.pop(name, None)
            if waiting.keys() <= {*BOOKKEEPING}:
                del self.differences[number]

    def encoded(self) -> bytes:
        """The content of trials.csv. Cells that wait for the user stay as the user left them."""
        saved = {number: self.as_saved(number) for number in self.differences}
        self._derive([row for row in saved.values() if row])
        numbers = sorted([*self.trials, *(saved.keys() - self.trials.keys())])
        rows = filter(None, (saved[number] if number in saved else self.trials[number] for number in numbers))
        return delimited.encode(self.header(saved.values()), rows, expecting=labels_of(self.columns))

    def has_result(self, trial: Trial) -> bool:
        return trial.get("status") == "failed" or any(name in trial for name in self.spec.measured)

    def derive(self) -> None:
        """Bring the cells that follow from others up to date: computed outcomes, and statuses."""
        self._derive(list(self.trials.values()))

    def _derive(self, trials: list[Trial]) -> None:
        spec = self.spec
        for name, expression in spec.computed.items() if trials else ():
            for trial, value in zip(trials, evaluated(spec, trials, expression), strict=True):
                trial.pop(name, None)
                if math.isfinite(value):
                    trial[name] = int(value != 0) if spec.results[name].is_binary else as_a_cell(value)
        measured = set(spec.measured)
        for trial in trials:
            if trial.get("status") not in VERDICTS:
                count = len(measured.intersection(trial))
                trial["status"] = "completed" if count == len(measured) else "partial" if count else "pending"


def _relabelled(trial: Trial, name: str, column: Column) -> Trial:
    with suppress(ValueError):  # it could be either of two names now
        if name in trial and (label := column.label(trial[name])) != trial[name]:
            return trial | {name: label}
    return trial
