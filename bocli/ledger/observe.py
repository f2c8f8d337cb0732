"""Recording results: all rows or none, and harmless when repeated."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from bocli.errors import InputError, listing
from bocli.ledger.amend import restore_trial
from bocli.ledger.intake import read_rows
from bocli.spec.schema import Spec
from bocli.store import cells
from bocli.store.columns import Trial, refuse_faults
from bocli.store.record import Record
from bocli.store.table import Table

IMPORTED = "user"
REPLICATE = "replicate"


@dataclass(frozen=True, kw_only=True)
class Options:
    overwrite: bool = False  # replace values that differ
    replicate: bool = False  # each row is one more measurement, in a row of its own
    new: bool = False  # ignore the `trial` column
    again: bool = False  # add rows that are already there
    typed: bool = False  # the trial was named by hand, so inputs that differ are the settings really used


@dataclass
class Receipt:
    changed: list[Trial] = field(default_factory=list)
    unchanged: list[Trial] = field(default_factory=list)
    blank: int = 0  # rows without a result
    remarks: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)  # of trials.csv


def observe(record: Record, table: Table, options: Options) -> Receipt:
    spec, receipt = record.spec, Receipt()
    table = table.copy()
    rows, unknown = read_rows(record, table, wanted=[*spec.inputs, *spec.measured], ignored=["trial"] * options.new)
    if unknown:
        receipt.remarks.append(f"{table.where(None)}left out, as not in the campaign: {listing(unknown)}.")
    if not options.typed and not table.faults and not {*spec.measured, "status"} & {*table.header}:
        table.fault(None, f"has no column of results. Expected {listing(spec.measured)}")
    faulty = {index for index, _ in table.faults}
    known, loose = _Points(record), []
    for index, row in enumerate(rows if -1 not in faulty else ()):
        status = row.pop("status", None)
        row |= {"status": status} if status in ("failed", "cancelled") else {}
        try:
            if index in faulty:
                continue
            if not (record.has_result(row) or status == "cancelled" or ("trial" in row and options.typed)):
                if options.typed:
                    raise InputError(f"there is no result. Give {spec.measured[0]}=VALUE, or --failed")
                receipt.blank += 1
            elif "trial" in row:
                _observe_numbered(record, known, row, options, receipt)
            elif absent := [name for name in _needed(spec) if name not in row]:
                levels = f" The levels are {listing(spec.fidelities)}." * (
                    absent == ["fidelity"] and not spec.fidelity_range
                )
                raise InputError(f"there is no value for {listing(absent)}, and no trial number.{levels}")
            else:
                loose.append(row)
        except InputError as error:
            table.fault(index, str(error))
    refuse_faults(table)
    _observe_loose(record, known, loose, options, receipt)
    receipt.header = record.header()
    return receipt


class _Points:
    """The trials by their inputs and by their batch."""

    def __init__(self, record: Record) -> None:
        self.names = [*record.spec.settings, *(["fidelity"] if record.spec.fidelities else [])]
        self.at: dict[tuple[Any, ...], list[Trial]] = defaultdict(list)
        self.batches: dict[int, list[Trial]] = defaultdict(list)
        for trial in record.rows():
            self.at[self.key(trial)].append(trial)
            self.batches[trial.get("batch", -trial["trial"])].append(trial)

    def key(self, row: Trial) -> tuple[Any, ...]:
        return tuple(map(row.get, self.names))


def _needed(spec: Spec) -> list[str]:
    settings = [name for name, parameter in spec.settings.items() if parameter.earlier is None]
    return [*settings, *(["fidelity"] if spec.fidelities else [])]


def _observe_numbered(record: Record, known: _Points, row: Trial, options: Options, receipt: Receipt) -> None:
    spec, number = record.spec, row.pop("trial")
    restore_trial(record, number)
    if (trial := record.trials.get(number)) is None:
        advice = "`bo trials` lists them" if options.typed else "If these numbers are not bo's, say --new"
        raise InputError(f"there is no trial {number}. {advice}")
    if not options.typed:
        for name in row.keys() & trial.keys() - ({*spec.results} if options.overwrite else set()):
            if row[name] != trial[name] and cells.is_respelt(cells.text(row[name]), trial[name]):
                row[name] = trial[name]
        _check_that_it_belongs(spec, known, row, trial)
    if options.replicate:
        if not record.has_result(row):
            raise InputError(f"a replicate needs a result. Give {spec.measured[0]}=VALUE, or --failed")
        twin = {name: trial[name] for name in (*spec.identity, *spec.conditions) if name in trial} | row
        repeats = (other for other in known.at[known.key(twin)] if other.get("proposed_by") == REPLICATE)
        if not options.again and (same := next((other for other in repeats if _contains(spec, other, twin)), None)):
            receipt.unchanged.append(same)
        else:
            receipt.changed.append(record.add(twin | {"proposed_by": REPLICATE, "observed_at": cells.now()}))
    else:
        (receipt.changed if _merge(record, trial, row, overwrite=options.overwrite) else receipt.unchanged).append(
            trial
        )


def _merge(record: Record, trial: Trial, row: Trial, *, overwrite: bool) -> bool:
    spec, number, before = record.spec, trial["trial"], dict(trial)
    status, note = row.pop("status", None), row.pop("note", None)
    results = {name for name in row if name in spec.results or name.removesuffix("_sem") in spec.results}
    # A suggested setting may be corrected once without ado: until then it was a plan, not a record.
    planned = {name for name in (*spec.identity, *spec.conditions) if (number, name) not in record.history.superseded}
    free = {*record.own_columns, "trial_cost", *(planned if "suggested_at" in trial else ())}
    clashes = [name for name in row if trial.get(name, row[name]) != row[name] and name not in free]
    if not overwrite:
        if clashes:
            has = ", ".join(f"{name} = {cells.text(trial[name])}, not {cells.text(row[name])}" for name in clashes)
            raise InputError(
                f"trial {number} already has {has}. Say --overwrite, or --replicate for a second measurement"
            )
        if (trial["status"], status) == ("completed", "failed") or (
            trial["status"] == "failed" and results and not status
        ):
            raise InputError(f"trial {number} is recorded as {trial['status']}. Say --overwrite to change that")
        if results and results <= trial.keys() and "trial_cost" in trial:  # a requeued job took another time
            row.pop("trial_cost", None)
    for name in clashes:
        trial.pop(f"{name}_sem", None)
    trial |= row
    if note and note not in trial.get("note", ""):
        trial["note"] = note if overwrite or "note" not in trial else f"{trial['note']}; {note}"
    if status and (overwrite or trial["status"] != "cancelled"):
        trial["status"] = status
    elif overwrite and results and trial["status"] in ("failed", "cancelled"):
        trial["status"] = "partial"  # `derive` settles it
    if any(trial.get(name) != before.get(name) for name in (*results, "status")):
        trial["observed_at"] = cells.now()
    return trial != before


def _check_that_it_belongs(spec: Spec, known: _Points, row: Trial, trial: Trial) -> None:
    """A column that was sorted on its own, or another campaign's numbering, must not pass for corrected settings."""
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

    neighbours = [*known.at.get(known.key(trial | row), ()), *known.batches[trial.get("batch", -trial["trial"])]]
    nearest = min(neighbours, key=distance, default=trial)
    another = distance(nearest) < distance(trial) / 2
    if another or distance(trial) > 0.2 or {"candidate", "fidelity"} & {*differing}:
        name = max(differing, key=lambda name: gap(name, trial))
        has = f"trial {trial['trial']} has {name} = {cells.text(trial[name])}, not {cells.text(row[name])}"
        whose = f": this looks like trial {nearest['trial']}" if another else ""
        raise InputError(
            f"{has}{whose}. Correct the number, say --new, or record the setting used with `bo observe -t`"
        )


