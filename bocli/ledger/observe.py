"""Recording results: all rows or none, and harmless when repeated."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from bocli.errors import InputError
from bocli.ledger.amend import add_note
from bocli.ledger.intake import read_rows
from bocli.ledger.matching import Lookup, awaits, check_that_it_belongs, contains
from bocli.spec.schema import Spec
from bocli.store import cells, spellings, times
from bocli.store.record import Record
from bocli.store.table import HEADER, Table
from bocli.store.trial import IMPORTED, REPLICATE, Trial
from bocli.words import listing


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
    faulty = table.faulty
    known, loose = Lookup(record), []
    for index, row in enumerate(rows if HEADER not in faulty else ()):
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
                needs_a_level = absent == ["fidelity"] and not spec.fidelity_range
                levels = f" The levels are {listing(spec.fidelities)}." if needs_a_level else ""
                raise InputError(f"there is no value for {listing(absent)}, and no trial number.{levels}")
            else:
                loose.append(row)
        except InputError as error:
            table.fault(index, str(error))
    table.refuse_faults()
    _observe_loose(record, known, loose, options, receipt)
    receipt.header = record.header()
    return receipt


def _needed(spec: Spec) -> list[str]:
    settings = [name for name, parameter in spec.settings.items() if parameter.earlier is None]
    return [*settings, *(["fidelity"] if spec.fidelities else [])]


def _observe_numbered(record: Record, known: Lookup, row: Trial, options: Options, receipt: Receipt) -> None:
    spec, number = record.spec, row.pop("trial")
    if (trial := record.trials.get(number)) is None:
        advice = "`bo trials` lists them" if options.typed else "If these numbers are not bo's, say --new"
        raise InputError(f"there is no trial {number}. {advice}")
    if not options.typed:
        for name in row.keys() & trial.keys() - ({*spec.results} if options.overwrite else set()):
            if row[name] != trial[name] and spellings.could_stand_for(row[name], trial[name]):
                row[name] = trial[name]
        check_that_it_belongs(spec, known, row, trial)
    if options.replicate:
        if not record.has_result(row):
            raise InputError(f"a replicate needs a result. Give {spec.measured[0]}=VALUE, or --failed")
        twin = {name: trial[name] for name in (*spec.identity, *spec.conditions) if name in trial} | row
        repeats = (other for other in known.at[known.key(twin)] if other.get("proposed_by") == REPLICATE)
        if not options.again and (same := next((other for other in repeats if contains(spec, other, twin)), None)):
            receipt.unchanged.append(same)
        else:
            receipt.changed.append(record.add(twin | {"proposed_by": REPLICATE, "observed_at": times.now()}))
    elif _merge(record, trial, row, overwrite=options.overwrite):
        receipt.changed.append(trial)
    else:
        receipt.unchanged.append(trial)


def _merge(record: Record, trial: Trial, row: Trial, *, overwrite: bool) -> bool:
    spec, number, before = record.spec, trial["trial"], dict(trial)
    status, note = row.pop("status", None), row.pop("note", None)
    results = {name for name in row if name in spec.results or name.removesuffix("_sem") in spec.results}
    # A suggested setting may be corrected once without ado: until then it was a plan, not a record.
    plan = {*spec.identity, *spec.conditions} if "suggested_at" in trial else set()
    differing = (name for name in row if trial.get(name, row[name]) != row[name])
    clashes = [
        name
        for name in differing
        if name not in (*record.own_columns, "trial_cost")
        and (name not in plan or record.history.was_corrected(number, name))
    ]
    if not overwrite:
        if clashes:
            has = ", ".join(f"{name} = {cells.text(trial[name])}, not {cells.text(row[name])}" for name in clashes)
            raise InputError(
                f"trial {number} already has {has}. Say --overwrite, or --replicate for a second measurement"
            )
        revived = trial["status"] == "failed" and results and not status
        if revived or (trial["status"], status) == ("completed", "failed"):
            raise InputError(f"trial {number} is recorded as {trial['status']}. Say --overwrite to change that")
        if results and results <= trial.keys() and "trial_cost" in trial:  # a requeued job took another time
            row.pop("trial_cost", None)
    for name in clashes:
        trial.pop(f"{name}_sem", None)
    trial |= row
    record.settle(number, [*row, *["status"] * bool(status), *["note"] * bool(note and overwrite)])
    if note and overwrite:
        trial["note"] = note
    elif note:
        add_note(trial, note)
    if status and (overwrite or trial["status"] != "cancelled"):
        trial["status"] = status
    elif overwrite and results and trial["status"] in ("failed", "cancelled"):
        trial["status"] = "partial"  # `derive` settles it
    if any(trial.get(name) != before.get(name) for name in (*results, "status")):
        trial["observed_at"] = times.now(after=trial.get("observed_at"))
    return trial != before


def _observe_loose(record: Record, known: Lookup, rows: list[Trial], options: Options, receipt: Receipt) -> None:
    """Rows without a number. Each trial stands for at most one, so equal rows in one table are replicates."""
    spec, fresh = record.spec, options.again or options.replicate
    whole = [*known.names, "candidate", *spec.conditions, *spec.measured]
    unclaimed: dict[tuple[Any, ...], list[Trial]] = defaultdict(list)
    for trial in () if fresh else reversed(record.rows()):
        unclaimed[tuple(map(trial.get, whole))].append(trial)
    claimed, unmatched, stamp = set(), [], times.now()
    for row in (spec.earlier | row for row in rows):
        same = unclaimed.get(tuple(map(row.get, whole)))
        if same and contains(spec, same[-1], row):
            claimed.add(same[-1]["trial"])
            receipt.unchanged.append(same.pop())
        else:
            unmatched.append(row)
    for point in known.at.values():
        point[:] = [] if fresh else [trial for trial in point if trial["trial"] not in claimed]
    for row in unmatched:
        there = known.at.get(known.key(row), [])
        if match := next((trial for trial in there if contains(spec, trial, row)), None):
            receipt.unchanged.append(match)
        elif match := next((trial for trial in there if awaits(spec, trial, row) and not options.new), None):
            _merge(record, match, row, overwrite=False)
            receipt.changed.append(match)
        else:
            receipt.changed.append(record.add(row | {"proposed_by": IMPORTED, "observed_at": stamp}))
        if match:
            there.remove(match)
