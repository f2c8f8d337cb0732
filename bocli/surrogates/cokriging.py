"""Recursive co-kriging (Le Gratiet 2013; Perdikaris et al. 2017), for fidelities and related campaigns.

The levels are the related campaigns, and then the fidelities from the cheapest up. Each has a model of its own results,
on its own scale, which takes the predictions of lower levels as further inputs. So an offset, a factor, a nonlinear
link or none at all is learnt as any other effect of an input is. BoTorch's multi-task models assume a linear link.

The uncertainty of a lower level passes up through the slope of that link.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import Surrogate


class Stage(NamedTuple):
    """The model of one level, and where its inputs come from."""

    model: Surrogate
    columns: Tensor | slice  # of the features, that it takes
    sources: tuple[int, ...]  # the lower levels whose predictions it takes after those


class CoKriging(Surrogate):
    def __init__(self, levels: Sequence[Stage], split: Callable[[Tensor], tuple[Tensor, Tensor]]) -> None:
        """`split` takes X to its features, `... x q x d'`, and to the number of the level of each point, `... x q`."""
        super().__init__()
        self.levels, self.split = levels, split

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        features, numbers = self.split(X)
        if len(self.levels) == 1:
            return self.levels[0].model.posterior(features)
        return _CoKrigingPosterior(X, self.levels, level_posteriors(self.levels, features), numbers)


def level_posteriors(levels: Sequence[Stage], features: Tensor) -> list[GaussianPosterior]:
    """Of each level's own model, given the means of its sources."""
    found: list[GaussianPosterior] = []
    for level in levels:
        found.append(level.model.posterior(level_inputs(level.columns, level.sources, features, found)))
    return found


def level_inputs(
    columns: Tensor | slice, sources: Sequence[int], features: Tensor, below: Sequence[GaussianPosterior]
) -> Tensor:
    """`... x q x (columns + sources)`. `below` are the posteriors of the lower levels at the same points."""
    return torch.cat([features[..., columns], *(below[source].mean for source in sources)], dim=-1)


class _CoKrigingPosterior(GaussianPosterior):
    def __init__(self, X: Tensor, levels: Sequence[Stage], own: list[GaussianPosterior], numbers: Tensor) -> None:
        super().__init__(X)
        self.levels, self.own, self.numbers = levels, own, numbers[..., None]

    @cached_property
    def mean(self) -> Tensor:
        return torch.cat([each.mean for each in self.own], dim=-1).gather(-1, self.numbers)

    @cached_property
    def sensitivities(self) -> Tensor:
        """`... x q x levels`: how far the outcome at each point moves with the error of each level's own model."""
        identity, rows = self.X.new_ones(len(self.levels)).diag(), list[Tensor]()
        for level, posterior, row in zip(self.levels, self.own, identity, strict=True):
            row = row.expand(*self.X.shape[:-1], -1)
            for column, source in enumerate(level.sources, start=-len(level.sources)):
                stepped = posterior.X.clone()
                stepped[..., column] += defaults.LINK_STEP
                row = row + (level.model.posterior(stepped).mean - posterior.mean) / defaults.LINK_STEP * rows[source]
            rows.append(row)
        return torch.stack(rows, dim=-2).take_along_dim(self.numbers[..., None], dim=-2)[..., 0, :]

    @cached_property
    def variance(self) -> Tensor:
        variances = torch.cat([each.variance for each in self.own], dim=-1)
        return (self.sensitivities**2 * variances).sum(dim=-1, keepdim=True)

    @cached_property
    def noise(self) -> Tensor:
        return torch.cat([each.noise for each in self.own], dim=-1).gather(-1, self.numbers)

    def covariance(self, other: Any) -> Tensor:
        covariances = torch.cat([a.covariance(b) for a, b in zip(self.own, other.own, strict=True)], dim=-3)
        weights: Tensor = self.sensitivities.mT[..., :, None] * other.sensitivities.mT[..., None, :]
        return (weights * covariances).sum(dim=-3, keepdim=True)


class UntriedLevel(Surrogate):
    """Stands for a level with too few results: the one below it, if there is one, plus a smooth unknown difference."""

    def __init__(self, *, has_source: bool) -> None:
        super().__init__()
        self.has_source = has_source

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _UntriedPosterior(X, X[..., -1:] * self.has_source)


class _UntriedPosterior(GaussianPosterior):
    def __init__(self, X: Tensor, mean: Tensor) -> None:
        super().__init__(X)
        self._mean = mean

    @cached_property
    def mean(self) -> Tensor:
        return self._mean

    @cached_property
    def variance(self) -> Tensor:
        return torch.full_like(self.mean, defaults.UNTRIED_VARIANCE)

    @cached_property
    def noise(self) -> Tensor:
        return torch.full_like(self.mean, defaults.UNTRIED_NOISE)

    def covariance(self, other: Any) -> Tensor:
        distances = torch.cdist(self.X, other.X).unsqueeze(-3) / defaults.UNTRIED_LENGTHSCALE
        return defaults.UNTRIED_VARIANCE * (-(distances**2) / 2).exp()
