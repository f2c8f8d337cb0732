"""A campaign's inputs as the columns of an array."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocli.spec.schema import Spec
from bocli.store.pool import Pool
from bocli.store.trial import Trial
from bocli.words import significant

Points = NDArray[Any]  # of floats
Mask = NDArray[np.bool_]


class SearchSpace:
    def __init__(self, spec: Spec, pool: Pool | None, rows: Sequence[Trial]) -> None:
        """The `rows` are all that will be turned into points."""
        self.spec, self.pool = spec, pool
        self.names = list(spec.inputs)
        self.shared = [index for index, parameter in enumerate(spec.settings.values()) if parameter.shared]
        self.labels: dict[str, list[str]] = {}
        for name, parameter in spec.inputs.items():
            if parameter.is_label:
                pooled = self.pool.values.get(name, ()) if self.pool else ()
                seen = sorted({row[name] for row in rows if name in row})
                self.labels[name] = list(dict.fromkeys([*parameter.values, *pooled, *seen]))
        self._codes = {name: {label: code for code, label in enumerate(labels)} for name, labels in self.labels.items()}
        self._spellings = {name: np.array([*labels, ""], dtype=object) for name, labels in self.labels.items()}

    def points(self, rows: Sequence[Mapping[str, Any]]) -> Points:
        """What a row lacks is NaN."""
        pooled = [next(iter(self.pool.find(row)), -1) for row in rows] if self.pool else [-1] * len(rows)
        return np.column_stack([*(self.column(name, [row.get(name) for row in rows]) for name in self.names), pooled])

    def column(self, name: str, values: Iterable[Any]) -> Points:
        return np.array(list(map(self._codes[name].get, values) if name in self.labels else values), dtype=float)

    @cached_property
    def pool_points(self) -> Points:
        pool = self.pool
        assert pool
        columns = [self.column(name, pool.values.get(name) or [None] * len(pool)) for name in self.names]
        return np.column_stack([*columns, np.arange(len(pool))])

    def values(self, points: Points, names: Iterable[str]) -> dict[str, NDArray[Any]]:
        """The columns among `names`, as expressions take them."""
        columns = {name: points[:, self.index[name]] for name in names if name in self.index}
        for name in columns.keys() & self.labels.keys():
            columns[name] = self._spellings[name][np.nan_to_num(columns[name], nan=-1).astype(int)]
        return columns

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def row(self, point: Points) -> Trial:
        """The settings of a point, as they will be written."""
        return self.pool.row(int(point[-1])) if self.pool else self.cells(point, self.spec.settings)

    def cells(self, point: Points, names: Iterable[str]) -> Trial:
        row: Trial = {}
        for name in names:
            parameter, value = self.spec.inputs[name], float(point[self.index[name]])
            if parameter.is_label:
                row[name] = self.labels[name][int(value)]
            else:
                tidy = significant(value, 15) + 0.0
                row[name] = tidy if parameter.admits(tidy) else value
        return row

    def keys(self, points: Points) -> list[bytes]:
        """Equal for points that are the same experiment."""
        settings = points[:, -1:] if self.pool else points[:, : len(self.spec.settings)].astype(float)
        # The last bits are dropped, since a number that was read back may differ from a computed one in those.
        coarse = np.ascontiguousarray(((settings + 0.0).view(np.int64) + 32) >> 6)
        return list(coarse.view(f"V{coarse.shape[1] * 8}").ravel().tolist())
