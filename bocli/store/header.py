"""From the names in a table's header to those of the campaign."""

from collections.abc import Collection, Mapping

from bocli.store import units
from bocli.store.columns import Column
from bocli.store.table import Table
from bocli.words import fold


def adopt_names(table: Table, columns: Mapping[str, Column], distinct: Collection[str] = ()) -> list[str]:
    """Respell the header as the campaign does, and return the columns that it does not know.

    Tables do tell `Ct` from `CT`. Such a twin of a needed column is a fault, unless it is known to be `distinct` or the
    campaign has it as `Ct (2)`.
    """
    known = {fold(column.alias): name for name, column in columns.items() if column.alias}
    known |= {fold(name): name for name in columns}
    measures = {fold(column.stem or name): name for name, column in columns.items() if column.unit}
    exact, seen = columns.keys() & set(table.header), set[str]()
    foreign: dict[str, tuple[str, str]] = {}  # by our name: a column that has it in another unit, and that unit
    for index, written in enumerate(table.header):
        stem, unit = units.of_header(written)
        name = written if written in columns else known.get(fold(written))
        if not name and unit:
            name = measures.get(fold(stem))
        unit = table.units.get(written) or (unit if written not in columns else "")
        if name and unit and columns[name].unit and not units.are_same(unit, columns[name].unit):
            foreign[name], name = (written, unit), written if written not in columns else f"{written} ({unit})"
        name = name or written
        if name != written and name in exact and (written in distinct or f"{written} (2)" in columns):
            name = written if written in distinct else f"{written} (2)"
        elif name in seen and name in columns and f"{name} (2)" not in columns:
            table.fault(None, f'"{name}" heads two columns. Remove or rename one')
        while name in seen:
            name = f"{name} (2)"
        seen.add(name)
        table.header[index] = name
    for name, (written, unit) in foreign.items():
        if name not in seen:
            cause = f'"{written}" is in {unit}, which is another unit than the campaign\'s {columns[name].unit}'
            table.fault(None, f'{cause}. bo does not convert: give the values in {columns[name].unit}, under "{name}"')
    return [name for name in table.header if name not in columns]
