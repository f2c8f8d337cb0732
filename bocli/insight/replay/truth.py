"""Where a replay gets its results: a fully measured pool, or a cheap evaluation."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bocli.errors import InputError
from bocli.ledger.recipes import combined, identity
from bocli.runner.evaluation import Evaluator, Killed, check_evaluations
from bocli.spec.schema import Spec
from bocli.store.columns import convert, rows_of, trial_columns
from bocli.store.header import adopt_names
from bocli.store.limits import as_numbers
from bocli.store.pool import Pool, read_pool
from bocli.store.record import Record
from bocli.store.trial import Trial
from bocli.words import listing

Measure = Callable[[Record, Trial], Trial]


@contextmanager
def truth(spec: Spec) -> Iterator[tuple[Measure, Record | None]]:
    """How a trial is measured, and for a measured pool all its candidates as a record."""
    if (pool := read_pool(spec)) and (found := _measured(spec, pool)):
        record = Record(spec)
        for row in found.values():
            if all(parameter.admits(row[name]) for name, parameter in spec.settings.items()):
                record.add(dict(row))
        record.derive()
        yield lambda _, trial: found[identity(spec, trial)], record
        return
    if not spec.evaluate.is_given or spec.evaluate.slurm:
        needs = f"a pool with columns for {listing(spec.measured)}, or an `evaluate` that runs here"
        raise InputError(f"a replay needs {needs}.")
    check_evaluations(spec)
    with tempfile.TemporaryDirectory() as scratch, closing(Evaluator()) as evaluator:

        def measure(record: Record, trial: Trial) -> Trial:
            try:
                return evaluator(record, trial, Path(tempfile.mkdtemp(dir=scratch))).values
            except Killed:
                return {"status": "failed"}

        yield measure, None


def _measured(spec: Spec, pool: Pool) -> dict[tuple[object, ...], Trial]:
    """Each candidate by its identity, with the means of its replicates. Empty unless the pool has every outcome."""
    columns = {name: column for name, column in trial_columns(spec).items() if name in spec.measured}
    table = pool.table.copy()
    adopt_names(table, columns, distinct=list(table.header))
    if not columns.keys() <= {*table.header}:
        return {}
    replicates: dict[tuple[object, ...], list[Trial]] = {}
    for index, row in enumerate(rows_of(convert(table, columns))):
        if (empty := columns.keys() - row.keys()) and not table.faults:
            table.fault(index, f"{listing(empty)}: is empty, and a replay needs every candidate measured")
        replicates.setdefault(identity(spec, pool.row(index)), []).append(pool.row(index) | row)
    table.refuse_faults()

    def mean(rows: list[Trial]) -> Trial:
        recipe = combined(spec, as_numbers(spec, rows))
        return {name: round(recipe[name]) if columns[name].kind == "flag" else recipe[name] for name in columns}

    return {key: rows[0] | mean(rows) for key, rows in replicates.items()}
