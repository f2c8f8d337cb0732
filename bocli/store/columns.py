"""From a table's text to values, given the columns and labels that a campaign expects."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

from bocli.spec.inputs import Parameter
from bocli.spec.schema import LEADING_COLUMNS, TRAILING_COLUMNS, Spec
from bocli.store import cells, smiles, times, units
from bocli.store.table import Table
from bocli.store.trial import STATUSES, Trial
from bocli.words import fold, hint, listing

_NAMES_NO_LIMIT = re.compile(
    r"n\.?[ /]?d\.?|b\.?[dq]\.?l\.?|b?lo[dq]|not detected|below .{1,30}|traces?", re.IGNORECASE
)


@dataclass(frozen=True)
class Column:
    kind: Literal["number", "amount", "serial", "flag", "label", "formula", "molecule", "time", "text"]
    labels: Collection[str] = ()
    closed: bool = False  # whether any other label is a fault
    alias: str = ""  # another header that means this column
    unit: str = ""
    stem: str = ""  # its name without the unit, if the unit is part of the name
    is_result: bool = False  # that is measured
    takes_limits: bool = False  # such as <0.1
    named: Mapping[str, str] = field(default_factory=dict)  # the SMILES of the molecules that go by a name
    is_typed_in: bool = False  # and not read from the record, where a label that was once right has to stay readable

    @classmethod
    def numeric(cls, name: str, unit: str | None, *, is_result: bool = False) -> "Column":
        """A name such as `time (min)` declares a unit too."""
        stem, named = units.of_header(name)
        if not unit and units.is_common(named):
            return cls("number", unit=named, stem=stem, is_result=is_result, takes_limits=is_result)
        alias = f"{name} ({unit})" if unit else ""
        return cls("number", alias=alias, unit=unit or "", is_result=is_result, takes_limits=is_result)

    @classmethod
    def of(cls, name: str, parameter: Parameter) -> "Column":
        if not parameter.is_label:
            return cls.numeric(name, parameter.unit)
        return cls(
            parameter.type if parameter.type == "formula" or parameter.type == "molecule" else "label",
            parameter.values,
            alias=f"{name} ({parameter.unit})" if parameter.unit else "",
            named=parameter.values if isinstance(parameter.values, dict) else {},
        )

    def reader(self, marks: frozenset[str]) -> Callable[[str], Any]:
        """Text to a value or None. Raises ValueError with the cause."""
        readers: dict[str, Callable[[str], Any]] = {
            "number": partial(_result if self.takes_limits else _quantity, marks=marks, unit=self.unit),
            "amount": partial(_amount, marks=marks, unit=self.unit),
            "serial": _serial,
            "flag": cells.flag,
            "time": times.timestamp,
            "text": lambda cell: cell or None,
        }
        return readers.get(self.kind, self.label)

    def label(self, cell: str) -> str | None:
        if not cell or cell in self._exact:
            return cell or None
        if self.kind == "molecule":
            return self._molecule(cell) if self.labels else cell
        # Case is part of a formula (CO is not Co), unless it has plainly been lost.
        if self.kind == "label" or cell.islower() or (cell.isupper() and len(cell) > 2):
            matches = self._loose.get(_loosely(cell), [])
            if len(matches) == 1:
                return matches[0]
        if self.closed:
            raise ValueError(f'"{cell[:60]}" is not one of its values. {hint(cell, self.labels)}')
        return cell

    def _molecule(self, cell: str) -> str:
        """A name in any letter case, or any spelling of the SMILES."""
        structure, names = None, [name for name in self.named if fold(name) == fold(cell)]
        try:
            structure = smiles.canonical(cell)
        except ValueError:
            if not self.named and self.is_typed_in:
                raise
        labels = self._by_structure.get(structure or "") or names  # CO is methanol, though cobalt may be named Co
        if labels[1:] and labels[1] in self.named:
            raise ValueError(f'"{cell[:60]}" could be {listing(labels)}. Give the name')
        if not labels and self.closed:
            advice = hint(cell, self.named) if not structure else "Add it to its `values` in campaign.yaml"
            raise ValueError(f'"{cell[:60]}" is not one of its {"molecules" if structure else "values"}. {advice}')
        if not labels and structure:
            self._by_structure[structure] = [cell]
        return labels[0] if labels else cell

    @cached_property
    def _by_structure(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for label in self.labels:
            with suppress(ValueError):  # which is reported where it is declared
                groups.setdefault(smiles.canonical(self.named.get(label, label)), []).append(label)
        return groups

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
    columns |= {name: Column.of(name, parameter) for name, parameter in spec.inputs.items()}
    if spec.fidelity_range:
        columns["fidelity"] = Column("number", alias=spec.fidelity_range[0])
    elif spec.fidelities:
        columns["fidelity"] = Column("label", list(spec.fidelities))
    for name, outcome in spec.results.items():
        number = Column.numeric(name, outcome.unit, is_result=not outcome.expression)
        columns[name] = replace(
            number, kind="flag" if outcome.is_binary else "number", takes_limits=not outcome.is_binary
        )
    for name in (name for name, outcome in spec.results.items() if not outcome.is_binary):
        columns[f"{name}_sem"] = Column("amount", unit=columns[name].unit)
    columns["trial_cost"] = Column("amount")
    return columns | {
        name: Column("time" if name.endswith("_at") else "text", alias=name.replace("_", " "))
        for name in TRAILING_COLUMNS
    }


def labels_of(columns: Mapping[str, Column]) -> list[str]:
    return [label for column in columns.values() for label in column.labels]


def convert(table: Table, columns: Mapping[str, Column], *, is_the_record: bool = False) -> dict[str, list[Any]]:
    """The values of the columns that the table has, with None for missing. Faults are added to the table's.

    The record's own numbers have no percent signs, so there a fraction beside one is no reason for doubt.
    """
    texts = {name: column for name, column in zip(table.header, table.columns, strict=True) if name in columns}
    numeric = [name for name in texts if columns[name].kind in ("number", "amount")]
    marks = _decimal_marks(table, {name: texts[name] for name in numeric})
    values = {}
    for name, column in texts.items():
        plain = _plain_numbers(column) if columns[name].kind == "number" and not marks else None
        values[name] = plain or _each(table, name, column, columns[name], marks.get(name, frozenset()))
        if not plain and name in numeric and "%" in columns[name].unit and not is_the_record:
            _doubt_fractions(table, name, column, values[name])
    return values


def _decimal_marks(table: Table, texts: Mapping[str, Sequence[str]]) -> dict[str, frozenset[str]]:
    """Those that each column certainly uses, or else the others. Empty where there is no reason to doubt a point."""
    if table.delimiter != ";" and not any("," in "".join(column) for column in texts.values()):
        return {}
    own = {
        name: frozenset(filter(None, (cells.decimal_mark(_bare(cell)) for cell in set(column))))
        for name, column in texts.items()
    }
    anywhere = frozenset().union(*own.values(), "." * table.exact)
    if table.delimiter == ";" and not anywhere:  # semicolons come from where 1.250 is a thousand and more
        anywhere = frozenset([cells.UNKNOWN_MARK])
    return {name: marks or anywhere for name, marks in own.items()}


def _bare(cell: str) -> str:
    return units.of_cell(cells.side_and_number(cell)[1])[0]


def _doubt_fractions(table: Table, name: str, column: Sequence[str], values: list[Any]) -> None:
    """A cell that has lost its percent format shows 0.675 for 67.5%."""
    for row, (cell, value) in enumerate(zip(column, values, strict=True) if "%" in "".join(column) else ()):
        if isinstance(value, float) and 0 < abs(value) <= 1 and "%" not in cell:
            table.fault(
                row, f"{name}: {cell} stands among percentages, and could be {cell}% or {value * 100:g}%. Add the sign"
            )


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


def _each(table: Table, name: str, column: Sequence[str], kind: Column, marks: frozenset[str]) -> list[Any]:
    values, causes, read = {}, {}, kind.reader(marks)
    for cell in dict.fromkeys(column):
        try:
            values[cell] = read(cell)
        except ValueError as error:
            causes[cell] = str(error)
            if kind.closed and len(causes) > 200:  # more than are ever shown, and each "did you mean" takes time
                break
    for row, cell in enumerate(column if causes else ()):
        if cell in causes:
            table.fault(row, f"{name}: {causes[cell]}")
    return [values.get(cell) for cell in column]


def _quantity(cell: str, marks: frozenset[str], unit: str) -> float | None:
    """A number, which may have its column's unit after it."""
    number, written = units.of_cell(cell)
    if not written or (unit and units.are_same(written, unit)):
        return cells.number(number, marks)
    if written == "%" and not unit and (value := cells.number(number, marks)) is not None:
        readings = f"{cells.text(value)} or {value / 100:.12g}"
        raise ValueError(f'"{cell}" could be {readings}. Declare `unit: "%"` in campaign.yaml, or write plain numbers')
    if units.is_common(written):
        cause = f"another unit than the campaign's {unit}" if unit else "and campaign.yaml declares no `unit`"
        raise ValueError(f'"{cell[:60]}" is in {written}, {cause}')
    return cells.number(cell, marks)


def _result(cell: str, marks: frozenset[str], unit: str) -> float | str | None:
    """A quantity, or a detection limit as the record spells it."""
    side, number = cells.side_and_number(cell)
    if _NAMES_NO_LIMIT.fullmatch(cell) or (side and (cells.is_missing(number) or not re.search(r"\d", number))):
        raise ValueError(f'"{cell[:60]}" is not a number. If it is beyond a detection limit, write that, as in <0.1')
    value = _quantity(number, marks, unit)
    return side + cells.text(value) if side else value


def _amount(cell: str, marks: frozenset[str], unit: str) -> float | None:
    if (value := _quantity(cell, marks, unit)) is not None and value < 0:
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
