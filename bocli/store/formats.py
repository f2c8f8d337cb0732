"""The one reader of users' files: CSV however it was saved, workbooks and JSON."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bocli.errors import InputError
from bocli.retry import retry
from bocli.store import cells, delimited, units
from bocli.store.decoding import decode
from bocli.store.delimited import Line
from bocli.store.table import MOST_BYTES, MOST_CELLS, Table, check_size
from bocli.words import fold, listing, plural

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods, and .xls, begin


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user has said about a file."""

    sheet: str | None = None
    encoding: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)


def read_table(
    path: Path, expected: Iterable[str] = (), how: Reading | None = None, labels: Iterable[str] = ()
) -> Table:
    """`-` is standard input."""
    is_a_file = str(path) != "-"
    table = parse_table(read_bytes(path), path.name if is_a_file else "standard input", expected, how, labels)
    return replace(table, is_a_file=is_a_file)


def read_bytes(path: Path) -> bytes:
    def read() -> bytes | None:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            if str(path) != "-" and path.stat().st_size > MOST_BYTES:
                return None
            return b"".join(islice(iter(lambda: stream.read(2**20), b""), MOST_BYTES // 2**20 + 1))

    try:
        content = retry(read)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if content is None or len(content) > MOST_BYTES:
        raise InputError(f"{path}: is larger than {MOST_BYTES // 2**20} MiB. Split it.")
    return content


def parse_table(
    content: bytes, source: str, expected: Iterable[str] = (), how: Reading | None = None, labels: Iterable[str] = ()
) -> Table:
    """The `expected` column names help to find the header and the delimiter. Labels bear out an encoding."""
    how = how or Reading()
    names = set(map(fold, expected := [*expected, *how.rename]))
    if content.startswith(_WORKBOOKS):
        from bocli.store.workbooks import read_sheet

        table = replace(_shape(source, read_sheet(content, source, names, how.sheet), names), exact=True)
    elif how.sheet:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    else:
        table = _text(decode(content, source, how.encoding, chain(expected, labels)), source, names)
    if how.rename:
        table.rename(how.rename)
    return table


def _text(text: str, source: str, expected: set[str]) -> Table:
    if re.match(r'\s*(\[\s*[{\[\]]|\{\s*["}])', text):
        return _json(text, source)
    check_size(source, max(text.count("\n"), text.count("\r")) - 1, 1)
    check_size(source, max(map(text.count, ",;\t")), 1, most_rows=MOST_CELLS)
    delimiter, lines = delimited.split(text, source, expected)
    return replace(_shape(source, list(lines), expected), delimiter=delimiter)


def _shape(source: str, lines: list[Line], expected: set[str]) -> Table:
    if not lines:
        return Table(source, [], [])
    (header_line, header), *body = lines[delimited.find_header(lines, expected) :]
    body = [line for line in body if line[1] != header]  # files that were joined with cat
    if found_units := _row_of_units(header, body):
        del body[0]
    table = Table(source, [], [], [number for number, _ in body], header_line, units=found_units)
    width = len(header)
    # A delimiter after every row is a habit of the writer. One more cell in a single row has shifted its neighbours.
    shortest = max(width, min((len(row) for _, row in body), default=0))
    for index, (_, row) in enumerate(body):
        if len(row) > shortest or any(row[width:]):
            advice = "Quote a cell that has the delimiter in it, or use a decimal point"
            table.fault(index, f"has {plural(len(row), 'cell')}, but the header has {width}. {advice}")
    named = max(index for index, name in enumerate(header) if name) + 1
    check_size(source, len(body), named)
    used = max([named, *(max(i for i, cell in enumerate(row) if cell) + 1 for _, row in body if any(row[named:]))])
    check_size(source, len(body), used := min(used, width))
    rows = (row if len(row) == used else (row + [""] * used)[:used] for _, row in body)
    columns = zip(*rows, strict=True) if body else [()] * used
    for place, (name, column) in enumerate(zip(header, columns, strict=False), start=1):
        if name or any(column):
            table.header.append(cells.unguard(name) or f"column {place}")
            table.columns.append(list(map(cells.unguard, column)) if "'" in "".join(column) else column)
    return table


def _row_of_units(header: list[str], body: list[Line]) -> dict[str, str]:
    """By column, if the line below the header has nothing but units, and they stand over numbers."""
    if len(body) < 2:
        return {}
    found = {
        place: cell for place, cell in enumerate(body[0][1][: len(header)]) if not cells.is_missing(cell.strip("()[]"))
    }
    for place, cell in found.items():
        below = [row[place] for _, row in body[1 : delimited.LOOK_AHEAD] if place < len(row) and row[place]]
        is_over_numbers = sum(bool(re.match(r"\W?\d", text)) for text in below) > len(below) / 2
        if not is_over_numbers or not (units.is_common(cell) or re.fullmatch(r"\(\D.*\)|\[\D.*\]", cell)):
            return {}
    return {header[place]: cell[1:-1] if cell[0] in "([" else cell for place, cell in found.items()}


def _json(text: str, source: str) -> Table:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            raise ValueError(f"an object repeats a key among {listing(key for key, _ in pairs)}")
        return record

    decoder, gap = json.JSONDecoder(object_pairs_hook=once), re.compile(r"\s*")
    records: list[Any] = []
    position = len(text) - len(text.lstrip())
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
            position = gap.match(text, end).end()  # type: ignore[union-attr]  # it matches nothing too
    except json.JSONDecodeError as error:
        raise InputError(f"{source}:{error.lineno}: is not JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: cannot be read as JSON: {error}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(
            f'{source}: expected a list of objects, or one on each line, such as {{"trial": 1, "y": 2.5}}.'
        )
    return Table.of_records(source, records, range(1, len(records) + 1))
