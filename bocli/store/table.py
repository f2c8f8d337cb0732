"""A user's table as text, with the lines that its rows came from and the faults found in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bocli.errors import InputError, refuse
from bocli.store import cells
from bocli.words import fold, hint, sentence

MOST_ROWS = 2_000_000
MOST_COLUMNS = 5000
MOST_CELLS = 50_000_000
HEADER = -1  # in place of a row


@dataclass
class Table:
    """Stripped text, column by column."""

    source: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int] = ()  # none for a row that was typed as a command's arguments
    header_line: int = 0
    exact: bool = False  # numbers came as numbers, so a point in one is a decimal point
    faults: list[tuple[int, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def named(self, name: str) -> list[str]:
        """The columns that a name could mean: its own, or else those that differ only by case and spaces."""
        return [name] if name in self.header else [column for column in self.header if fold(column) == fold(name)]

    def column(self, name: str) -> Sequence[str]:
        return self.columns[self.header.index(name)]

    def row(self, index: int) -> dict[str, str]:
        return {name: column[index] for name, column in zip(self.header, self.columns, strict=True)}

    def take(self, rows: Sequence[int]) -> "Table":
        columns: list[Sequence[str]] = [[column[row] for row in rows] for column in self.columns]
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows], faults=[])

    @property
    def faulty(self) -> set[int]:
        """The rows with a fault, and HEADER if that has one."""
        return {row for row, _ in self.faults}

    def refuse_faults(self) -> None:
        refuse([words for _, words in sorted(self.faults, key=lambda fault: fault[0])])

    def copy(self) -> "Table":
        """To rename and find fault with. The cells are shared."""
        return replace(self, header=list(self.header), faults=list(self.faults))

    def where(self, row: int | None) -> str:
        """`results.csv:14: ` for a row, or for None the header."""
        line = self.header_line if row is None else self.lines[row] if self.lines else 0
        return f"{self.source}:{line}: " if line else f"{self.source}: " if self.source else ""

    def fault(self, row: int | None, cause: str) -> None:
        self.faults.append((HEADER if row is None else row, sentence(self.where(row) + cause)))

    def rename(self, names: Mapping[str, str]) -> None:
        """An empty new name drops the column."""
        changes: dict[str, str] = {}
        for old, new in names.items():
            if not (meant := self.named(old)):
                raise InputError(f'{self.where(None)}there is no column "{old}" to rename. {hint(old, self.header)}')
            changes |= dict.fromkeys(meant, new)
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
