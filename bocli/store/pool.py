"""The tables that campaign.yaml names: a pool of candidates, and descriptors of labels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from bocli.errors import InputError
from bocli.spec.inputs import Parameter
from bocli.spec.schema import Spec
from bocli.store import smiles
from bocli.store.columns import Column, convert, labels_of
from bocli.store.formats import parse_table, read_bytes, read_table
from bocli.store.header import adopt_names
from bocli.store.table import Table
from bocli.store.trial import Trial
from bocli.words import hint


@dataclass(frozen=True)
class Pool:
    values: dict[str, list[Any]]  # a column for each setting
    ids: list[str] | None
    table: Table  # with the other columns, which are never results
    molecules: Sequence[str] = ()  # the settings that trials.csv may spell in another way

    def __len__(self) -> int:
        return len(self.table)

    def row(self, index: int) -> Trial:
        named = {"candidate": self.ids[index]} if self.ids else {}
        return named | {name: column[index] for name, column in self.values.items()}

    def find(self, trial: Mapping[str, Any]) -> list[int]:
        """The rows that a trial could be: the one with its id, or else those with its values."""
        if self.ids and "candidate" in trial:
            return [self._by_id[trial["candidate"]]] if trial["candidate"] in self._by_id else []
        return self._by_values.get(tuple(self._as_listed(name, trial.get(name)) for name in self.values), [])

    def _as_listed(self, name: str, value: Any) -> Any:
        with suppress(ValueError):
            if name in self.molecules and value is not None:
                return self._spellings[name].get(smiles.canonical(value), value)
        return value

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        return {name: {smiles.canonical(label): label for label in self.values[name]} for name in self.molecules}

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.ids or ())}

    @cached_property
    def _by_values(self) -> dict[tuple[Any, ...], list[int]]:
        groups: dict[tuple[Any, ...], list[int]] = {}
        for index, key in enumerate(zip(*self.values.values(), strict=True)):
            groups.setdefault(key, []).append(index)
        return groups


def read_pool(spec: Spec) -> Pool | None:
    return _parse_pool(spec, read_bytes(spec.folder / spec.candidates.file)) if spec.candidates else None


@lru_cache(maxsize=2)
def _parse_pool(spec: Spec, content: bytes) -> Pool:
    assert spec.candidates
    columns = {name: Column.of(name, parameter) for name, parameter in spec.settings.items()}
    identifier = spec.candidates.id
    needed = ({identifier: Column("text")} if identifier else {}) | columns
    table = parse_table(content, spec.candidates.file, needed, labels=labels_of(needed))
    others = adopt_names(table, needed, distinct=list(table.header))
    for name in (name for name in needed if name not in table.header):
        table.fault(None, f'there is no column "{name}". {hint(name, others)}')
    if not len(table):
        table.fault(None, "has no candidates")
    for name in (name for name, column in columns.items() if column.kind == "molecule" and name in table.header):
        smiles.read_ahead(dict.fromkeys(table.column(name)), spec.folder)
    values = convert(table, needed)
    for name in (name for name, column in columns.items() if column.kind == "molecule" and name in values):
        values[name] = _first_spellings(table, name, values[name], spec.settings[name])
    faulty = table.faulty
    for name, column in values.items():
        for row in (row for row, value in enumerate(column) if value is None and row not in faulty):
            table.fault(row, f"{name}: is empty. Fill it in, or remove the row")
    ids = list(table.column(identifier)) if identifier in values else None
    first: dict[str, int] = {}
    for row, name in enumerate(ids or ()):
        if first.setdefault(name, row) != row:
            table.fault(row, f'{identifier}: "{name}" is also on line {table.lines[first[name]]}. An id names one row')
    table.refuse_faults()
    molecules = [name for name, column in columns.items() if column.kind == "molecule" and not column.labels]
    return Pool({name: values[name] for name in columns}, ids, table, molecules)


def _first_spellings(table: Table, name: str, labels: list[Any], parameter: Parameter) -> list[Any]:
    """Of a column of molecules. Faults are added to the table's."""
    declared = {None, *parameter.values}
    spellings, causes = smiles.first_spellings(label for label in labels if label not in declared)
    for row, label in enumerate(labels if causes else ()):
        if label in causes:
            table.fault(row, f"{name}: {causes[label]}")
    return [spellings.get(label, label) for label in labels]


def read_descriptors(spec: Spec, name: str, labels: list[str]) -> tuple[list[list[float]], list[str]]:
    """A row of numbers for each label, and their names.

    The labels are in the column named after the parameter, or else the first.
    """
    table = read_table(spec.folder / str(spec.inputs[name].descriptors), [name], labels=labels)
    if len(table.header) < 2:
        raise InputError(f"{table.source}: needs a column of labels and at least one of numbers.")
    key = (table.named(name) or table.header)[0]
    columns = dict.fromkeys(table.header, Column("number")) | {
        key: replace(Column.of(name, spec.inputs[name]), labels=labels, alias="")
    }
    adopt_names(table, columns)
    values = convert(table, columns)
    table.refuse_faults()
    wanted, rows = set(labels), dict[str, list[float]]()
    for row, (label, *numbers) in enumerate(zip(values.pop(key), *values.values(), strict=True)):
        if label in rows or (label in wanted and None in numbers):
            table.fault(row, f'"{label}" is listed twice' if label in rows else f'"{label}" has an empty cell')
        rows[label] = numbers
    for label in (label for label in labels if label not in rows):
        table.fault(None, f'there is no row for {name} = "{label}". Add one')
    table.refuse_faults()
    return [rows[label] for label in labels], list(values)
