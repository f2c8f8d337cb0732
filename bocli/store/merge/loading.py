"""From the bytes of trials.csv to its rows, with what the history knows to make sense of them."""

import re
from collections import Counter

from bocli.errors import InputError
from bocli.store import results, spellings
from bocli.store.columns import Column, convert, labels_of, rows_of
from bocli.store.computed import column_for_measurements
from bocli.store.formats import parse_table
from bocli.store.header import adopt_names
from bocli.store.merge.sheet import Sheet
from bocli.store.record import FILE, Record
from bocli.store.table import Table
from bocli.words import listing, near_miss

_CONFLICT = re.compile(rb"^<{7} .*?\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7} .*?(?:\n|\Z)", re.MULTILINE | re.DOTALL)


def load_sheet(record: Record) -> Sheet:
    copies: dict[int, int] = {}
    if b"\n>>>>>>> " in record.content and _CONFLICT.search(record.content):
        table, copies = _both_sides(*(_table(record, _CONFLICT.sub(side, record.content)) for side in (rb"\1", rb"\2")))
        record.was_edited = True
    else:
        table = _table(record, record.content)
    # In a file without rows, a column before bo's last one is left from an earlier campaign.yaml.
    first = 0 if len(table) else table.header.index("note") if "note" in table.header else len(table.header)
    record.own_columns = [name for name in table.header[first:] if name not in record.columns]
    results.spread(table, record.columns)
    _undo_number_formats(record, table)
    columns = {name: record.columns.get(name, Column("text")) for name in table.header}
    values = convert(table, columns, is_the_record=True)
    if len(set(numbers := values.get("trial", []))) < len(numbers):
        rows: dict[int, int] = {}
        for index, number in enumerate(numbers):
            if number is not None and rows.setdefault(number, index) != index:
                table.fault(index, f"trial {number} is listed twice. For a new trial, leave its number empty")
    table.refuse_faults()
    return Sheet(table, columns, rows_of(values), copies)


def _table(record: Record, content: bytes) -> Table:
    table = parse_table(content, FILE, record.columns, labels=labels_of(record.columns))
    _mend_garbled_names(record, table)
    for old, new in record.history.renames:  # in a copy from before
        is_ours = new.removesuffix(column_for_measurements("")) in record.columns and old not in record.columns
        if is_ours and old in table.header and new not in table.header:
            table.header[table.header.index(old)] = new
    own = adopt_names(table, record.columns)
    if len(table):
        _check_for_renames(record, table, own)
    return table


def _both_sides(ours: Table, theirs: Table) -> tuple[Table, dict[int, int]]:
    """Of a conflict in git. A row of theirs whose number is taken comes without it, and is among the copies."""
    for table in (ours, theirs):
        table.refuse_faults()
    first, second = (
        [{name: cell for name, cell in table.row(index).items() if cell} for index in range(len(table))]
        for table in (ours, theirs)
    )
    unmatched, taken = Counter(frozenset(row.items()) for row in first), {row.get("trial", "") for row in first}
    rows, lines, copies = first, list(ours.lines), {}
    for row, line in zip(second, theirs.lines, strict=True):
        unmatched[key := frozenset(row.items())] -= 1
        if unmatched[key] < 0:
            if (number := row.get("trial", "")) in taken and number.isdecimal():
                copies[len(rows)] = int(row.pop("trial"))
            rows.append(row)
            lines.append(line)
    header = list(dict.fromkeys([*ours.header, *theirs.header]))
    return Table(
        FILE, header, [[row.get(name, "") for row in rows] for name in header], lines, ours.header_line
    ), copies


def _mend_garbled_names(record: Record, table: Table) -> None:
    suspects = [name for name in table.header if name not in record.columns and re.search(r"[?_]|[^ -~]", name)]
    known = dict.fromkeys([*record.columns, *record.history.columns()] if suspects else ())
    for place, written in enumerate(table.header):
        if written in suspects and written not in known:
            absent = (name for name in known if name not in table.header)
            table.header[place] = next((name for name in absent if spellings.is_garbled(written, name)), written)


def _undo_number_formats(record: Record, table: Table) -> None:
    """`1,234` and `12.3%` have two readings, but not where the history has one of them."""
    if "trial" not in table.header:
        return
    signs = ",%." if table.delimiter == ";" else ",%"
    for place, (name, texts) in enumerate(zip(table.header, table.columns, strict=True)):
        is_numeric = name in record.columns and record.columns[name].kind in ("number", "amount")
        if is_numeric and any(map("".join(texts).__contains__, signs)):
            trials = (record.history.trials.get(int(n), {}) if n.isdecimal() else {} for n in table.column("trial"))
            table.columns[place] = [
                spellings.unformatted(cell, t.get(name)) for cell, t in zip(texts, trials, strict=True)
            ]


def _check_for_renames(record: Record, table: Table, own: list[str]) -> None:
    spec = record.spec
    required = [*(name for name, parameter in spec.inputs.items() if parameter.earlier is None), *spec.measured]
    # bo writes the user's columns last, so one among its own used to be a parameter or an outcome.
    end = table.header.index("proposed_by") if "proposed_by" in table.header else None
    orphans = [name for name in table.header[:end] if name in own and not name.endswith("_sem")]
    if orphans and (absent := [name for name in required if name not in table.header]):
        if record.history.columns() >= {*absent}:  # then it was deleted, and the history has it
            return
        old = near_miss(absent[0], orphans) or orphans[0]
        raise InputError(
            f'{table.where(None)}there is no column for {listing(absent)}, and "{old}" is not in campaign.yaml. '
            f'If it was renamed to "{absent[0]}", rename it in the header too. If not, add the new column.'
        )
