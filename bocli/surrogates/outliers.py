"""Results that a model finds hard to believe.

A Student-t likelihood would doubt every surprise a little, and a surprise is what a search is looking for. BoTorch's
relevance pursuit refits many times. Here a clean campaign is left exactly as it is, at the price of one fit or two.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates.fitted import Fitted, Surprise
from bocli.surrogates.training_data import TrainingData


def without_outliers(first: Fitted, refit: Callable[[TrainingData], Fitted]) -> Fitted:
    """An outlier inflates the noise that it is measured against. So suspects are judged by a fit that lacks them."""
    data = first.data
    if not defaults.LEAST_SCREENED <= len(data) <= defaults.MOST_FOR_A_MIXTURE or not len(rows := _suspects(first)):
        return first
    second, suspects = refit(_without(data, rows)), data.take(rows)
    posterior = second.model.posterior(suspects.X)
    offsets = suspects.Y.new_tensor([second.offsets.get(batch, 0) for batch in suspects.batches.tolist()])
    latent = second.transform.transform(suspects.Y) - offsets
    misses = latent - posterior.mean[:, 0]
    variance = (posterior.variance + posterior.noise)[:, 0] + second.transform.variance(suspects.Y, suspects.Yvar)
    is_wrong = _stand_out(misses.abs() / variance.sqrt(), second) & (misses.abs() > defaults.LEAST_OUTLIER)
    # Two neighbours that miss the same way are a feature of the outcome.
    around = _Surroundings.of(data.X, rows)
    signs = data.Y.new_zeros(len(data)).index_copy(0, rows, misses.sign() * is_wrong)
    is_wrong &= signs[around.nearest] != misses.sign()
    # Within the range of the others, and far from them, a result may just be what the model has yet to learn.
    is_wrong &= around.is_close | ((latent - latent.clamp(*second.targets.aminmax())).abs() > defaults.LEAST_OUTLIER)
    if not is_wrong.any():
        return first
    expected = second.transform.untransform(posterior.mean[:, 0] + offsets)
    columns = (column[is_wrong].tolist() for column in (suspects.places, expected, around.is_surrounded))
    final = second if is_wrong.all() else refit(_without(data, rows[is_wrong]))
    return replace(final, surprises=list(map(Surprise, *columns)))


def _stand_out(sigmas: Tensor, fitted: Fitted) -> Tensor:
    """Where the outcome is rough, large errors are common, and it takes a larger one."""
    largest_other = torch.cat([fitted.held_out_errors()[1], sigmas[sigmas <= defaults.OUTLIER_SIGMAS]]).max()
    return sigmas > (defaults.OUTLIER_LEAD * largest_other).clamp_min(defaults.OUTLIER_SIGMAS)


def _suspects(fitted: Fitted) -> Tensor:
    """The rows of the single results that the others predict worst."""
    data, (misses, sigmas) = fitted.data, fitted.held_out_errors()
    sigmas = sigmas * (data.counts == 1) * (misses > defaults.LEAST_SUSPECT)
    worst = sigmas.topk(max(2, len(data) // defaults.RESULTS_FOR_EACH_SUSPECT))
    return worst.indices[worst.values > defaults.SUSPECT_SIGMAS]


def _without(data: TrainingData, rows: Tensor) -> TrainingData:
    return data.take(torch.ones_like(data.Y, dtype=torch.bool).index_fill(0, rows, value=False))


class _Surroundings(NamedTuple):
    """Of some trials, among all."""

    nearest: Tensor  # the row of the nearest other one
    is_close: Tensor  # to two others, or to a replicate
    is_surrounded: Tensor  # by those. With all of them on one side, it may lie just beyond a cliff.

    @classmethod
    def of(cls, X: Tensor, rows: Tensor) -> "_Surroundings":
        between = torch.cdist(X, X)
        distances, nearest = (
            between[rows].scatter(1, rows[:, None], torch.inf).topk(defaults.SURROUNDING, largest=False)
        )
        is_close, has_a_twin = distances < defaults.CLOSE * between.square().mean().sqrt(), distances[:, 0] < 1e-6
        directions = torch.nn.functional.normalize(X[nearest] - X[rows, None], dim=-1) * is_close[..., None]
        are_opposite = (directions @ directions.mT < defaults.OPPOSITE).flatten(1).any(dim=1)
        return cls(nearest[:, 0], has_a_twin | (is_close.sum(dim=1) > 1), has_a_twin | are_opposite)
