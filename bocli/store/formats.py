"""The one reader of users' files: CSV however it was saved, workbooks and JSON."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from bocli.errors import InputError
from bocli.retry import retry
from bocli.store import cells, delimited
from bocli.store.delimited import Line
from bocli.store.table import MOST_CELLS, Table, check_size, spell
from bocli.words import fold, hint, listing, plural

MOST_BYTES = 512 * 2**20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods, and .xls, begin


def read_table(
    path: Path, expected: Iterable[str] = (), sheet: str | None = None, rename: Mapping[str, str] | None = None
) -> Table:
    """`-` is standard input. The `expected` column names help to find the header and the delimiter."""
    source = "standard input" if str(path) == "-" else path.name
    table = parse_table(read_bytes(path), source, [*expected, *(rename or ())], sheet)
    if rename:
        table.rename(rename)
    return table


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


def parse_table(content: bytes, source: str, expected: Iterable[str] = (), sheet: str | None = None) -> Table:
    names = set(map(fold, expected))
    if content.startswith(_WORKBOOKS):
        return _shape(source, _worksheet(content, source, names, sheet), names, exact=True)
    if sheet:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    text = decode(content, source)
    if re.match(r'\s*(\[\s*[{\[\]]|\{\s*["}])', text):
        return _json(text, source)
    check_size(source, max(text.count("\n"), text.count("\r")) - 1, 1)
    check_size(source, max(map(text.count, ",;\t")), 1, most_rows=MOST_CELLS)
    return _shape(source, list(delimited.split(text, source, names)), names, exact=False)


def decode(content: bytes, source: str) -> str:
    # With so small a sample nothing looks garbled, so the first encoding that fits every byte wins. Judged by their
    # looks, labels full of symbols can pass for another encoding.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{source}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return text.lstrip("\ufeff")


def _shape(source: str, lines: list[Line], expected: set[str], *, exact: bool) -> Table:
    if not lines:
        return Table(source, [], [])
    (header_line, header), *body = lines[delimited.find_header(lines, expected) :]
    body = [line for line in body if line[1] != header]  # files that were joined with cat
    table = Table(source, [], [], [number for number, _ in body], header_line, exact)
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


def _worksheet(content: bytes, source: str, expected: set[str], sheet: str | None) -> list[Line]:
    from zipfile import BadZipFile, ZipFile

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_WORKBOOKS[0]):
            unpacked = sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist())
            if unpacked > MOST_BYTES:
                raise InputError(f"{source}: unpacks to more than {MOST_BYTES // 2**20} MiB. Save the sheet as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet and sheet not in book.sheet_names:
            raise InputError(f'{source}: has no sheet "{sheet}". {hint(sheet, book.sheet_names)}')
        sheets = {}
        for name in [sheet] if sheet else book.sheet_names:
            grid = book.get_sheet_by_name(name, load_merged_cells=False)
            check_size(source, grid.total_height, grid.total_width)
            rows = enumerate(([spell(cell) for cell in row] for row in grid.to_python(skip_empty_area=False)), start=1)
            sheets[name] = [(number, row) for number, row in rows if any(row)]
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"{source}: cannot be read as a workbook ({error}). Save it as .xlsx or CSV.") from None
    filled = {name: lines for name, lines in sheets.items() if lines}
    fitting = [
        name for name, rows in filled.items() if expected & {*map(fold, rows[delimited.find_header(rows, expected)][1])}
    ]
    if len(choices := fitting or list(filled)) > 1:
        raise InputError(f"{source}: has the sheets {listing(choices)}. Choose one with --sheet.")
    return filled[choices[0]] if choices else []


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