def _observe_loose(record: Record, known: _Points, rows: list[Trial], options: Options, receipt: Receipt) -> None:
    """Rows without a number. Each trial stands for at most one, so equal rows in one table are replicates."""
    spec, fresh = record.spec, options.again or options.replicate
    whole = [*known.names, "candidate", *spec.conditions, *spec.measured]
    unclaimed: dict[tuple[Any, ...], list[Trial]] = defaultdict(list)
    for trial in () if fresh else reversed(record.rows()):
        unclaimed[tuple(map(trial.get, whole))].append(trial)
    claimed, unmatched, stamp = set(), [], cells.now()
    for row in (spec.earlier | row for row in rows):
        same = unclaimed.get(tuple(map(row.get, whole)))
        if same and _contains(spec, same[-1], row):
            claimed.add(same[-1]["trial"])
            receipt.unchanged.append(same.pop())
        else:
            unmatched.append(row)
    for point in known.at.values():
        point[:] = [] if fresh else [trial for trial in point if trial["trial"] not in claimed]
    for row in unmatched:
        there = known.at.get(known.key(row), [])
        if match := next((trial for trial in there if _contains(spec, trial, row)), None):
            receipt.unchanged.append(match)
        elif match := next((trial for trial in there if _awaits(spec, trial, row) and not options.new), None):
            _merge(record, match, row, overwrite=True)
            receipt.changed.append(match)
        else:
            receipt.changed.append(record.add(row | {"proposed_by": IMPORTED, "observed_at": stamp}))
        if match:
            there.remove(match)


def _contains(spec: Spec, trial: Trial, row: Trial) -> bool:
    return all(
        trial.get(name) == row[name]
        for name in (*spec.identity, *spec.conditions, *spec.measured, "status")
        if name in row
    )


def _awaits(spec: Spec, trial: Trial, row: Trial) -> bool:
    agrees = all(trial.get(name, row[name]) == row[name] for name in ("candidate", *spec.measured) if name in row)
    return agrees and trial["status"] in ("pending", "partial")
