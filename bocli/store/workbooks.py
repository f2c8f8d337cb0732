"""A workbook's sheets, as the text that its user sees: with percent signs, units and errors, and without hidden sheets.

Numbers keep all their digits. calamine reads the values, many times faster than any other library, but it does not give
number formats. Those come from a reader of each kind of file.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bocli.errors import InputError
from bocli.store import cells, delimited
from bocli.store.cells import NOT_CALCULATED
from bocli.store.delimited import Line
from bocli.store.table import MOST_BYTES, Merged, check_size, spell
from bocli.words import hint, listing

Place = tuple[int, int]  # a row and a column, from 0

_FORMULA_WITHOUT_A_VALUE = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}%s"


def read_sheet(content: bytes, source: str, expected: set[str], sheet: str | None) -> list[Line]:
    """The rows that are not empty, of the sheet that is named or else of the only one that could be meant."""
    try:
        archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive and sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{source}: unpacks to more than {MOST_BYTES // 2**20} MiB. Save the sheet as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet and sheet not in book.sheet_names:
            raise InputError(f'{source}: has no sheet "{sheet}". {hint(sheet, book.sheet_names)}')
        if not (name := sheet or _choose(book, source, expected)):
            return []
        found = _grid(book, name, source, with_merges=not archive or "content.xml" not in archive.namelist())
        grid = found.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        formats = _xls_formats(content, name) if not archive else _zipped_formats(archive, content, name, source)
        for (row, column), form in formats:
            _show(grid, row, column, form)
    except (CalamineError, BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{source}: cannot be read as a workbook ({error}). Save it as .xlsx or CSV.") from None
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, column), (bottom, _) in found.merged_cell_ranges:
            if top < len(grid) and column < len(grid[top]) and (text := _text(grid[top][column])):
                for below in (row for row in grid[top + 1 : bottom + 1] if column < len(row)):
                    below[column] = Merged(text)
    return _lines(grid)


def _choose(book: CalamineWorkbook, source: str, expected: set[str]) -> str | None:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if len(names := [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]) == 1:
        return names[0]
    tops = {name: _lines(_grid(book, name, source).to_python(nrows=delimited.LOOK_AHEAD)) for name in names}
    filled = {name: lines for name, lines in tops.items() if lines}
    headers = {name: lines[delimited.find_header(lines, expected)][1] for name, lines in filled.items()}
    fitting = [name for name, header in headers.items() if delimited.matches(header, expected)]
    if len(choices := fitting or list(filled)) > 1:
        raise InputError(f"{source}: has the sheets {listing(choices)}. Choose one with --sheet.")
    return choices[0] if choices else None


def _grid(book: CalamineWorkbook, name: str, source: str, *, with_merges: bool = False) -> CalamineSheet:
    grid = book.get_sheet_by_name(name, load_merged_cells=with_merges)
    check_size(source, grid.total_height, grid.total_width)
    return grid


def _lines(grid: list[list[Any]]) -> list[Line]:
    rows = (list(map(_text, row)) for row in grid)
    return [(number, row) for number, row in enumerate(rows, start=1) if any(row)]


def _text(cell: Any) -> str:
    return cell if isinstance(cell, Merged) else cell.value if isinstance(cell, CellError) else spell(cell)


def _show(grid: list[list[Any]], row: int, column: int, form: str) -> None:
    """Put into a cell what its format adds to it."""
    if form == NOT_CALCULATED:  # it may lie outside the cells that have values
        grid += [[] for _ in range(row + 1 - len(grid))]
        grid[row] += [None] * (column + 1 - len(grid[row]))
        grid[row][column] = form if grid[row][column] is None else grid[row][column]
    elif row < len(grid) and column < len(grid[row]) and type(value := grid[row][column]) in (int, float):
        side, is_scaled, suffix = _meaning(form)
        if side or suffix:
            number = float(f"{value * 100:.15g}") if is_scaled else value
            grid[row][column] = side + cells.text(number) + (suffix if suffix in ("%", "") else f" {suffix}")


def _meaning(form: str) -> tuple[str, bool, str]:
    """Of a number format: a < or > before the digits, whether it multiplies by 100, and a % or unit after them."""
    tokens = re.findall(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', form)
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    shown = "".join(token.strip('"').removeprefix("\\") for token in tokens if token[0] not in "_*[")
    side = cells.side_and_number(shown.lstrip())[0]
    if "%" in tokens:
        return side, True, "%"
    last = max(
        (place for place, token in enumerate(tokens) if token in ("0", "#", "?", "General")), default=len(tokens)
    )
    suffix = "".join(
        token.strip('"').removeprefix("\\") for token in tokens[last + 1 :] if token[0] not in "_*["
    ).strip()
    return side, False, suffix if re.match(r"[%°]|[^\W\d_]", suffix) else ""


def _zipped_formats(archive: ZipFile, content: bytes, sheet: str, source: str) -> Iterator[tuple[Place, str]]:
    names = archive.namelist()
    if "content.xml" in names:
        return _ods_formats(archive, sheet)
    if any(name.endswith("workbook.bin") for name in names):
        raise InputError(f"{source}: is a binary workbook, whose number formats bo cannot read. Save it as .xlsx.")
    return _xlsx_formats(archive, content, sheet)


def _xlsx_formats(archive: ZipFile, content: bytes, sheet: str) -> Iterator[tuple[Place, str]]:
    """openpyxl is slow, so it is asked only where the file has something to find."""
    parts = [name for name in archive.namelist() if name.endswith(".xml")]
    styles = b"".join(archive.read(name) for name in parts if "styles" in name)
    codes = (
        ElementTree.fromstring(b"<a>%s</a>" % code).text or "" for code in re.findall(rb'formatCode="([^"]*)"', styles)
    )
    has_formats = re.search(rb'numFmtId="(9|10)"', styles) or any(any(_meaning(code)) for code in codes)
    if not has_formats and not any(_FORMULA_WITHOUT_A_VALUE.search(archive.read(n)) for n in parts if "sheets/" in n):
        return
    import warnings

    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about the parts of a workbook that it does not read
        rows = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)[sheet]
        rows.reset_dimensions()  # some programs write the wrong size
        for cell in (cell for row in rows.iter_rows() for cell in row if cell.value is not None):
            place = cell.row - 1, cell.column - 1
            if cell.data_type == "f":
                yield place, NOT_CALCULATED
            if cell.number_format != "General":
                yield place, cell.number_format


def _xls_formats(content: bytes, sheet: str) -> Iterator[tuple[Place, str]]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise CalamineError(str(error)) from None
    grid = book.sheet_by_name(sheet)
    for row in range(grid.nrows):
        for column, cell in enumerate(grid.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield (row, column), book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""


def _ods_formats(archive: ZipFile, sheet: str) -> Iterator[tuple[Place, str]]:
    """OpenDocument gives a percentage a type of its own, and writes equal neighbours once with their count."""

    def repeats(element: ElementTree.Element, what: str) -> int:
        return int(element.get(_ODF % ("table", f"number-{what}-repeated"), 1))

    tables = ElementTree.fromstring(archive.read("content.xml")).iter(_ODF % ("table", "table"))
    table, row = next(table for table in tables if table.get(_ODF % ("table", "name")) == sheet), 0
    for line in table.iter(_ODF % ("table", "table-row")):
        column = 0
        for cell in line:
            if cell.get(_ODF % ("office", "value-type")) == "percentage":
                for down in range(repeats(line, "rows")):
                    yield from (((row + down, column + right), "0%") for right in range(repeats(cell, "columns")))
            column += repeats(cell, "columns")
        row += repeats(line, "rows")
