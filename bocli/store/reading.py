"""Reading trials.csv and its history into a record."""

import os
from contextlib import suppress

from bocli.retry import retry
from bocli.spec.schema import Spec
from bocli.store import history
from bocli.store.computed import keep_measurements
from bocli.store.formats import read_bytes
from bocli.store.history import History
from bocli.store.merge.loading import load_sheet
from bocli.store.merge.renames import follow_renames
from bocli.store.merge.three_way import merge
from bocli.store.record import FILE, RUNS, Record


def read_content(spec: Spec) -> bytes:
    try:
        retry((spec.folder / FILE).lstat)
    except FileNotFoundError:
        return b""
    return read_bytes(spec.folder / FILE)


def read(spec: Spec) -> Record:
    """Needs no lock: all that the history had confirmed before the file was read has reached the file."""
    size, content = history.size(spec.folder), read_content(spec)
    record = Record(spec, History.read(spec.folder, size, content), content)
    if follow_renames(record, sheet := load_sheet(record)):
        sheet = load_sheet(record)
    numbers = (row["trial"] for row in sheet.rows if "trial" in row)
    record.last_number = max([record.history.last_number, *numbers, *_run_numbers(spec)])
    merge(record, sheet)
    for name, value in spec.earlier.items():
        for trial in record.trials.values():
            if name not in trial and (name in spec.settings or record.has_result(trial)):
                trial[name] = value
    keep_measurements(record)
    record.derive()
    return record


def _run_numbers(spec: Spec) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in retry(lambda: os.listdir(spec.folder / RUNS)) if name.isdecimal()]
    return []
