"""Rows of a campaign as tensors in the unit cube, and back, for those who drive BoTorch themselves."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bocli.errors import InputError
from bocli.optimize.propose import region_of
from bocli.store.trial import Trial
from bocli.surrogates.dataset import Dataset
from bocli.words import hint


def encode(data: Dataset, rows: list[Trial]) -> Tensor:
    """`n x d`. A label that the campaign has never met has no columns, and is refused."""
    for name, labels in data.space.labels.items():
        for label in sorted({row[name] for row in rows if name in row} - {*labels}):
            raise InputError(f'{name}: "{label}" is in no trial and not among its values. {hint(label, labels)}')
    return data.encode(data.space.points(rows))[:, : len(data.encoder.ordered)]


def decode(data: Dataset, X: Any) -> list[Trial]:
    """For each row of X, `n x d` or `d`, the nearest settings that could be suggested, and the conditions."""
    spec, encoder, width = data.spec, data.encoder, len(data.encoder.ordered)
    try:
        features = np.atleast_2d(torch.as_tensor(X, dtype=torch.float64).detach().cpu().numpy())
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"expected a tensor of numbers, got {type(X).__name__}.") from None
    if features.shape[1:] != (width,):
        raise InputError(f"expected a tensor of the shape n x {width}, as `encode` gives, and got {[*np.shape(X)]}.")
    if not np.isfinite(features).all():
        raise InputError("the tensor has values that are not finite numbers.")
    region, columns, rows = region_of(data.problem, {}), encoder.columns_within(spec.settings), []
    region.require_points()
    conditions = [name for name in spec.conditions if name in encoder.columns]
    choices = encoded = features[:0]
    for point, wanted in zip(encoder.decode(features, spec.inputs, declared=True), features[:, columns], strict=True):
        if (around := region.around(point)) is not choices:  # a pool is encoded only once
            choices, encoded = around, encoder.encode(around)[:, columns]
        nearest = choices[((encoded - wanted) ** 2).sum(axis=1).argmin()]
        rows.append(data.space.row(nearest) | data.space.cells(point, conditions))
    return rows
