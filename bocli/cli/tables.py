"""Rows on standard output: a table for people, and CSV or JSON for programs."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bocli.cli.messages import console, printable
from bocli.cli.options import Format

if TYPE_CHECKING:
    from rich.table import Table

    from bocli.spec.schema import Spec


_MOST_STYLED = 200  # rows. Rich would take seconds over more.


def resolve(form: Format | None) -> Format:
    return form or (Format.TABLE if sys.stdout.isatty() else Format.CSV)


def is_table(form: Format | None) -> bool:
    return resolve(form) == Format.TABLE


def print_rows(
    header: Sequence[str], rows: Sequence[Mapping[str, Any]], form: Format | None, spec: Spec | None = None
) -> None:
    from bocli.spec.schema import BOOKKEEPING
    from bocli.store import delimited
    from bocli.store.limits import as_numbers, with_sides

    if resolve(form) == Format.CSV:
        sys.stdout.write(delimited.write(header, rows))
    elif resolve(form) == Format.JSON:
        header, rows = with_sides(header, as_numbers(spec, rows) if spec else rows)
        objects = ({name: row.get(name) for name in header} for row in rows)
        lines = [json.dumps(spec.as_declared(row) if spec else row, ensure_ascii=False) for row in objects]
        print("[\n" + ",\n".join(lines) + "\n]" if lines else "[]")
    elif rows:
        filled = [name for name in header if any(row.get(name) is not None for row in rows)]
        print_table([name for name in filled if name not in BOOKKEEPING], rows, spec)


def print_table(header: Sequence[str], rows: Sequence[Mapping[str, Any]], spec: Spec | None = None) -> None:
    """No value is ever cut short. Columns that do not fit go on in a further table, under the first column again."""
    first, *others = (_Column(name, rows, spec) for name in header)
    groups = [[first]]
    for column in others:
        if len(groups[-1]) > 1 and sum(each.width + 2 for each in (*groups[-1], column)) > console().width:
            groups.append([first])
        groups[-1].append(column)
    for group in groups:
        if len(rows) > _MOST_STYLED:
            print("\n".join("  ".join(line).rstrip() for line in zip(*(c.padded() for c in group), strict=True)))
        else:
            console().print(_styled(group))
        if group is not groups[-1]:
            print()


def print_facts(facts: Mapping[str, str]) -> None:
    if sys.stdout.isatty():
        console().print(fact_grid(facts))
    else:
        for title, text in facts.items():
            print(f"{title:10}" + printable(text).replace("\n", "\n" + " " * 10))


def fact_grid(facts: Mapping[str, str]) -> Table:
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for title, text in facts.items():
        grid.add_row(title, printable(text), style="red" if title == "Lost" else None)
    return grid


class _Column:
    def __init__(self, name: str, rows: Sequence[Mapping[str, Any]], spec: Spec | None) -> None:
        from rich.cells import cell_len

        from bocli.ledger.display import shown

        self.title = printable(spec.title(name) if spec else name)
        self.texts = [printable(shown(name, row.get(name), spec)) for row in rows]
        self.is_numeric = any(isinstance(row.get(name), int | float) for row in rows)
        self.width = max(map(cell_len, [*self.title.split(), *self.texts]))  # the least, with its title wrapped
        self.full_width = max(self.width, cell_len(self.title))

    def padded(self) -> list[str]:
        pad = str.rjust if self.is_numeric else str.ljust
        return [pad(text, self.full_width) for text in (self.title, *self.texts)]


def _styled(columns: list[_Column]) -> Table:
    """Every width is set, since Rich, left to itself, crops the last column to spare the titles."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    room = console().width - 2 * (len(columns) - 1) - sum(column.width for column in columns)
    for column in columns:
        # Titles go on one line while there is room. Where there is none, the last column is folded.
        more = max(0, min(room, column.full_width - column.width)) + min(room, 0) * (column is columns[-1])
        side: Any = "right" if column.is_numeric else "left"
        table.add_column(
            column.title, justify=side, overflow="fold", width=max(1, column.width + more), vertical="bottom"
        )
        room -= more
    for line in zip(*(column.texts for column in columns), strict=True):
        table.add_row(*line)
    return table
