"""Results that lie far apart from the rest: an insulator among metals, a penalty of 1e30, or a lone extraordinary one.

A model that learnt from them would see nothing of the differences among the others. So it is fitted without them, and
each prediction is a mixture: the model's own, and with some chance a result like these.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.spec.outcomes import Objective, Outcome
from bocli.surrogates.calibration import calibrate
from bocli.surrogates.fitted import Fitted
from bocli.surrogates.hyperparameters import fit_gaussian_process
from bocli.surrogates.likelihoods import Probit, WarpedGaussian
from bocli.surrogates.posterior import DerivedPosterior, GaussianPosterior
from bocli.surrogates.surrogate import DerivedModel, Surrogate
from bocli.surrogates.training_data import FeatureLayout, TrainingData
from bocli.surrogates.transforms import LARGEST, OutcomeTransform, candidate_transforms


def beyond_cliffs(outcome: Outcome, data: TrainingData) -> Tensor:
    """Which of the results. Never those on the side that an objective is after."""
    Y, found = data.Y, torch.zeros_like(data.Y, dtype=torch.bool)
    if outcome.is_binary or not len(Y):
        return found
    values, target = candidate_transforms(outcome, Y)[0].oriented(Y), getattr(outcome, "target", None)
    for side in (1,) if isinstance(outcome, Objective) and target is None else (1, -1):
        falling, order = (side * values[~found]).sort(descending=True)
        edge = _edge(falling, data.X[~found][order])
        if target is None or side * outcome.scaled(target) > edge:
            found |= side * values < edge
    return found


def _edge(falling: Tensor, X: Tensor) -> float:
    """The middle of the first gap that dwarfs the span of the values above it.

    A search that has converged leaves such gaps too, but the trials above them are all but one point.
    """
    shortfalls, above = falling[0] - falling, torch.arange(1, len(falling), device=falling.device)
    spans = shortfalls.where(shortfalls > 0, defaults.SPAN_OF_EQUAL_RESULTS * falling[0].abs())[:-1]
    ratios, are_most = (-falling.diff() / spans).where(spans > 0, 0), 2 * above > len(falling)
    is_compact = (shortfalls[-1] < 2 * shortfalls[1:]) & (above < len(falling) - 1)
    is_wide = are_most | (shortfalls[1:] > defaults.LEAST_CLIFF_OF_A_MINORITY * shortfalls[-1])
    is_a_gap = ((ratios > defaults.CLIFF_RATIO) & is_wide) | (
        (ratios > defaults.CLIFF_RATIO_IF_COMPACT) & are_most & is_compact
    )
    for place in (is_a_gap & (above >= defaults.LEAST_ABOVE_A_CLIFF)).nonzero()[:, 0].tolist():
        if (X[: place + 1] - X[0]).abs().max() > defaults.LEAST_EXTENT_OF_A_REGIME:
            return float(falling[place : place + 2].mean())
    return -np.inf


class Elsewhere(NamedTuple):
    """What a measurement is, if it is not what the model predicts."""

    chance: Tensor
    value: Tensor
    sd: Tensor


@dataclass(frozen=True)
class SetApart:
    X: Tensor  # k x d
    Y: Tensor  # k
    trust: Tensor  # k: the chance that a measurement at the same point would be like it
    X_main: Tensor  # of the results that the model was fitted to
    classifier: Surrogate | None  # of where the cliffs are
    beyond: Fitted | None  # a model of the results beyond them, if those are enough for one

    @classmethod
    def of(
        cls, outcome: Outcome, main: TrainingData, beyond: TrainingData, lone: TrainingData, rng: np.random.Generator
    ) -> "SetApart | None":
        """`beyond` are beyond a cliff. Nothing confirms or contradicts the `lone` results."""
        if not len(beyond) + len(lone):
            return None
        trust = main.Y.new_tensor([1] * len(beyond) + [defaults.TRUST_IN_A_LONE_RESULT] * len(lone))
        beyond = replace(beyond, layout=_with_the_level(beyond))
        classifier = _classifier(main, beyond, rng) if len(beyond) else None
        X, Y = torch.cat([beyond.X, lone.X]), torch.cat([beyond.Y, lone.Y]).clamp(-LARGEST, LARGEST)
        return cls(X, Y, trust, main.X, classifier, _model_beyond(outcome, beyond, rng))

    def at(self, X: Tensor) -> Elsewhere:
        """Each part is `...` for `... x d` points.

        A point that is much nearer to one kind of result than to the other follows it. Between them the classifier
        decides, which knows what inputs matter but could never be sure.
        """
        points = X.flatten(end_dim=-2)
        distances, nearest = torch.cdist(points, self.X).clamp_min(1e-6).topk(min(2, len(self.Y)), largest=False)
        ratio = distances[:, 0] / torch.cdist(points, self.X_main).amin(dim=1).clamp_min(1e-6)
        certainty, values = (1 - ratio.minimum(1 / ratio) ** 2) ** 2, self.Y[nearest]
        chance, sd = certainty * self.trust[nearest[:, 0]] * (ratio < 1), torch.zeros_like(ratio)
        if self.classifier:  # a cliff is no matter of chance, so the probit's own noise is left out
            posterior = self.classifier.posterior(points)
            chance = chance + (1 - certainty) * torch.special.ndtr(posterior.mean / posterior.sd)[:, 0]
            share = (distances[:, 0] / distances[:, -1]).clamp_min(defaults.LEAST_SCATTER_BEYOND)
            sd = share * (values[:, 0] - values[:, -1]).abs()
        value = values[:, 0]
        if self.beyond:
            posterior, transform = self.beyond.model.posterior(points), self.beyond.transform
            spread = calibrate(self.beyond).sd(posterior.variance, posterior.noise)
            is_beyond = self.trust[nearest[:, 0]] == 1  # and not a lone result
            low, middle, high = (transform.untransform(posterior.mean + sigmas * spread)[:, 0] for sigmas in (-1, 0, 1))
            value, sd = middle.where(is_beyond, value), ((high - low).abs() / 2).where(is_beyond, sd)
        return Elsewhere._make(part.view(X.shape[:-1]) for part in (chance, value, sd))

    def mixed_into(self, samples: Tensor, X: Tensor) -> Tensor:
        """`S x N` samples in the user's units, with the right share of them replaced. A single sample is the median."""
        elsewhere = self.at(X.detach())
        # Multiples of an irrational number are spread evenly, whatever the order of the samples.
        first, second = ((0.5 + samples.new_tensor(range(len(samples)))[:, None] * root**0.5) % 1 for root in (2, 3))
        return torch.where(
            first < elsewhere.chance, elsewhere.value + elsewhere.sd * torch.special.ndtri(second), samples
        )


