"""A user's table as text, with the lines that its rows came from and the faults found in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bocli.errors import InputError, refuse
from bocli.store import cells
from bocli.words import fold, hint, listing, sentence

MOST_BYTES = 512 * 2**20
MOST_ROWS = 2_000_000
MOST_COLUMNS = 5000
MOST_CELLS = 50_000_000
HEADER = -1  # in place of a row

_MANY = 3  # faults of one kind, from which on they share a message
_PARTICULARS = re.compile(r'"[^"]*"|-?\d[\d.,e+-]*')


class Merged(str):
    """The text of a workbook's merged cell, in each row below its first."""

    __slots__ = ()


@dataclass
class Table:
    """Stripped text, column by column."""

    source: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int] = ()  # none for a row that was typed as a command's arguments
    header_line: int = 0
    exact: bool = False  # numbers came as numbers, so a point in one is a decimal point
    is_a_file: bool = False
    delimiter: str = ""
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of units below the header
    faults: list[tuple[int, str]] = field(default_factory=list)  # a row, and the cause

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def named(self, name: str) -> list[str]:
        """The columns that a name could mean: its own, or else those that differ only by case and spaces."""
        return [name] if name in self.header else [column for column in self.header if fold(column) == fold(name)]

    def column(self, name: str) -> Sequence[str]:
        return self.columns[self.header.index(name)]

    def put(self, name: str, texts: Sequence[str]) -> None:
        """Replace a column, or add one."""
        if name in self.header:
            self.columns[self.header.index(name)] = texts
        else:
            self.header.append(name)
            self.columns.append(texts)

    def row(self, index: int) -> dict[str, str]:
        return {name: column[index] for name, column in zip(self.header, self.columns, strict=True)}

    def take(self, rows: Sequence[int]) -> "Table":
        columns: list[Sequence[str]] = [[column[row] for row in rows] for column in self.columns]
        return replace(
            self, header=list(self.header), columns=columns, lines=[self.lines[row] for row in rows], faults=[]
        )

    @property
    def faulty(self) -> set[int]:
        """The rows with a fault, and HEADER if that has one."""
        return {row for row, _ in self.faults}

    def refuse_faults(self) -> None:
        """One message for each cause: a row that is wrong all over, or a column that is wrong in one way."""
        by_row: dict[int, list[str]] = {}
        for row, cause in sorted(dict.fromkeys(self.faults), key=lambda fault: fault[0]):
            by_row.setdefault(row, []).append(cause)
        by_kind: dict[str, list[tuple[int, str]]] = {}
        for row, causes in by_row.items():
            if row != HEADER and len(causes) >= _MANY and len(by_row) < len(self) / 2:
                causes[:] = [f"{sentence(causes[0])} {len(causes) - 1} more cells of this row cannot be read either"]
            for cause in causes:
                column, _, rest = cause.partition(": ")
                kind = cause if row == HEADER else _PARTICULARS.sub("", cause) + column * bool(rest)
                by_kind.setdefault(kind, []).append((row, cause))
        messages = []
        for first, *others in by_kind.values():
            if len(others) >= _MANY and self.lines:
                lines = listing(dict.fromkeys(self.lines[row] for row, _ in others))
                first, others = (first[0], f"{sentence(first[1])} The same goes for lines {lines}"), []
            messages += [first, *others]
        messages.sort(key=lambda message: message[0])
        refuse([sentence(self.where(None if row == HEADER else row) + cause) for row, cause in messages])

    def copy(self) -> "Table":
        """To rename and find fault with. The cells are shared."""
        return replace(self, header=list(self.header), columns=list(self.columns), faults=list(self.faults))

    def where(self, row: int | None) -> str:
        """`results.csv:14: ` for a row, or for None the header."""
        line = self.header_line if row is None else self.lines[row] if self.lines else 0
        return f"{self.source}:{line}: " if line else f"{self.source}: " if self.source else ""

    def fault(self, row: int | None, cause: str) -> None:
        self.faults.append((HEADER if row is None else row, cause))

    def rename(self, names: Mapping[str, str]) -> None:
        """An empty new name drops the column."""
        changes: dict[str, str] = {}
        for old, new in names.items():
            if not (meant := self.named(old)):
                raise InputError(f'{self.where(None)}there is no column "{old}" to rename. {hint(old, self.header)}')
            changes |= dict.fromkeys(meant, new)
        self.units = {changes.get(name, name): unit for name, unit in self.units.items()}
        renamed = [(changes.get(name, name), column) for name, column in zip(self.header, self.columns, strict=True)]
        self.header = [name for name, _ in renamed if name]
        self.columns = [column for name, column in renamed if name]

    @classmethod
    def of_records(cls, source: str, records: Sequence[Mapping[str, Any]], lines: Sequence[int] = ()) -> "Table":
        header = list(dict.fromkeys(name for record in records for name in record))
        check_size(source, len(records), len(header))
        return cls.of_columns(source, header, [[record.get(name) for record in records] for name in header], lines)

    @classmethod
    def of_columns(cls, source: str, header: list[str], columns: list[list[Any]], lines: Sequence[int] = ()) -> "Table":
        texts: list[Sequence[str]] = [list(map(spell, column)) for column in columns]
        for name, column in zip(header, texts, strict=True):
            for text in (name, *column) if not "".join([name, *column]).isascii() else ():
                cells.require_text(text, name)
        return cls(source, [name.strip() for name in header], texts, lines, exact=True)


def spell(value: Any) -> str:
    return "" if value != value else cells.text(value).strip().replace("\0", "")


def check_size(source: str, rows: int, columns: int, most_rows: int = MOST_ROWS) -> None:
    if rows > most_rows or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        limits = f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        raise InputError(f"{source}: is too large. A table may have at most {limits}. Split it.")
