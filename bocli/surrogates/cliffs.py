"""Results that lie far apart from the rest: an insulator among metals, a penalty of 1e30, or a lone extraordinary one.

A model that learnt from them would see nothing of the differences among the others. So it is fitted without them, and
each prediction is a mixture: the model's own, and with some chance a result like the nearest of these.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.spec.outcomes import Objective, Outcome
from bocli.surrogates.hyperparameters import fit_gaussian_process
from bocli.surrogates.likelihoods import Probit
from bocli.surrogates.posterior import DerivedPosterior, GaussianPosterior
from bocli.surrogates.surrogate import DerivedModel, Surrogate
from bocli.surrogates.training_data import FeatureLayout, TrainingData
from bocli.surrogates.transforms import LARGEST, OutcomeTransform, candidate_transforms


def beyond_cliffs(outcome: Outcome, Y: Tensor) -> Tensor:
    """Which of the results. Never those on the side that an objective is after."""
    found = torch.zeros_like(Y, dtype=torch.bool)
    if outcome.is_binary or not len(Y):
        return found
    values, target = candidate_transforms(outcome, Y)[0].oriented(Y), getattr(outcome, "target", None)
    for side in (1,) if isinstance(outcome, Objective) and target is None else (1, -1):
        edge = _edge((side * values[~found]).sort(descending=True).values)
        if target is None or side * outcome.scaled(target) > edge:
            found |= side * values < edge
    return found


def _edge(falling: Tensor) -> float:
    """The middle of the first gap that dwarfs the span of the values above it.

    A search that has converged leaves such gaps too. But most of its values lie below them, and are spread widely.
    """
    shortfalls, above = falling[0] - falling, torch.arange(1, len(falling), device=falling.device)
    spans = shortfalls.where(shortfalls > 0, defaults.SPAN_OF_EQUAL_RESULTS * falling[0].abs())[:-1]
    ratios, are_most = (-falling.diff() / spans).where(spans > 0, 0), 2 * above > len(falling)
    is_compact = (shortfalls[-1] < 2 * shortfalls[1:]) & (above < len(falling) - 1)
    is_a_cliff = (ratios > defaults.CLIFF_RATIO) & (are_most | is_compact)
    is_a_cliff |= (ratios > defaults.CLIFF_RATIO_IF_COMPACT) & are_most & is_compact
    places = (is_a_cliff & (above >= defaults.LEAST_ABOVE_A_CLIFF)).nonzero()[:, 0]
    return next((float(falling[place : place + 2].mean()) for place in places), -np.inf)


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

    @classmethod
    def of(
        cls, main: TrainingData, beyond: TrainingData, lone: TrainingData, rng: np.random.Generator
    ) -> "SetApart | None":
        """`beyond` are beyond a cliff. Nothing confirms or contradicts the `lone` results."""
        if not len(beyond) + len(lone):
            return None
        trust = main.Y.new_tensor([1] * len(beyond) + [defaults.TRUST_IN_A_LONE_RESULT] * len(lone))
        classifier = _classifier(main, beyond, rng) if len(beyond) else None
        return cls(
            torch.cat([beyond.X, lone.X]),
            torch.cat([beyond.Y, lone.Y]).clamp(-LARGEST, LARGEST),
            trust,
            main.X,
            classifier,
        )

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
            sd = (values[:, 0] - values[:, -1]).abs() * (distances[:, 0] / distances[:, -1]).clamp_min(
                defaults.LEAST_SCATTER_BEYOND
            )
        return Elsewhere._make(part.view(X.shape[:-1]) for part in (chance, values[:, 0], sd))

    def mixed_into(self, samples: Tensor, X: Tensor) -> Tensor:
        """`S x N` samples in the user's units, with the right share of them replaced. A single sample is the median."""
        elsewhere = self.at(X.detach())
        evenly_spread = (0.5 + samples.new_tensor(range(len(samples))) * (5**0.5 - 1) / 2) % 1
        return torch.where(evenly_spread[:, None] < elsewhere.chance, elsewhere.value, samples)


def _classifier(main: TrainingData, beyond: TrainingData, rng: np.random.Generator) -> Surrogate:
    X, groups, ordered = torch.cat([beyond.X, main.X]), main.layout.groups, main.layout.ordered
    level = groups.new_ones(X.shape[1] - len(groups))  # a named fidelity is one more feature here
    layout = FeatureLayout(torch.cat([groups, level + groups.max()]), torch.cat([ordered, level > 0]))
    labels = TrainingData.exact(X, X.new_tensor([1] * len(beyond) + [0] * len(main)), layout)
    return fit_gaussian_process(Probit(labels, OutcomeTransform(Outcome(type="binary"))), rng).model


def discounted(model: Surrogate, apart: SetApart, transform: OutcomeTransform, ends: tuple[float, float]) -> Surrogate:
    """An objective as the search sees it, in which a bad result beyond a cliff is merely bad.

    Such a result counts as no more than one of the latent `ends`. A lone good result has no say until it is confirmed.
    """
    is_matched = getattr(transform.outcome, "target", None) is not None
    is_bad = apart.trust == 1 if is_matched else transform.transform(apart.Y) < 0
    bad = replace(apart, trust=apart.trust * is_bad)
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
