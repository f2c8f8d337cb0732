"""How closely the results at one fidelity have been seen to follow a cheaper one."""

import math

import numpy as np

from bocli import defaults
from bocli.space.space import Points
from bocli.spec.schema import Level
from bocli.surrogates.dataset import Dataset
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform


def estimate_link(
    data: Dataset, own: TrainingData, level: Level, model: Surrogate, transform: OutcomeTransform
) -> float:
    """Between a level and the cheapest, whose results are among `own` and are predicted by `model` and `transform`."""
    cheapest = data.spec.levels[0]
    results, cheap = (own.take(own.X[:, -1] == data.at_level(own.X, each)[:, -1]) for each in (level, cheapest))
    if not len(results) or len(cheap.Y.unique()) < 2:
        return defaults.ASSUMED_LINK
    X, Y = results.X[-defaults.MOST_TUNED :], results.Y[-defaults.MOST_TUNED :]
    predicted = transform.untransform(model.posterior(data.at_level(X, cheapest)).mean[:, 0])
    return explained_variance(*(column.cpu().numpy() for column in (Y, predicted, cheap.Y)))


def explained_variance(results: Points, predicted: Points, cheap_results: Points) -> float:
    """The share of the variance of `results` that the cheap level's `predicted` values at their points account for.

    The first runs at the target are all near the top, where a correlation shows little. But if the two levels are in
    the same unit, even one result that is near its cheap prediction, and far from the usual, says much.
    """
    error = np.mean((results - predicted) ** 2)
    agreement = 1 - error / max(np.mean((results - np.median(cheap_results)) ** 2), 1e-300)
    is_alike = error < 2 * np.var(cheap_results)  # which is how far unrelated draws differ
    # The assumed link counts as one more result.
    freedom = max(len(results) - 2, 0)
    explained = (defaults.ASSUMED_LINK + freedom * _least_correlation(results, predicted) ** 2) / (freedom + 1)
    return float(max(explained, agreement if is_alike else 0))


def _least_correlation(first: Points, second: Points) -> float:
    """A lower confidence bound on its size, by Fisher's transformation. A few results often correlate by chance."""
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return 0
    z = math.atanh(min(abs(np.corrcoef(first, second)[0, 1]), 1 - 1e-12))
    standard_error = 1 / math.sqrt(len(first) - 3) if len(first) > 3 else math.pi / 2  # which is exact for three
    return math.tanh(max(0, z - defaults.LINK_SIGMAS * standard_error))
