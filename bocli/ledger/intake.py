"""From what a user hands in, a table or NAME=VALUE pairs, to rows in the campaign's terms."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from bocli.errors import InputError
from bocli.spec.schema import BOOKKEEPING, Level, Spec
from bocli.store import cells, results, spellings
from bocli.store.columns import Column, convert, rows_of, trial_columns
from bocli.store.header import adopt_names
from bocli.store.limits import column_for_sides
from bocli.store.pool import Pool, read_pool
from bocli.store.record import Record
from bocli.store.table import HEADER, Table
from bocli.store.trial import STATUSES, Trial
from bocli.words import fold, hint, listing, near_miss


def expected_names(spec: Spec) -> list[str]:
    columns = trial_columns(spec)
    return [*columns, *(column.alias for column in columns.values() if column.alias)]


def typed(record: Record, pairs: Mapping[str, object], allowed: Collection[str] | None = None) -> Table:
    """NAME=VALUE pairs as a table of one row. Here a missing value is a measurement that went wrong, and is refused."""
    table, spec, known = Table.of_records("", [pairs]), record.spec, _columns(record)
    names = (name for name in allowed or (*spec.measured, *known) if name not in (*spec.computed, *BOOKKEEPING))
    columns = {name: known[name] for name in names if name in known}
    unknown = adopt_names(table, columns)
    given = table.row(0) if len(table) else {}
    results.spread(table, columns)
    for name in (name for name in unknown if name in table.header):
        choices = (choice for choice in columns if choice not in ("trial", "status"))
        advice = "It is computed from other outcomes" if name in spec.computed else hint(name, choices)
        table.fault(None, f'"{name}" cannot be given here. {advice}')
    values = convert(table, {name: known[name] for name in table.header if name in columns or name not in given})
    for name, (value,) in values.items() if not table.faults else ():
        if value is None and (not known[name].is_result or results.is_open(given[name])):
            is_redirected = known[name].takes_limits and not given[name]  # a shell takes y=>5000 for that
            advice = f'. A detection limit needs quotes: "{name}=>5000"' * is_redirected
            table.fault(0, f'{name}: got no value ("{given[name]}"){advice}')
    table.refuse_faults()
    return table


def typed_row(record: Record, pairs: Mapping[str, object], allowed: Collection[str] | None = None) -> Trial:
    return rows_of(convert(typed(record, pairs, allowed), _columns(record)))[0]


def read_rows(
    record: Record, table: Table, *, wanted: Collection[str], ignored: Collection[str] = ()
) -> tuple[list[Trial], list[str]]:
    """The rows, and the columns that were left out.

    A column that nearly has a `wanted` name is a fault, since ignoring it would drop what it holds.
    """
    spec, columns = record.spec, _columns(record)
    if spec.candidates and spec.candidates.id and spec.candidates.id not in columns:
        named = "candidate" in map(fold, table.header)
        columns["candidate"] = replace(columns["candidate"], alias="" if named else spec.candidates.id)
    pool = read_pool(spec)
    unknown = adopt_names(table, columns, distinct=pool.table.header if pool else ())
    absent = [name for name in wanted if name not in table.header] if HEADER not in table.faulty else []
    predicted = {f"{name}_{end}" for name in spec.results if f"{name}_mean" in unknown for end in ("mean", "sd")}
    unknown = [name for name in unknown if name not in predicted and not (pool and name in pool.table.header)]
    for name in unknown:
        if meant := near_miss(name, absent) or near_miss(name.partition("(")[0].strip(), absent):
            table.fault(None, f'unknown column "{name}". Did you mean "{meant}"? Say --rename "{name}={meant}", '
                              f'or --rename "{name}=" to leave it out')  # fmt: skip
    skipped = {*ignored, *BOOKKEEPING, *spec.computed}
    used = {name: column for name, column in columns.items() if name not in skipped}
    sides = {column_for_sides(name): name for name, column in columns.items() if column.takes_limits}
    results.spread(table, used)
    for name in (name for name in unknown if name in table.header and sides.get(name) in used):
        if {*map(cells.FLAGS.get, map(str.casefold, filter(None, table.column(name))))} != {0}:
            table.fault(None, f"{name}: has to have <, > or nothing, to say on which side of a limit a result lies")
    unknown = [name for name in unknown if name in table.header and name not in sides]
    results.refuse_summaries(table, [name for name in table.header if name in (*unknown, *record.own_columns)])
    rows = rows_of(convert(table, used)) or [{} for _ in range(len(table))]
    if pool:
        for index, row in enumerate(rows):
            _find_in_pool(pool, table, index, row)
    return rows, unknown


def query(record: Record, table: Table) -> tuple[list[Trial], list[Trial]]:
    """A table of points to predict: its rows with all their columns, and the same as points of the campaign."""
    spec = record.spec
    others = trial_columns(spec).keys() - {*spec.identity, *spec.inputs}
    rows, _ = read_rows(record, table, wanted=spec.settings, ignored=others)
    faulty = table.faulty
    for name in spec.settings if HEADER not in faulty else ():
        blank = [index for index, row in enumerate(rows) if name not in row and index not in faulty]
        for index in blank if name in table.header else [None] * bool(blank):
            table.fault(index, f"{name}: is empty" if name in table.header else f'there is no column "{name}"')
    for name in (name for name, parameter in spec.inputs.items() if parameter.scale == "log"):
        for index in (index for index, row in enumerate(rows) if row.get(name, 0) < 0):
            table.fault(index, f"{name}: {rows[index][name]:g} is negative, and has no place on a log scale")
    texts = ({name: cell for name, cell in table.row(index).items() if cell} for index in range(len(table)))
    return [text | row for text, row in zip(texts, rows, strict=True)], rows


def fixed_values(record: Record, values: Mapping[str, object], level: Level) -> tuple[Trial, Level]:
    """Those of --fix and --fidelity, checked."""
    spec = record.spec
    if level is not None and not spec.fidelities:
        raise InputError("--fidelity: campaign.yaml declares no `fidelities`.")
    if not values and level is None:
        return {}, None
    fixed = typed_row(record, {**values, **({} if level is None else {"fidelity": level})}, [*spec.inputs, "fidelity"])
    for name, value in fixed.items():
        if (parameter := spec.settings.get(name)) and not parameter.admits(value):
            raise InputError(f"--fix {name}={cells.text(value)}: is outside {spec.where('parameters', name)}.")
        if parameter and parameter.type == "integer" and value % 1:
            raise InputError(f"--fix {name}={cells.text(value)}: is not a whole number.")
    level = fixed.pop("fidelity", None)
    bounds = spec.fidelity_range and spec.fidelity_range[1].bounds
    if bounds and isinstance(level, float) and not bounds[0] <= level <= bounds[1]:
        raise InputError(f"--fidelity {level:g}: is outside the bounds [{bounds[0]:g}, {bounds[1]:g}].")
    return fixed, level


def statuses(words: Iterable[str]) -> list[str]:
    chosen = [word.lower() for word in words]
    for word in chosen:
        if word not in STATUSES:
            raise InputError(f'"{word}" is not a status. {hint(word, STATUSES)}')
    return chosen


def _columns(record: Record) -> dict[str, Column]:
    """Labels are held to those that the campaign knows, so that a slip of the keys is not a new category."""
    spec, pool = record.spec, read_pool(record.spec)
    columns, trials = trial_columns(spec), record.as_spelt_today(record.trials.values())
    for name, column in columns.items():
        if column.kind in ("label", "formula", "molecule") and name != "status":
            pooled = [*((pool.ids or ()) if name == "candidate" else pool.values.get(name, ()))] if pool else []
            seen = [trial[name] for trial in trials if name in trial]
            labels = list(dict.fromkeys([*column.labels, *pooled, *(seen if name != "fidelity" else ())]))
            columns[name] = replace(
                column, labels=labels, is_typed_in=True, closed=bool(column.labels) or name == "candidate"
            )
    return columns | dict.fromkeys(record.own_columns, Column("text"))


def _find_in_pool(pool: Pool, table: Table, index: int, row: Trial) -> None:
    """A candidate's id gives its values, and the values give the id."""
    if "trial" in row and "candidate" not in row:
        return
    found = pool.find(row)
    if len(found) > 1 and pool.ids:
        table.fault(index, f"the candidates {listing(pool.ids[i] for i in found)} have these values. Give `candidate`")
    elif found:
        for name, value in pool.row(found[0]).items():
            if row.setdefault(name, value) != value and spellings.could_stand_for(row[name], value):
                row[name] = value
            elif row[name] != value and "trial" not in row:
                has = f"candidate {row['candidate']} has {cells.text(value)}, not {cells.text(row[name])}"
                table.fault(index, f"{name}: {has}")
