"""Several models as one: side by side as outputs, or averaged."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import DerivedModel, HeldOut, Surrogate


def model_list(models: Sequence[Surrogate]) -> Surrogate:
    """An output for each. BoTorch's `ModelList` would lose the covariance between two posteriors."""
    if len(models) == 1:
        return models[0]
    return DerivedModel(lambda X: ListPosterior([model.posterior(X) for model in models]), len(models))


class ListPosterior(GaussianPosterior):
    def __init__(self, parts: Sequence[GaussianPosterior]) -> None:
        super().__init__(parts[0].X)
        self.parts = parts

    def combine(self, tensors: list[Tensor], dim: int) -> Tensor:
        return torch.cat(tensors, dim=dim)

    @cached_property
    def mean(self) -> Tensor:
        return self.combine([part.mean for part in self.parts], dim=-1)

    @cached_property
    def variance(self) -> Tensor:
        return self.combine([part.variance for part in self.parts], dim=-1)

    @cached_property
    def noise(self) -> Tensor:
        return self.combine([part.noise for part in self.parts], dim=-1)

    def covariance(self, other: Any) -> Tensor:
        return self.combine([a.covariance(b) for a, b in zip(self.parts, other.parts, strict=True)], dim=-3)


def averaged_over(model: Surrogate, scenarios: Callable[[Tensor], list[Tensor]]) -> Surrogate:
    """The mean of a model's moments over several versions of X, such as under different conditions."""
    return DerivedModel(lambda X: _MeanPosterior(list(map(model.posterior, scenarios(X)))), model.num_outputs)


class _MeanPosterior(ListPosterior):
    def combine(self, tensors: list[Tensor], dim: int) -> Tensor:  # noqa: ARG002
        return torch.stack(tensors).mean(dim=0)


class Mixture(Surrogate):
    """The Gaussian with the moments of a mixture of another model's outputs. Where those disagree, it is less sure."""

    def __init__(self, members: Surrogate, weights: Tensor, held_out: HeldOut) -> None:
        """`weights` are M, and `held_out` is `n x M`."""
        super().__init__()
        self.members, self.weights = members, weights[:, None]
        mean = held_out.mean @ self.weights
        variance = (held_out.variance + (held_out.mean - mean) ** 2) @ self.weights
        self.held_out = HeldOut(mean, variance, held_out.noise @ self.weights)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _MixturePosterior(self.members.posterior(X), self.weights)


class _MixturePosterior(GaussianPosterior):
    def __init__(self, members: GaussianPosterior, weights: Tensor) -> None:
        super().__init__(members.X)
        self.members, self.weights = members, weights

    @cached_property
    def mean(self) -> Tensor:
        return self.members.mean @ self.weights

    @cached_property
    def deviations(self) -> Tensor:
        return self.members.mean - self.mean

    @cached_property
    def variance(self) -> Tensor:
        return (self.members.variance + self.deviations**2) @ self.weights

    @cached_property
    def noise(self) -> Tensor:
        return self.members.noise @ self.weights

    def covariance(self, other: Any) -> Tensor:
        within = (self.members.covariance(other.members) * self.weights[..., None]).sum(dim=-3)
        between = (self.deviations * self.weights.T) @ other.deviations.mT
        return torch.unsqueeze(within + between, -3)


def stacked(first: Surrogate, second: Surrogate, Y: Tensor, prior_share: float = 0.5) -> Mixture:
    """Two models of the same n results, weighted by how well they predict those that are held out (Wolpert 1992)."""
    assert first.held_out
    assert second.held_out
    both = HeldOut._make(torch.cat(pair, dim=1) for pair in zip(first.held_out, second.held_out, strict=True))
    known = both.mean.isfinite().all(dim=1)
    gap, error = (both.mean[:, 0] - both.mean[:, 1])[known], (Y - both.mean[:, 1])[known]
    least_squares = ((gap @ error) / (gap @ gap).clamp_min(1e-12)).clamp(0, 1)
    share = (least_squares * len(gap) + defaults.STACKING_PRIOR_TRIALS * prior_share) / (
        len(gap) + defaults.STACKING_PRIOR_TRIALS
    )
    return Mixture(model_list([first, second]), torch.stack([share, 1 - share]), both)
