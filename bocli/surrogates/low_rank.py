"""The posterior of any model whose uncertainty is a sum of a few functions with independent normal weights."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bocli.surrogates.posterior import GaussianPosterior, times_transpose


class LowRankPosterior(GaussianPosterior):
    def __init__(self, X: Tensor, mean: Tensor, factors: Tensor, noise: float, nugget: float = 0) -> None:
        """`mean` is `... x q` and `factors` is `... x q x rank`. No two points share the variance `nugget`."""
        super().__init__(X)
        self._mean, self.factors, self._noise, self.nugget = mean, factors, noise, nugget

    @cached_property
    def mean(self) -> Tensor:
        return self._mean[..., None]

    @cached_property
    def variance(self) -> Tensor:
        return self.factors.square().sum(dim=-1, keepdim=True) + self.nugget

    @cached_property
    def noise(self) -> Tensor:
        return torch.full_like(self.mean, self._noise)

    def covariance(self, other: Any) -> Tensor:
        return times_transpose(self.factors, other.factors).unsqueeze(-3)
