"""A model's joint posterior over a fixed set of points, computed once and then looked up."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import Surrogate


class RowIndex:
    """Finds points among the rows of X (`N x d`), by a random projection that no two different rows share."""

    def __init__(self, X: Tensor) -> None:
        self.direction = X.new_tensor(np.random.default_rng(0).standard_normal(X.shape[-1]))
        keys, self.order = (X @ self.direction).sort(stable=True)
        self.boundaries = (keys[1:] + keys[:-1]) / 2

    def __call__(self, X: Tensor) -> Tensor:
        """From `... x d` to the numbers of the rows, `...`."""
        return self.order[torch.bucketize(X @ self.direction, self.boundaries)]


class Tabulated(Surrogate):
    """Answers only for the rows of X. It lets a batch be picked point by point without going back to the kernel."""

    def __init__(self, model: Surrogate, X: Tensor) -> None:
        super().__init__(model.num_outputs)
        self.table, self.index = model.posterior(X), RowIndex(X)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _TabulatedPosterior(X, self.table, self.index(X))


class _TabulatedPosterior(GaussianPosterior):
    def __init__(self, X: Tensor, table: GaussianPosterior, rows: Tensor) -> None:
        super().__init__(X)
        self.table, self.rows = table, rows

    @cached_property
    def mean(self) -> Tensor:
        return self.table.mean[self.rows]

    @cached_property
    def variance(self) -> Tensor:
        return self.table.variance[self.rows]

    @cached_property
    def noise(self) -> Tensor:
        return self.table.noise[self.rows]

    def covariance(self, other: Any) -> Tensor:
        if self.rows.ndim == other.rows.ndim == 1:  # where whole rows are several times as quick to take
            return self.table.joint_covariance.index_select(1, other.rows).index_select(2, self.rows).mT
        return self.table.joint_covariance[:, self.rows[..., :, None], other.rows[..., None, :]].movedim(0, -3)
