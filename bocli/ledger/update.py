"""Adding what a row says to the trial that it is about."""

from collections.abc import Collection

from bocli.errors import InputError
from bocli.ledger.amend import add_note
from bocli.store import cells, times
from bocli.store.record import Record
from bocli.store.trial import VERDICTS, Trial


def update(record: Record, trial: Trial, row: Trial, *, overwrite: bool, free: Collection[str] = ()) -> bool:
    """Whether that changed anything. Without `overwrite`, only the `free` cells may lose a value."""
    spec, number, before = record.spec, trial["trial"], dict(trial)
    status, note = row.get("status"), row.get("note")
    row = {name: value for name, value in row.items() if name not in ("trial", "status", "note")}
    results = {name for name in row if name in spec.results or name.removesuffix("_sem") in spec.results}
    # A suggested setting may be corrected once without ado: until then it was a plan, not a record.
    plan = {*spec.identity, *spec.conditions} if "suggested_at" in trial else set()
    differing = (name for name in row if trial.get(name, row[name]) != row[name] and name not in free)
    clashes = [name for name in differing if name not in plan or record.history.was_corrected(number, name)]
    if not overwrite:
        if clashes:
            has = ", ".join(f"{name} = {cells.text(trial[name])}, not {cells.text(row[name])}" for name in clashes)
            raise InputError(
                f"trial {number} already has {has}. Say --overwrite, or --replicate for a second measurement"
            )
        is_revived = trial["status"] == "failed" and not status and results - trial.keys()
        if is_revived or (trial["status"], status) == ("completed", "failed"):
            raise InputError(f"trial {number} is recorded as {trial['status']}. Say --overwrite to change that")
    for name in clashes:
        trial.pop(f"{name}_sem", None)
    trial |= row
    record.settle(number, [*row, *["status"] * bool(status), *["note"] * bool(note and overwrite)])
    if note and (overwrite or "note" in free):
        trial["note"] = note
    elif note:
        add_note(trial, note)
    if status and (overwrite or trial["status"] != "cancelled"):
        trial["status"] = status
    elif overwrite and results & spec.results.keys() and trial["status"] in VERDICTS:
        trial["status"] = "partial"  # `derive` settles it
    if any(trial.get(name) != before.get(name) for name in (*results, "status")):
        trial["observed_at"] = times.now(after=trial.get("observed_at"))
    return trial != before
