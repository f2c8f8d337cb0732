"""The one model interface, and averages of models."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from botorch.models.model import Model
from torch import Tensor


@dataclass(frozen=True)
class Layout:
    """What a model knows about its features."""

    groups: Tensor  # columns with the same number share a length scale
    ordered: Tensor  # whether a column is a quantity, or else part of a label
    hints: int = 0  # further columns at the end: other models' predictions of the same outcome
    vouched: bool = False  # the hints are a cheaper fidelity's, which is meant to resemble this one


class Forecast(NamedTuple):
    """A joint Gaussian belief about the noise-free outcome."""

    mean: Tensor  # ... x N
    variance: Tensor  # ... x N
    noise: Tensor  # ... x N: the variance that a measurement adds
    cross: Tensor  # ... x N x A: the covariance with the anchors

    @classmethod
    def join(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """Forecasts of consecutive candidates, as one."""
        *vectors, crosses = zip(*parts, strict=True)
        return cls._make([*(torch.cat(vector, dim=-1) for vector in vectors), torch.cat(crosses, dim=-2)])

    @classmethod
    def stack(cls, parts: Sequence["Forecast"]) -> "Forecast":
        return cls._make(map(torch.stack, zip(*parts, strict=True)))

    def mixed(self, weights: Tensor, anchor_means: Tensor) -> "Forecast":
        """The moments of a mixture over the first dimension. Where its members disagree, it is less sure."""
        mean = weights @ self.mean
        apart, anchors_apart = self.mean - mean, anchor_means - weights @ anchor_means
        cross = torch.tensordot(weights, self.cross, 1) + (apart.T * weights) @ anchors_apart
        return Forecast(mean, weights @ (self.variance + apart**2), weights @ self.noise, cross)


class Surrogate(Model):  # type: ignore[misc]
    """A BoTorch model of one outcome. Subclasses give `forecast`, and BoTorch's `posterior` follows from it."""

    held_out: Forecast | None = None  # of each trial by the others; NaN where there is none

    @abstractmethod
    def forecast(self, x: Tensor, anchors: Tensor) -> Forecast:
        """x is N x F and anchors is A x F. They may be the same tensor, for a joint belief."""

    def mean(self, x: Tensor) -> Tensor:
        return self.forecast(x, x[:0]).mean

    @property
    def num_outputs(self) -> int:
        return 1

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def posterior(self, X: Tensor, *_: Any, observation_noise: bool = False, **__: Any) -> Any:  # noqa: N803
        from botorch.posteriors import GPyTorchPosterior
        from gpytorch.distributions import MultivariateNormal

        distinct, places = X.reshape(-1, X.shape[-1]).unique(dim=0, return_inverse=True)
        joint, places = self.forecast(distinct, distinct), places.view(X.shape[:-1])
        floor = 1e-8 + joint.noise[places] * observation_noise
        covariance = joint.cross[places[..., :, None], places[..., None, :]] + floor.diag_embed()
        return GPyTorchPosterior(MultivariateNormal(joint.mean[places], covariance))


class Average(Surrogate):
    """Two models of the same trials, weighted by how well they predict held-out ones (stacking)."""

    # Small campaigns did better with equal weights than with any that their few trials could estimate.
    DOUBT = 100

    def __init__(self, first: Surrogate, second: Surrogate, targets: Tensor) -> None:
        super().__init__()
        assert first.held_out
        assert second.held_out
        self.members = [first, second]
        both = Forecast.stack([first.held_out, second.held_out])
        known = both.mean.isfinite().all(dim=0)
        gap, miss = (both.mean[0] - both.mean[1])[known], (targets - both.mean[1])[known]
        best = ((gap @ miss) / (gap @ gap).clamp_min(1e-12)).clamp(0, 1)
        share = (best * len(gap) + 0.5 * self.DOUBT) / (len(gap) + self.DOUBT)
        self.weights = torch.stack([share, 1 - share])
        self.held_out = both.mixed(self.weights, both.mean[:, :0])

    def mean(self, x: Tensor) -> Tensor:
        return self.weights @ torch.stack([member.mean(x) for member in self.members])

    def forecast(self, x: Tensor, anchors: Tensor) -> Forecast:
        both = Forecast.stack([member.forecast(x, anchors) for member in self.members])
        if anchors is x or not len(anchors):
            return both.mixed(self.weights, both.mean[:, : len(anchors)])
        return both.mixed(self.weights, torch.stack([member.mean(anchors) for member in self.members]))
