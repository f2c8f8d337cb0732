"""The record: trials.csv as it stands, read beside its history."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bocli.errors import InputError, listing, near_miss
from bocli.spec.schema import Spec
from bocli.store import cells, delimited
from bocli.store.columns import Column, Trial, adopt_names, convert, refuse_faults, rows_of, trial_columns
from bocli.store.history import History
from bocli.store.table import Table, parse_table, read_bytes

FILE = "trials.csv"
RUNS = "runs"


@dataclass
class Record:
    spec: Spec
    history: History
    content: bytes  # of trials.csv, as it was read
    trials: dict[int, Trial] = field(default_factory=dict)
    own_columns: list[str] = field(default_factory=list)  # the user's, and those of removed parameters
    lost: dict[int, Trial] = field(default_factory=dict)  # cells and rows that the history has and the file has not
    last_number: int = 0
    key: tuple[str, list[int]] | None = None  # of the batch that is being added

    def rows(self, *statuses: str) -> list[Trial]:
        return [trial for _, trial in sorted(self.trials.items()) if not statuses or trial["status"] in statuses]

    def add(self, trial: Trial) -> Trial:
        self.last_number += 1
        self.trials[self.last_number] = added = {"status": "pending"} | trial | {"trial": self.last_number}
        return added

    def header(self) -> list[str]:
        used = set().union(*self.trials.values(), ["trial_cost"] * bool(self.spec.fidelities))
        known = trial_columns(self.spec)
        optional = {name for name, column in known.items() if column.kind == "amount"}
        own = dict.fromkeys([*self.own_columns, *sorted(used - known.keys())])
        return [*(name for name in known if name in used or name not in optional), *own]

    def text(self) -> str:
        return delimited.write(self.header(), self.rows())

    def has_result(self, trial: Trial) -> bool:
        return trial.get("status") == "failed" or any(name in trial for name in self.spec.measured)

    def derive(self) -> None:
        """Bring the cells that follow from others up to date: computed outcomes, and statuses."""
        spec, trials = self.spec, list(self.trials.values())
        for name, expression in spec.computed.items() if trials else ():
            values = expression(values_of(spec, trials, expression.names))
            for trial, value in zip(
                trials, values.tolist() if values.ndim else [values.item()] * len(trials), strict=True
            ):
                trial.pop(name, None)
                if math.isfinite(value):
                    trial[name] = int(value != 0) if spec.results[name].is_binary else float(f"{value:.12g}")
        measured = set(spec.measured)
        for trial in trials:
            if trial.get("status") not in ("failed", "cancelled"):
                count = len(measured.intersection(trial))
                trial["status"] = "completed" if count == len(measured) else "partial" if count else "pending"


def values_of(spec: Spec, trials: list[Trial], names: tuple[str, ...]) -> dict[str, list[Any]]:
    """Columns, as expressions take them."""
    labels = {name for name, parameter in spec.inputs.items() if parameter.is_label}
    return {name: [trial.get(name, "" if name in labels else math.nan) for trial in trials] for name in names}


def read_content(spec: Spec) -> bytes:
    return read_bytes(spec.folder / FILE) if os.path.lexists(spec.folder / FILE) else b""


def read(spec: Spec) -> Record:
    """Needs no lock. The history is read first, so all that it confirms has reached the file."""
    record = Record(spec, History.read(spec.folder), read_content(spec))
    columns = trial_columns(spec)
    table = parse_table(record.content, FILE, columns)
    own = adopt_names(table, columns)
    if len(table):
        record.own_columns = own
        _check_for_renames(record, table)
    rows = rows_of(convert(table, columns | dict.fromkeys(own, Column("text"))))
    unnumbered = []
    for index, row in enumerate(rows):
        old = record.history.trials.get(row.get("trial", -1))
        if old and old != row:
            _keep_old_spellings(
                row, old, dict(zip(table.header, (c[index] for c in table.columns), strict=True)), columns
            )
        if "trial" not in row or (old and _is_another_trial(spec, row, old)):
            unnumbered.append(row)
        elif record.trials.setdefault(row["trial"], row) is not row:
            table.fault(index, f"trial {row['trial']} is listed twice. For a new trial, leave its number empty")
    refuse_faults(table)
    record.last_number = max([record.history.last_number, *record.trials, *_run_numbers(spec)])
    for row in unnumbered:
        record.add(row)
    for name, value in spec.earlier.items():
        for trial in record.trials.values():
            if name not in trial and (name in spec.settings or record.has_result(trial)):
                trial[name] = value
    record.derive()
    record.lost = {
        number: gone for number, old in record.history.trials.items() if (gone := _lost(record, number, old))
    }
    return record


def _check_for_renames(record: Record, table: Table) -> None:
    spec = record.spec
    required = [*(name for name, parameter in spec.inputs.items() if parameter.earlier is None), *spec.measured]
    # bo writes the user's columns last, so one among its own used to be a parameter or an outcome.
    end = table.header.index("proposed_by") if "proposed_by" in table.header else None
    orphans = [name for name in table.header[:end] if name in record.own_columns and not name.endswith("_sem")]
    if orphans and (absent := [name for name in required if name not in table.header]):
        old = near_miss(absent[0], orphans) or orphans[0]
        raise InputError(
            f'{table.where(None)}there is no column for {listing(absent)}, and "{old}" is not in campaign.yaml. '
            f'If it was renamed to "{absent[0]}", rename it in the header too. If not, add the new column.'
        )


def _keep_old_spellings(row: Trial, old: Trial, texts: dict[str, str], columns: dict[str, Column]) -> None:
    for name in row.keys() & old.keys():
        if row[name] == old[name] or (column := columns.get(name, Column("text"))).kind in ("serial", "flag"):
            continue
        if column.kind == "time":
            same = any(
                str(old[name]).startswith(time.removesuffix(":00Z").removesuffix("T00:00"))
                for time in cells.moments(texts[name])
            )
        elif column.kind in ("number", "amount"):
            same = not isinstance(old[name], str) and cells.is_respelt(texts[name], old[name])
        else:
            same = cells.is_respelt(texts[name], cells.text(old[name]))
        if same:
            row[name] = old[name] if column.kind in ("number", "amount") else cells.text(old[name])


def _is_another_trial(spec: Spec, row: Trial, old: Trial) -> bool:
    """Someone typed a new row into a stale copy, under a number that bo had given out meanwhile."""
    stamps = ("proposed_by", "suggested_at", "observed_at")
    typed = not any(name in row for name in stamps) and any(name in old for name in stamps)
    return typed and any(
        cells.text(row[name]) != cells.text(old[name]) for name in spec.identity if name in row and name in old
    )


def _lost(record: Record, number: int, old: Trial) -> Trial:
    row = record.trials.get(number)
    if row is None or row == old:
        return {} if row else old
    earlier = record.history.superseded
    gone = {
        name: value
        for name, value in old.items()
        if name not in row or (row[name] != value and row[name] in earlier.get((number, name), ()))
    }
    if old.get("status") == "failed" and row["status"] == "pending":
        gone["status"] = "failed"
    elif row["status"] != "pending":
        gone.pop("status", None)
    return gone if record.has_result(gone) else {}


def _run_numbers(spec: Spec) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in os.listdir(spec.folder / RUNS) if name.isdecimal()]
    return []
