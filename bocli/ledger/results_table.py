"""A table of results in the campaign's terms, with the columns that it leaves out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from bocli.ledger import samples
from bocli.ledger.intake import read_rows
from bocli.ledger.samples import foreign_name
from bocli.spec.schema import Spec
from bocli.store import cells, results, spellings
from bocli.store.columns import convert
from bocli.store.pool import read_pool
from bocli.store.record import Record
from bocli.store.table import Table
from bocli.store.trial import VERDICTS, Trial
from bocli.words import fold, listing

_SPREAD = re.compile(r"[\W_]*(sd|std|stdev|std dev|sigma|se|err|error|uncertainty)\W*")  # after an outcome's name


@dataclass
class ResultsTable:
    table: Table
    rows: list[Trial]
    others: dict[str, Sequence[str]]  # the columns that are left out
    descriptions: dict[str, Sequence[str]]  # those, and the user's own columns
    exact: Collection[str] | None  # the columns in which a rounded value is meant, or None for all
    remarks: list[str]
    batches: dict[int, int]  # by row, where `batch_effects` makes use of them

    @property
    def source(self) -> str:
        """The name by which it may come again."""
        return self.table.source if self.table.is_a_file else ""

    def others_of(self, index: int) -> dict[str, str]:
        return {name: column[index] for name, column in self.others.items() if column[index]}

    def only_rounds(self, name: str, value: Any, old: Any) -> bool:
        if self.exact is None or name in self.exact or name == "trial":
            return False
        if name in self.descriptions and isinstance(value, str):
            return samples.is_same(value, cells.text(old))
        return spellings.could_stand_for(value, old)


def read_results(record: Record, table: Table, *, is_numbered: bool, is_typed: bool, overwrite: bool) -> ResultsTable:
    """Faults are added to the table's. A row's status is kept only if it is a verdict."""
    spec = record.spec
    _use_the_names_of_init(record, table)
    rows, unknown = read_rows(
        record, table, wanted=[*spec.inputs, *spec.measured], ignored=["trial"] * (not is_numbered)
    )
    if not is_typed and not table.faults and not {*spec.measured, "status"} & {*table.header}:
        remarks_only = {"note", "trial_cost", *record.own_columns} & {*table.header}
        if not remarks_only or not ("trial" in table.header or not is_numbered):
            table.fault(None, f"has no column of results. Expected {listing(spec.measured)}")
    for row in rows if "status" in table.header else ():
        if row.get("status") not in VERDICTS:
            row.pop("status", None)
    _forget_what_the_pool_knows_ahead(spec, table, rows)
    remarks = [f"{table.where(None)}left out, as not in the campaign: {listing(unknown)}."] if unknown else []
    for name in spec.measured:
        for other in (each for each in unknown if _SPREAD.fullmatch(fold(each).removeprefix(fold(name)))):
            advice = f'If it is the standard error of {name}, say --rename "{other}={name}_sem"'
            remarks.append(f'{table.where(None)}"{other}" was not used. {advice}.')
    left_out = [name for name in table.header if name in (*unknown, "batch", *["trial"] * (not is_numbered))]
    others = {name: table.column(name) for name in left_out}
    own = {name: table.column(name) for name in record.own_columns if name in table.header}
    numbers = convert(table, {"batch": record.columns["batch"]}).get("batch", []) if spec.batch_effects else []
    batches = {index: number for index, number in enumerate(numbers) if number is not None}
    exact = None if is_typed else [*spec.results] * overwrite
    return ResultsTable(table, rows, others, others | own, exact, remarks, batches)


def _use_the_names_of_init(record: Record, table: Table) -> None:
    """`init --from` keeps a column with a name of bo's as `Trial (table)`. So does a later copy of that table."""
    if "proposed_by" not in table.header and all(map(table.named, record.spec.settings)):
        table.header = [kept if (kept := foreign_name(name)) in record.own_columns else name for name in table.header]
    for name in table.named(foreign_name("status")) if not table.named("status") else ():
        table.put("status", results.verdicts(table.column(name)))


def _forget_what_the_pool_knows_ahead(spec: Spec, table: Table, rows: list[Trial]) -> None:
    """A price that the pool lists for every candidate does not make a trial of a row whose other results are empty."""
    if "trial" in table.header or not (pool := read_pool(spec)):
        return
    listed = (name for name in spec.measured if name in pool.table.header)
    ahead = {name for name in listed if not any(map(results.is_open, set(pool.table.column(name))))}
    if others := {*spec.measured} & {*table.header} - ahead:
        for row in (row for row in rows if ahead and "status" not in row and not row.keys() & others):
            for name in ahead:
                row.pop(name, None)
