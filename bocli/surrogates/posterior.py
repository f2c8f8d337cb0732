"""The posterior that every surrogate returns, and what can be done to any such posterior."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from botorch.posteriors.gpytorch import GPyTorchPosterior
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

JITTER = 1e-8  # on a diagonal, so that a covariance with a point in it twice has a Cholesky factor
LEAST_VARIANCE = 1e-12


class GaussianPosterior(GPyTorchPosterior):  # type: ignore[misc]
    """BoTorch's Gaussian posterior at X (`... x q x d`), with independent outputs, and two things added.

    Each part is computed when first used, so the means and variances of q points cost no q x q matrix. And it gives its
    covariance with the same model's posterior at other points, from which pending trials can be allowed for with any
    model, whether or not that has a kernel.
    """

    def __init__(self, X: Tensor) -> None:
        self.X, self._device, self._dtype = X, X.device, X.dtype

    @cached_property
    @abstractmethod
    def mean(self) -> Tensor:
        """`... x q x m`."""

    @cached_property
    @abstractmethod
    def variance(self) -> Tensor:
        """`... x q x m`, of the outcome without noise."""

    @cached_property
    @abstractmethod
    def noise(self) -> Tensor:
        """`... x q x m`: the variance that a measurement adds."""

    @abstractmethod
    def covariance(self, other: Any) -> Tensor:
        """`... x m x q x q'`. `other` is from the same model, and the batch dimensions of the two broadcast."""

    @cached_property
    def sd(self) -> Tensor:
        return self.variance.clamp_min(LEAST_VARIANCE).sqrt()

    @cached_property
    def joint_covariance(self) -> Tensor:
        """`... x m x q x q`. Its diagonal is `variance`, which may have a part that no two points share."""
        covariance = self.covariance(self)
        return covariance + (self.variance.mT - covariance.diagonal(dim1=-2, dim2=-1)).diag_embed()

    @cached_property
    def distribution(self) -> MultivariateNormal:
        covariance = self.joint_covariance + torch.full_like(self.variance.mT, JITTER).diag_embed()
        outputs = [
            MultivariateNormal(mean, DenseLinearOperator(each.expand(*mean.shape, -1)))
            for mean, each in zip(self.mean.unbind(-1), covariance.unbind(-3), strict=True)
        ]
        return MultitaskMultivariateNormal.from_independent_mvns(outputs) if self._is_mt else outputs[0]

    def sample_with(self, rng: np.random.Generator, count: int) -> Tensor:
        """`count x ... x q x m` joint samples, from the campaign's own generator."""
        normals = self.mean.new_tensor(rng.standard_normal((count, *self.base_sample_shape)))
        return self.rsample_from_base_samples(torch.Size([count]), normals)

    @property
    def _is_mt(self) -> bool:
        return self.mean.shape[-1] > 1


class DerivedPosterior(GaussianPosterior):
    """The same as another, in all that a subclass does not change."""

    def __init__(self, base: GaussianPosterior) -> None:
        super().__init__(base.X)
        self.base = base

    @cached_property
    def mean(self) -> Tensor:
        return self.base.mean

    @cached_property
    def variance(self) -> Tensor:
        return self.base.variance

    @cached_property
    def noise(self) -> Tensor:
        return self.base.noise

    def covariance(self, other: Any) -> Tensor:
        return self.base.covariance(other.base)


class NoisyPosterior(DerivedPosterior):
    """Of measurements. `noise` is their variance, or None for the model's own."""

    def __init__(self, base: GaussianPosterior, noise: Tensor | None) -> None:
        super().__init__(base)
        self.added = base.noise if noise is None else noise

    @cached_property
    def variance(self) -> Tensor:
        return self.base.variance + self.added


class SubsetPosterior(GaussianPosterior):
    """Of some of the outputs."""

    def __init__(self, base: GaussianPosterior, outputs: Sequence[int]) -> None:
        super().__init__(base.X)
        self.base, self.outputs = base, list(outputs)

    @cached_property
    def mean(self) -> Tensor:
        return self.base.mean[..., self.outputs]

    @cached_property
    def variance(self) -> Tensor:
        return self.base.variance[..., self.outputs]

    @cached_property
    def noise(self) -> Tensor:
        return self.base.noise[..., self.outputs]

    def covariance(self, other: Any) -> Tensor:
        return self.base.covariance(other.base)[..., self.outputs, :, :]


class Observations:
    """Further results at the p points of a posterior, ready to condition on.

    Without `Y` they are pending, and taken to turn out as predicted (the kriging believer; Ginsbourger et al. 2010).
    That narrows the variance as any result would, and leaves the mean alone.
    """

    def __init__(self, posterior: GaussianPosterior, noise: Tensor, Y: Tensor | None = None) -> None:
        """`noise` and `Y` are `... x p x m`."""
        self.posterior = posterior
        cholesky = psd_safe_cholesky(posterior.joint_covariance + (noise.mT + JITTER).diag_embed(), max_tries=8)
        identity = torch.eye(cholesky.shape[-1], dtype=cholesky.dtype, device=cholesky.device)
        self.inverse_cholesky = torch.linalg.solve_triangular(cholesky, identity, upper=False)
        self.residuals = None if Y is None else self.inverse_cholesky @ (Y - posterior.mean).mT[..., None]


class ConditionedPosterior(DerivedPosterior):
    """With L Lᵀ the covariance of the observations, and W = cov(X, observed) L⁻ᵀ, the covariance loses W Wᵀ."""

    def __init__(self, base: GaussianPosterior, observations: Observations) -> None:
        super().__init__(base)
        self.observations = observations

    @cached_property
    def whitened(self) -> Tensor:
        """W, `... x m x q x p`."""
        return times_transpose(self.base.covariance(self.observations.posterior), self.observations.inverse_cholesky)

    @cached_property
    def mean(self) -> Tensor:
        residuals = self.observations.residuals
        return (
            self.base.mean
            if residuals is None
            else self.base.mean + times_transpose(self.whitened, residuals.mT)[..., 0].mT
        )

    @cached_property
    def variance(self) -> Tensor:
        remaining = self.base.variance - self.whitened.square().sum(dim=-1).mT
        return remaining.clamp_min(LEAST_VARIANCE).expand_as(self.mean)

    def covariance(self, other: Any) -> Tensor:
        return self.base.covariance(other.base) - times_transpose(self.whitened, other.whitened)


def times_transpose(first: Tensor, second: Tensor) -> Tensor:
    """`first @ second.mT`. Where batch dimensions broadcast, `@` would copy the smaller one for each batch."""
    if first.ndim == second.ndim == 3 or first.shape[:-2] == second.shape[:-2]:
        return first @ second.mT
    return torch.einsum("...qk,...pk->...qp", first, second)
