"""Reading trials.csv and its history into a record."""

import os
import re
from contextlib import suppress

from bocli.errors import InputError
from bocli.retry import retry
from bocli.spec.schema import Spec
from bocli.store import history, spellings
from bocli.store.columns import Column, adopt_names, convert, rows_of
from bocli.store.computed import keep_measurements
from bocli.store.formats import parse_table, read_bytes
from bocli.store.history import History
from bocli.store.merge.sheet import Sheet
from bocli.store.merge.three_way import merge
from bocli.store.record import FILE, RUNS, Record
from bocli.store.table import Table
from bocli.words import listing, near_miss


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
    sheet = _read_sheet(record)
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


def _read_sheet(record: Record) -> Sheet:
    if b"\n>>>>>>> " in record.content and (mark := re.search(rb"^<<<<<<< ", record.content, re.MULTILINE)):
        line = record.content.count(b"\n", 0, mark.start()) + 1
        raise InputError(
            f"{FILE}:{line}: has a conflict from git. Keep either side here and both sides in {history.FILE}, "
            "and `bo restore` merges them."
        )
    table = parse_table(record.content, FILE, record.columns)
    _mend_garbled_names(record, table)
    own = adopt_names(table, record.columns)
    if len(table):
        record.own_columns = own
        _check_for_renames(record, table)
    columns = {name: record.columns.get(name, Column("text")) for name in table.header}
    values = convert(table, columns)
    if len(set(numbers := values.get("trial", []))) < len(numbers):
        first: dict[int, int] = {}
        for index, number in enumerate(numbers):
            if number is not None and first.setdefault(number, index) != index:
                table.fault(index, f"trial {number} is listed twice. For a new trial, leave its number empty")
    table.refuse_faults()
    return Sheet(table, columns, rows_of(values))


def _mend_garbled_names(record: Record, table: Table) -> None:
    suspects = [name for name in table.header if name not in record.columns and not re.fullmatch(r"[ ->@-^`-~]*", name)]
    known = dict.fromkeys([*record.columns, *set().union(*record.history.trials.values())] if suspects else ())
    for place, written in enumerate(table.header):
        if written in suspects and written not in known:
            absent = (name for name in known if name not in table.header)
            table.header[place] = next((name for name in absent if spellings.is_garbled(written, name)), written)


def _check_for_renames(record: Record, table: Table) -> None:
    spec = record.spec
    required = [*(name for name, parameter in spec.inputs.items() if parameter.earlier is None), *spec.measured]
    # bo writes the user's columns last, so one among its own used to be a parameter or an outcome.
    end = table.header.index("proposed_by") if "proposed_by" in table.header else None
    orphans = [name for name in table.header[:end] if name in record.own_columns and not name.endswith("_sem")]
    if orphans and (absent := [name for name in required if name not in table.header]):
        recorded = set().union(*record.history.trials.values())
        if recorded >= {*absent} and recorded >= {*orphans}:  # then it was deleted, and the history has it
            return
        old = near_miss(absent[0], orphans) or orphans[0]
        raise InputError(
            f'{table.where(None)}there is no column for {listing(absent)}, and "{old}" is not in campaign.yaml. '
            f'If it was renamed to "{absent[0]}", rename it in the header too. If not, add the new column.'
        )


def _run_numbers(spec: Spec) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in retry(lambda: os.listdir(spec.folder / RUNS)) if name.isdecimal()]
    return []
