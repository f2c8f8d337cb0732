"""`observe --match`: finding each row's trial by a well or a sample id."""

import re
from collections import defaultdict
from typing import Any

from bocli.errors import InputError
from bocli.ledger.results_table import ResultsTable
from bocli.store import cells, spellings
from bocli.store.origins import Origin
from bocli.store.record import Record
from bocli.store.trial import REPLICATE, Trial
from bocli.words import fold, hint, listing, near_miss, numbered

_MOST_HINTS = 20  # each takes time


def number_the_rows(record: Record, incoming: ResultsTable, column: str, origins: list[Origin] | None) -> None:
    """Gives rows their `trial`. One whose id is new stays without, if it has the settings to be a new trial.

    Without `origins`, the latest batch wins even if the table has an earlier one's results.
    """
    name, table = _column(record, incoming, column), incoming.table
    exact, loose = defaultdict[str, list[Trial]](list), defaultdict[str, list[Trial]](list)
    for trial in (trial for trial in record.rows() if name in trial):
        exact[cells.text(trial[name])].append(trial)
        loose[_loosely(trial[name])].append(trial)
    earlier = {} if origins is None else _EarlierBatches(record, incoming, name, origins).assign(loose)
    came_without_a_number = {origin.trial for origin in origins or () if "trial" not in origin.values}
    chosen: set[int] = set()  # the batches that won a tie
    for index, row in enumerate(incoming.rows):
        given, is_whole = cells.text(row.get(name)), row.keys() >= record.spec.settings.keys()
        holders = exact.get(given) or loose.get(_loosely(given), [])
        fitting = _fitting(record, incoming, index, holders) if len(holders) > 1 else holders
        found = [earlier[index]] if earlier.get(index) in fitting else _latest(fitting)
        if len(found) == 1 and index not in earlier and len({t.get("batch") for t in fitting} - {None}) > 1:
            chosen.add(found[0]["batch"])
        if len(found) == 1:
            row[name] = found[0][name]
            if not (is_whole and "batch" not in found[0] and found[0]["trial"] in came_without_a_number):
                row["trial"] = found[0]["trial"]
        elif is_whole or not record.has_result(row):
            continue
        elif found:
            table.fault(index, f'{name}: "{given}" could be {numbered(found)}. Give its `trial` instead')
        elif given:
            meant = len(table.faults) < _MOST_HINTS and near_miss(given, exact)
            table.fault(index, f'{name}: no trial has "{given}".' + f' Did you mean "{meant}"?' * bool(meant))
        else:
            table.fault(index, f"{name}: is empty")
    if chosen:
        incoming.remarks.append(
            f"{table.source}: a {name} is in several batches, so bo took the latest: {listing(sorted(chosen))}."
        )


def _fitting(record: Record, incoming: ResultsTable, index: int, trials: list[Trial]) -> list[Trial]:
    """Those that the row's other cells point to: its batch, its settings, or one's own column such as a plate."""
    row = incoming.rows[index]
    said = {"batch": incoming.others_of(index).get("batch")} | {
        name: row.get(name) for name in (*record.spec.identity, *record.own_columns)
    }

    def agrees(value: Any, old: Any) -> bool:
        return _loosely(value) == _loosely(old) or (old is not None and spellings.could_stand_for(value, old))

    for name, value in said.items():
        trials = [trial for trial in trials if value is not None and agrees(value, trial.get(name))] or trials
    return trials


