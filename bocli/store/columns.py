"""From a table's text to values, given the columns and labels that a campaign expects."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

from bocli.spec.inputs import Parameter
from bocli.spec.schema import LEADING_COLUMNS, TRAILING_COLUMNS, Spec
from bocli.store import cells, times
from bocli.store.table import Table
from bocli.store.trial import STATUSES, Trial
from bocli.words import fold, hint


@dataclass(frozen=True)
class Column:
    kind: Literal["number", "amount", "serial", "flag", "label", "formula", "time", "text"]
    labels: Collection[str] = ()
    closed: bool = False  # whether any other label is a fault
    alias: str = ""  # another header that means this column

    @classmethod
    def of(cls, parameter: Parameter) -> "Column":
        if not parameter.is_label:
            return cls("number")
        return cls("formula" if parameter.type == "formula" else "label", parameter.values)

    def reader(self, marks: frozenset[str]) -> Callable[[str], Any]:
        """Text to a value or None. Raises ValueError with the cause."""
        readers: dict[str, Callable[[str], Any]] = {
            "number": partial(cells.number, marks=marks),
            "amount": partial(_amount, marks=marks),
            "serial": _serial,
            "flag": cells.flag,
            "time": times.timestamp,
            "text": lambda cell: cell or None,
        }
        return readers.get(self.kind, self.label)

    def label(self, cell: str) -> str | None:
        if not cell or cell in self._exact:
            return cell or None
        # Case is part of a formula (CO is not Co), unless it has plainly been lost.
        if self.kind == "label" or cell.islower() or (cell.isupper() and len(cell) > 2):
            matches = self._loose.get(_loosely(cell), [])
            if len(matches) == 1:
                return matches[0]
        if self.closed:
            raise ValueError(f'"{cell[:60]}" is not one of its values. {hint(cell, self.labels)}')
        return cell

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.labels)

    @cached_property
    def _loose(self) -> dict[str | float, list[str]]:
        groups: dict[str | float, list[str]] = {}
        for label in self._exact:
            groups.setdefault(_loosely(label), []).append(label)
        return groups


def trial_columns(spec: Spec) -> dict[str, Column]:
    """Every column that bo reads in trials.csv, in order."""
    columns = dict.fromkeys(LEADING_COLUMNS, Column("serial")) | {"status": Column("label", STATUSES, closed=True)}
    if "candidate" in spec.identity:
        columns["candidate"] = Column("label")
    for name, parameter in spec.inputs.items():
        plain = Column.of(parameter)
        columns[name] = Column(plain.kind, plain.labels, alias=spec.title(name))
    if spec.fidelity_range:
        columns["fidelity"] = Column("number", alias=spec.fidelity_range[0])
    elif spec.fidelities:
        columns["fidelity"] = Column("label", list(spec.fidelities))
    for name, outcome in spec.results.items():
        columns[name] = Column("flag" if outcome.is_binary else "number", alias=spec.title(name))
    columns |= {f"{name}_sem": Column("amount") for name, outcome in spec.results.items() if not outcome.is_binary}
    columns["trial_cost"] = Column("amount")
    return columns | {
        name: Column("time" if name.endswith("_at") else "text", alias=name.replace("_", " "))
        for name in TRAILING_COLUMNS
    }


def adopt_names(table: Table, columns: Mapping[str, Column], distinct: Collection[str] = ()) -> list[str]:
    """Respell the header as the campaign does, and return the columns that it does not know.

    Tables do tell `Ct` from `CT`. Such a twin of a needed column is a fault, unless it is known to be `distinct` or the
    campaign has it as `Ct (2)`.
    """
    known = {fold(column.alias): name for name, column in columns.items() if column.alias}
    known |= {fold(name): name for name in columns}
    exact, seen = columns.keys() & set(table.header), set[str]()
    for index, written in enumerate(table.header):
        name = written if written in columns else known.get(fold(written), written)
        if name != written and name in exact and (written in distinct or f"{written} (2)" in columns):
            name = written if written in distinct else f"{written} (2)"
        elif name in seen and name in columns:
            table.fault(None, f'"{name}" heads two columns. Remove or rename one')
        while name in seen:
            name = f"{name} (2)"
        seen.add(name)
        table.header[index] = name
    return [name for name in table.header if name not in columns]


def convert(table: Table, columns: Mapping[str, Column]) -> dict[str, list[Any]]:
    """The values of the columns that the table has, with None for missing. Faults are added to the table's."""
    texts = {name: column for name, column in zip(table.header, table.columns, strict=True) if name in columns}
    numeric = [name for name in texts if columns[name].kind in ("number", "amount")]
    marks: dict[str, frozenset[str]] = {}
    if any("," in "".join(texts[name]) for name in numeric):
        own = {name: frozenset(filter(None, map(cells.decimal_mark, set(texts[name])))) for name in numeric}
        anywhere = frozenset().union(*own.values(), "." * table.exact)
        marks = {name: own[name] or anywhere for name in numeric}
    values = {}
    for name, column in texts.items():
        plain = _plain_numbers(column) if columns[name].kind == "number" and not marks else None
        values[name] = plain or _each(table, name, column, columns[name].reader(marks.get(name, frozenset())))
    return values


def rows_of(values: Mapping[str, list[Any]]) -> list[Trial]:
    rows = zip(*values.values(), strict=True)
    return [{name: value for name, value in zip(values, row, strict=True) if value is not None} for row in rows]


def _plain_numbers(column: Sequence[str]) -> list[Any] | None:
    """The usual case, ten times as fast."""
    with suppress(ValueError):
        numbers = [float(cell) if cell else None for cell in column]
        joined = "".join(column)
        if joined.isascii() and "_" not in joined and math.isfinite(sum(filter(None, numbers))):
            return numbers
    return None


def _each(table: Table, name: str, column: Sequence[str], read: Callable[[str], Any]) -> list[Any]:
    values, causes = {}, {}
    for cell in dict.fromkeys(column):
        try:
            values[cell] = read(cell)
        except ValueError as error:
            causes[cell] = str(error)
            if len(causes) > 200:  # more than are ever shown, and each "did you mean" takes time
                break
    for row, cell in enumerate(column if causes else ()):
        if cell in causes:
            table.fault(row, f"{name}: {causes[cell]}")
    return [values.get(cell) for cell in column]


def _amount(cell: str, marks: frozenset[str]) -> float | None:
    if (value := cells.number(cell, marks)) is not None and value < 0:
        raise ValueError(f"{cell} is below 0")
    return value


def _serial(cell: str) -> int | None:
    value = float(cell) if cell.isdecimal() else cells.number(cell)
    if value is not None and not (0 <= value < 1e15 and value.is_integer()):
        raise ValueError(f'"{cell[:60]}" is not a whole number')
    return None if value is None else int(value)


def _loosely(label: str) -> str | float:
    """What survives a spreadsheet, which saves 007 as 7. Long serial numbers do not survive it."""
    with suppress(ValueError):
        if len(label) <= 15 and (value := cells.number(label)) is not None:
            return value
    return fold(label)
