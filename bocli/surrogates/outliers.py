"""Results that a model finds hard to believe.

A Student-t likelihood would doubt every surprise a little, and a surprise is what a search is looking for. BoTorch's
relevance pursuit refits many times. Here a clean campaign is left exactly as it is, at the price of one fit or two.
"""

from collections.abc import Callable
from dataclasses import replace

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
    expected = posterior.mean[:, 0] + offsets
    misses = second.transform.transform(suspects.Y) - expected
    variance = (posterior.variance + posterior.noise)[:, 0] + second.transform.variance(suspects.Y, suspects.Yvar)
    sigmas = misses.abs() / variance.sqrt()
    # Where the outcome is rough, large errors are common, and it takes a larger one to stand out.
    largest_other = torch.cat([_held_out_errors(second)[1], sigmas[sigmas <= defaults.OUTLIER_SIGMAS]]).max()
    is_wrong = sigmas > (defaults.OUTLIER_LEAD * largest_other).clamp_min(defaults.OUTLIER_SIGMAS)
    is_wrong &= misses.abs() > defaults.LEAST_OUTLIER
    distances = torch.cdist(suspects.X, data.X).scatter(1, rows[:, None], torch.inf)
    # Two neighbours that miss the same way are a feature of the outcome.
    signs = data.Y.new_zeros(len(data)).index_copy(0, rows, misses.sign() * is_wrong)
    is_wrong &= signs[distances.argmin(dim=1)] != misses.sign()
    # Within the range of the others, and far from them, a result may just be what the model has yet to learn.
    usual = torch.cdist(data.X, data.X).square().mean().sqrt()
    directions = [_to_close_neighbours(x, data.X, row / usual) for x, row in zip(suspects.X, distances, strict=True)]
    latent = second.transform.transform(suspects.Y) - offsets
    is_outside = (latent - latent.clamp(*second.targets.aminmax())).abs() > defaults.LEAST_OUTLIER
    has_a_twin = distances.amin(dim=1) < 1e-6
    is_wrong &= is_outside | has_a_twin | is_outside.new_tensor([len(each) > 1 for each in directions])
    # With all its neighbours on one side, it may lie just beyond a cliff.
    surrounded = [
        bool(twin or (each @ each.T < defaults.OPPOSITE).any())
        for each, twin in zip(directions, has_a_twin, strict=True)
    ]
    if not is_wrong.any():
        return first
    found = zip(suspects.places.tolist(), second.transform.untransform(expected).tolist(), surrounded, strict=True)
    surprises = [Surprise(*each) for each, wrong in zip(found, is_wrong, strict=True) if wrong]
    return replace(second if is_wrong.all() else refit(_without(data, rows[is_wrong])), surprises=surprises)


def _suspects(fitted: Fitted) -> Tensor:
    """The rows of the single results that the others predict worst."""
    data, (misses, sigmas) = fitted.data, _held_out_errors(fitted)
    sigmas = sigmas * (data.counts == 1) * (misses > defaults.LEAST_SUSPECT)
    worst = sigmas.topk(max(2, len(data) // defaults.RESULTS_FOR_EACH_SUSPECT))
    return worst.indices[worst.values > defaults.SUSPECT_SIGMAS]


def _held_out_errors(fitted: Fitted) -> tuple[Tensor, Tensor]:
    """Their sizes on the latent scale, and in standard deviations. A limit has none."""
    held = fitted.model.held_out
    assert held
    misses = (fitted.targets - held.mean[:, 0]).abs() * (fitted.data.sides == 0)
    return misses, misses / (held.variance + held.noise)[:, 0].sqrt()


def _without(data: TrainingData, rows: Tensor) -> TrainingData:
    return data.take(torch.ones_like(data.Y, dtype=torch.bool).index_fill(0, rows, value=False))


def _to_close_neighbours(x: Tensor, X: Tensor, distances: Tensor) -> Tensor:
    """`k x d` unit vectors. `distances` are in units of the usual one between trials."""
    nearest = distances.topk(defaults.SURROUNDING, largest=False)
    return torch.nn.functional.normalize(X[nearest.indices[nearest.values < defaults.CLOSE]] - x, dim=1)