class _EarlierBatches:
    """Wells come again with each plate. A table that has an earlier plate's results is about that plate."""

    def __init__(self, record: Record, incoming: ResultsTable, name: str, origins: list[Origin]) -> None:
        self.record, self.incoming, self.name = record, incoming, name
        self.origins: dict[int, list[Origin]] = defaultdict(list)  # by the trial that they named
        for origin in (origin for origin in origins if origin.is_latest and record.has_result(origin.values)):
            self.origins[origin.values.get("trial", origin.trial)].append(origin)
        self.rows: dict[str, list[int]] = defaultdict(list)  # by id, while they have no trial
        for index, row in enumerate(incoming.rows):
            if name in row and record.has_result(row):
                self.rows[_loosely(row[name])].append(index)

    def assign(self, trials_by_id: dict[str, list[Trial]]) -> dict[int, Trial]:
        batches: dict[int, list[Trial]] = defaultdict(list)
        for trials in (trials_by_id.get(key, []) for key in self.rows):
            last = max((trial.get("batch", 0) for trial in trials), default=0)
            for trial in (trial for trial in trials if 0 < trial.get("batch", 0) < last):
                batches[trial["batch"]].append(trial)
        assigned = {}
        for batch, trials in sorted(batches.items()):
            agreeing = self._agreeing(trials)
            if agreeing and self._is_about(batch, trials, agreeing):
                for trial in trials:  # a row that does not agree has been corrected, or is late
                    rows = self.rows[_loosely(trial[self.name])]
                    for index in [index for index in rows if agreeing.get(index) is trial] or rows[:1]:
                        assigned[index] = trial
                        rows.remove(index)
        return assigned

    def _agreeing(self, trials: list[Trial]) -> dict[int, Trial]:
        """The rows that have the results of these trials, or of the rows that they got them from."""
        found: dict[int, Trial] = {}
        for trial in trials:
            rows = self.rows[_loosely(trial[self.name])]
            for old in [origin.values for origin in self.origins[trial["trial"]]] or [trial]:
                fitting = (i for i in rows if i not in found and (self._agrees(i, old) or self._agrees(i, trial)))
                if (index := next(fitting, None)) is not None:
                    found[index] = trial
        return found

    def _agrees(self, index: int, old: Trial) -> bool:
        row = self.incoming.rows[index]
        if not (names := [name for name in self.record.spec.measured if name in row and name in old]):
            return row.get("status") == old.get("status") == "failed"
        return all(row[name] == old[name] or spellings.could_stand_for(row[name], old[name]) for name in names)

    def _is_about(self, batch: int, trials: list[Trial], agreeing: dict[int, Trial]) -> bool:
        """Results such as 0 come again too, so only the others count as evidence."""
        measured = self.record.spec.measured
        done = [trial for trial in trials if self.record.has_result(trial)]
        has_the_name = bool(self.incoming.source) and any(
            origin.source == self.incoming.source for trial in done for origin in self.origins[trial["trial"]]
        )
        if has_the_name and len({trial["trial"] for trial in agreeing.values()}) >= len(done):
            return True
        evidence = [
            [t[name] for name in measured if t.get(name)] for t in agreeing.values() if any(map(t.get, measured))
        ]
        if 2 * len(evidence) < sum(any(map(trial.get, measured)) for trial in done):
            return False
        different = len(set(map(tuple, evidence)))
        if any(spellings.is_telling(value) for values in evidence for value in values) or (
            has_the_name and different > 1
        ):
            return True
        if different > 2:
            raise InputError(
                f"{self.incoming.table.where(None)}most of its results are those that batch {batch} has under the same "
                f"{self.name}. If they are for the latest batch, say --again. If not, give the rows their `trial`."
            )
        return False


def _column(record: Record, incoming: ResultsTable, column: str) -> str:
    header = record.header()
    if not (
        name := column if column in header else next((each for each in header if fold(each) == fold(column)), None)
    ):
        advice = hint(column, record.own_columns) if record.own_columns else "Add it there, and fill it in."
        raise InputError(f'--match: trials.csv has no column "{column}". {advice}')
    if name not in incoming.table.header or name in incoming.others:
        raise InputError(
            f'{incoming.table.where(None)}there is no column "{name}" to match by. --rename gives one that name.'
        )
    return name


def _latest(trials: list[Trial]) -> list[Trial]:
    def rank(trial: Trial) -> tuple[int, bool, bool]:
        return trial.get("batch", 0), trial.get("proposed_by") != REPLICATE, trial["status"] != "cancelled"

    top = max(map(rank, trials), default=None)
    return [trial for trial in trials if rank(trial) == top]


def _loosely(value: Any) -> str:
    """Instruments write A01 for A1."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", fold(cells.text(value)))
