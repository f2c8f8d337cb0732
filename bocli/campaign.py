"""The Python interface: a campaign in pandas tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bocli.errors import InputError
from bocli.ledger import intake
from bocli.ledger.observe import Options
from bocli.spec.fields import seconds
from bocli.spec.load import FILE
from bocli.store.columns import trial_columns
from bocli.store.formats import Reading
from bocli.store.limits import as_numbers, with_sides
from bocli.store.table import Table
from bocli.study import Rows, Study

if TYPE_CHECKING:
    import pandas as pd
    from botorch.models.model import Model
    from torch import Tensor

    Row = Mapping[str, Any] | pd.Series[Any]
    TableLike = pd.DataFrame | Row | Sequence[Row] | str | os.PathLike[str]


_ADDED = ("p_failed", "p_feasible", "outside_bounds")  # by `predict`, besides the means and standard deviations


class Campaign:
    """A campaign's folder. Every call reads its files afresh, so commands and other processes can work on it too.

    Tables have the columns of trials.csv. A mistake raises `InputError` and changes nothing.
    """

    def __init__(self, study: Study) -> None:
        self._study = study

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".", *, device: str | None = None) -> Campaign:
        """`path` is the folder or its campaign.yaml. `device` is auto, cpu, cuda or cuda:N."""
        study = Study(path, device)
        _ = study.spec
        return cls(study)

    @classmethod
    def create(cls, path: str | os.PathLike[str], spec: Mapping[str, Any], *, device: str | None = None) -> Campaign:
        """Start a campaign in a folder, from the keys of campaign.yaml. It never overwrites one."""
        from bocli.scaffold.templates import from_mapping

        if not isinstance(spec, Mapping):
            raise InputError(f"expected a dict with `parameters` and `objectives`, got {type(spec).__name__}.")
        folder = Path(path).expanduser()
        from_mapping(folder.parent if folder.name == FILE else folder, spec)
        return cls.open(path, device=device)

    def __repr__(self) -> str:
        return f"Campaign.open({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        return self._study.folder

    def suggest(
        self,
        n: int | None = None,
        *,
        fix: Mapping[str, Any] | None = None,
        fidelity: str | float | None = None,
        key: str | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Record the next batch as pending, and return it. Raises `Finished` when there is nothing more to suggest."""
        return self._frame(self._study.suggest(n, fix=fix, fidelity=fidelity, key=key, dry_run=dry_run))

    def observe(
        self,
        results: TableLike,
        *,
        overwrite: bool = False,
        replicate: bool = False,
        keep_both: bool = False,
        match: str | None = None,
        new: bool = False,
        again: bool = False,
        rename: Mapping[str, str] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Record a dict, a list of them, a table or a file of results: all or none. Returns the trials that changed.

        A row with a `trial` completes that trial. The options are those of `bo observe`.
        """
        options = Options(
            overwrite=overwrite, replicate=replicate, keep_both=keep_both, new=new, again=again, match=match
        )
        table = self._table(results, Reading(sheet=sheet, encoding=encoding, rename=rename or {}))
        receipt = self._study.observe(table, options, dry_run=dry_run)
        return self._frame(Rows(receipt.header, receipt.changed))

    def cancel(self, trials: int | Iterable[int] = (), *, older_than: str | None = None) -> pd.DataFrame:
        """Withdraw trials by number, or the pending ones of an age such as "2d"."""
        return self._frame(self._study.cancel(_numbers(trials), None if older_than is None else seconds(older_than)))

    def restore(self, trials: int | Iterable[int] = (), *, accept: bool = False) -> list[int]:
        """Bring back what has vanished from trials.csv, or with `accept` let it go. Returns the trials' numbers."""
        return self._study.restore(_numbers(trials), accept=accept).numbers

    def trials(self, status: str | None = None) -> pd.DataFrame:
        return self._frame(self._study.trials([status] if status else []))

    def best(self, *, predicted: bool = False) -> pd.DataFrame:
        """The best recipe, or the Pareto front with its `knee` marked. `predicted` judges by the model instead."""
        return self._frame(self._study.best(predicted=predicted))

    def predict(self, table: TableLike) -> pd.DataFrame:
        """The table with `<name>_mean` and `<name>_sd` added for each outcome."""
        import pandas as pd

        asked = self._table(table)
        predicted = self._frame(self._study.predict(asked))
        if not isinstance(table, pd.DataFrame):
            return predicted
        added = [
            name
            for name in predicted.columns
            if name not in asked.header or name.endswith(("_mean", "_sd")) or name in _ADDED
        ]
        return table.assign(**{name: predicted[name].to_numpy() for name in added})

    def model(self) -> Model:
        """The fitted BoTorch model, with an output for each objective, at the target fidelity.

        It takes what `encode` gives. Its outputs are standardised, and more is better. `train_X` and `train_Y` are the
        results so far on the same scales.
        """
        from bocli.surrogates.export import objective_model, objective_results, plain_model

        record = self._study.read()
        with self._study.modelling(record, list(record.spec.objectives)) as models:
            for name in (name for name in record.spec.objectives if not models.data.is_informative(name)):
                raise InputError(f"a model needs at least two different results of {name}. See `bo observe`.")
            model = plain_model(models) or objective_model(models)
            model.train_X, model.train_Y = objective_results(models)
        return model

    def encode(self, table: TableLike) -> Tensor:
        """The rows of a table as `n x d` doubles, in which the whole search space lies within the unit cube."""
        from bocli.tensors import encode

        record, asked = self._study.read(), self._table(table)
        _, rows = intake.query(record, asked)
        asked.refuse_faults()
        return encode(self._study.dataset(record), rows)

    def decode(self, X: Tensor) -> pd.DataFrame:
        """For each row of `n x d` numbers, the nearest settings that keep the bounds, steps, constraints and pool."""
        from bocli.tensors import decode

        data = self._study.dataset(self._study.read())
        header = [name for name in data.spec.recipe if name not in ("trial", "fidelity")]
        return self._frame(Rows(header, decode(data, X)))

    def _table(self, given: TableLike, how: Reading | None = None) -> Table:
        if isinstance(given, str | os.PathLike):
            return self._study.read_table(Path(given), how)
        given = _as_a_frame(given)
        if given.index.name == "trial":
            given = given.reset_index(drop="trial" in given)
        columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in given.items()]
        table = Table.of_columns("row", list(map(str, given.columns)), columns, range(1, len(given) + 1))
        table.rename(how.rename if how else {})
        return table

    def _frame(self, rows: Rows) -> pd.DataFrame:
        import pandas as pd

        spec = self._study.spec
        kinds = {name: column.kind for name, column in trial_columns(spec).items()}
        whole = {name for name, parameter in spec.inputs.items() if parameter.type == "integer"}

        header, plain = with_sides(rows.header, as_numbers(spec, rows.rows))

        def column(name: str) -> pd.Series[Any]:
            values = [row.get(name) for row in plain]
            if kinds.get(name) not in ("number", "amount", "flag", "serial"):
                return pd.Series(values, dtype=None if values else object)
            series = pd.Series(values, dtype=float)
            counts = (name in whole or kinds[name] in ("flag", "serial")) and (series % 1 == 0).all()
            return series.astype(int) if counts else series

        return pd.DataFrame({name: column(name) for name in header})


def _as_a_frame(given: object) -> pd.DataFrame:
    import pandas as pd

    if isinstance(given, pd.DataFrame):
        return given
    rows: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    for row in rows:
        if not isinstance(row, Mapping | pd.Series):
            raise InputError(f"expected a dict, a list of dicts, a DataFrame or a path, got {type(row).__name__}.")
        for name, value in row.items():
            if isinstance(value, list | tuple | set) or len(getattr(value, "shape", ())):
                raise InputError(f"{name}: expected one value, got several. For several rows, give a list of dicts.")
    # As objects, so that a whole number beside a gap does not become a float.
    plain = [{name: value.item() if hasattr(value, "item") else value for name, value in row.items()} for row in rows]
    return pd.DataFrame(plain, dtype=object)


def _numbers(trials: int | Iterable[int]) -> list[int]:
    return [int(number) for number in trials] if isinstance(trials, Iterable) else [int(trials)]