def _with_the_level(data: TrainingData) -> FeatureLayout:
    """Here a named fidelity is one more feature."""
    groups, ordered = data.layout.groups, data.layout.ordered
    level = groups.new_ones(data.X.shape[1] - len(groups))
    return replace(
        data.layout, groups=torch.cat([groups, level + groups.max()]), ordered=torch.cat([ordered, level > 0])
    )


def _classifier(main: TrainingData, beyond: TrainingData, rng: np.random.Generator) -> Surrogate:
    X = torch.cat([beyond.X, main.X])
    labels = TrainingData.exact(X, X.new_tensor([1] * len(beyond) + [0] * len(main)), beyond.layout)
    return fit_gaussian_process(Probit(labels, OutcomeTransform(Outcome(type="binary"))), rng).model


def _model_beyond(outcome: Outcome, beyond: TrainingData, rng: np.random.Generator) -> Fitted | None:
    """Not of penalties, which have a few values, or values of any size."""
    if len(values := beyond.Y.unique()) < defaults.LEAST_TO_MODEL_BEYOND or beyond_cliffs(Outcome(), beyond).any():
        return None
    outcome = outcome.model_copy(update={"bounds": _half_as_far_again(values, outcome.bounds or (-LARGEST, LARGEST))})
    return fit_gaussian_process(WarpedGaussian(beyond, candidate_transforms(outcome, beyond.Y)), rng)


def _half_as_far_again(values: Tensor, bounds: tuple[float, float]) -> tuple[float, float]:
    """A regime's trend is not followed much beyond its results, or it would run into the other."""
    low, high = float(values.min()), float(values.max())
    margin = (high - low) / 2
    least, most = low / 2 if low > 0 else -LARGEST, high / 2 if high < 0 else LARGEST  # nor to the other side of 0
    return max(low - margin, least, min(bounds[0], low)), min(high + margin, most, max(bounds[1], high))


def discounted(model: Surrogate, apart: SetApart, transform: OutcomeTransform, ends: tuple[float, float]) -> Surrogate:
    """An objective as the search sees it, in which a bad result beyond a cliff is merely bad.

    Such a result counts as no more than one of the latent `ends`. A lone good result has no say until it is confirmed.
    """
    is_matched = getattr(transform.outcome, "target", None) is not None
    is_bad = apart.trust == 1 if is_matched else transform.transform(apart.Y) < 0
    bad = replace(apart, trust=apart.trust * is_bad, beyond=None)
    if not is_bad.any():
        return model

    def posterior_at(X: Tensor) -> GaussianPosterior:
        elsewhere = bad.at(X)
        stand_in = transform.transform(elsewhere.value).clamp(ends[0], ends[1] if is_matched else 0)
        return _DiscountedPosterior(model.posterior(X), elsewhere.chance[..., None], stand_in[..., None])

    return DerivedModel(posterior_at, 1)


class _DiscountedPosterior(DerivedPosterior):
    """It has no variance from the chance itself, in which an optimist would only see promise."""

    def __init__(self, base: GaussianPosterior, chance: Tensor, stand_in: Tensor) -> None:
        super().__init__(base)
        self.share, self.stand_in = (1 - chance).clamp_min(1e-3), stand_in

    @cached_property
    def mean(self) -> Tensor:
        return self.stand_in.lerp(self.base.mean, self.share)

    @cached_property
    def variance(self) -> Tensor:
        return self.share**2 * self.base.variance

    def covariance(self, other: Any) -> Tensor:
        shares: Tensor = self.share.mT[..., :, None] * other.share.mT[..., None, :]
        return shares * self.base.covariance(other.base)
