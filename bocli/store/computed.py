"""An outcome can gain an `expression` in campaign.yaml, or lose it. What was measured for it stays either way."""

import math
from contextlib import suppress

from bocli.store import cells, spellings
from bocli.store.limits import as_a_cell, evaluated
from bocli.store.record import Record


def column_for_measurements(name: str) -> str:
    return f"{name} (measured)"


def keep_measurements(record: Record) -> None:
    """To be called before the record derives its cells, which overwrites the columns of computed outcomes."""
    for name in record.spec.computed if record.trials else ():
        _set_aside(record, name)
    for name in record.spec.measured:
        _take_back(record, name)


def _set_aside(record: Record, name: str) -> None:
    known, trials = record.history.computed, list(record.trials.values())
    was_computed = known is not None and name in known
    computed_before = {trial.get(name) for trial in record.history.trials.values()} if was_computed else set()
    if not (trials := [trial for trial in trials if name in trial and trial[name] not in computed_before]):
        return
    for trial, value in zip(trials, evaluated(record.spec, trials, record.spec.computed[name]), strict=True):
        # Where the history does not say, or has nothing of the cell, only its value can tell.
        is_known = known is not None and not was_computed and name in record.history.trials.get(trial["trial"], ())
        value = int(value != 0) if record.spec.results[name].is_binary and math.isfinite(value) else value
        if isinstance(cell := trial[name], str):
            is_computed = cell == as_a_cell(value)
        else:
            is_computed = math.isclose(cell, value, rel_tol=1e-9) or spellings.could_stand_for(cell, value)
        if is_known or not is_computed:
            trial[column_for_measurements(name)] = cells.text(trial[name])


def _take_back(record: Record, name: str) -> None:
    aside, read = column_for_measurements(name), record.columns[name].reader(frozenset())
    if name not in (record.history.computed or ()):
        return
    for number, trial in record.trials.items():
        if name not in record.typed.get(number, ()):  # a computed value must not pass for a measurement
            trial.pop(name, None)
        with suppress(ValueError):
            if aside in trial and name not in trial and (value := read(trial[aside])) is not None:
                trial[name] = value
                del trial[aside]
    if aside in record.own_columns and not any(aside in trial for trial in record.trials.values()):
        record.own_columns.remove(aside)
