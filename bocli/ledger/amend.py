"""Withdrawing trials, and settling the differences between trials.csv and what was recorded."""

from collections.abc import Iterable
from dataclasses import dataclass

from bocli.errors import InputError
from bocli.ledger import differences
from bocli.store import times
from bocli.store.history import applied
from bocli.store.record import Record
from bocli.store.trial import Trial
from bocli.words import listing


@dataclass(frozen=True)
class Settled:
    numbers: list[int]
    dropped: list[int]  # those of them that are not in the record now
    clashes: list[str]  # the cells for which either side had a value, in words


def cancel(record: Record, numbers: Iterable[int], older_than: float | None = None, note: str = "") -> list[Trial]:
    """The trials that this withdrew. `older_than`, in seconds, adds the pending ones of that age."""
    numbers = list(numbers)
    if unknown := [number for number in numbers if number not in record.trials]:
        raise InputError(f"there is no trial {listing(unknown)}. `bo trials` lists them. Nothing was cancelled.")
    for trial in record.rows("pending") if older_than is not None else ():
        if (age := times.age(trial.get("suggested_at"))) is not None and age >= (older_than or 0):
            numbers.append(trial["trial"])
    for number in numbers:
        record.settle(number, ["status"])
    chosen = [record.trials[n] for n in dict.fromkeys(numbers) if record.trials[n]["status"] != "cancelled"]
    for trial in chosen:
        trial["status"] = "cancelled"
        if note.strip():
            add_note(trial, note.strip())
    return chosen


def add_note(trial: Trial, note: str) -> None:
    """After those that it has, unless it is one of them."""
    if f"; {note}; " not in f"; {trial.get('note', '')}; ":
        trial["note"] = "; ".join(filter(None, [trial.get("note"), note]))


def restore(record: Record, numbers: Iterable[int] = (), *, accept: bool) -> Settled:
    """Put what was recorded back into the file, or with `accept` record what the file has. No numbers means all."""
    amiss = {*record.differences, *record.removed, *(() if accept else record.undone)}
    if unknown := [number for number in numbers if number not in amiss and number not in record.trials]:
        raise InputError(f"there is no trial {listing(unknown)}. `bo trials` lists them. Nothing was changed.")
    chosen = sorted(amiss.intersection(numbers) if numbers else amiss)
    clashes = [words for number in chosen for words in differences.clashes(record, number)]
    for number in chosen:
        if number in record.differences:
            saved = record.as_saved(number)
            # The history keeps the file's side either way.
            if typed := {name: value for name, value in record.differences.pop(number).items() if value is not None}:
                record.typed[number] = record.typed.get(number, {}) | typed
            if accept and saved:
                record.trials[number] = {"status": "pending"} | saved
            elif accept:
                del record.trials[number]
        if (removed := record.removed.pop(number, None)) and not accept:
            record.trials[number] = applied(record.trials.get(number, {}), removed)
    return Settled(chosen, [number for number in chosen if number not in record.trials], clashes)
