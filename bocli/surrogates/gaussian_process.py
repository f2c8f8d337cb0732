"""Exact Gaussian processes under given hyperparameters, M at once (Rasmussen and Williams 2006, algorithm 2.1)."""

from functools import cached_property
from typing import Any

import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from bocli import defaults
from bocli.surrogates.kernel import MaternPlusCurves, Members, with_basis
from bocli.surrogates.likelihoods import Likelihood
from bocli.surrogates.noise import LearntNoise
from bocli.surrogates.posterior import LEAST_VARIANCE, GaussianPosterior, times_transpose
from bocli.surrogates.surrogate import HeldOut, Surrogate
from bocli.surrogates.training_data import FeatureLayout


class InputExpansion:
    """From X (`... x q x d`) to what the kernel takes, and to the prior mean. Sources are standardised by `train_X`."""

    def __init__(self, train_X: Tensor, layout: FeatureLayout) -> None:
        self.layout, self.width = layout, len(layout.groups)
        sources = train_X[:, self.width :]
        self.source_mean = sources.mean(dim=0)
        variance = (sources - self.source_mean).square().sum(dim=0) / max(len(train_X) - 1, 1)
        self.source_sd = (variance + defaults.LEAST_SOURCE_VARIANCE[layout.has_cheaper_fidelity]).sqrt()

    def __call__(self, X: Tensor) -> Tensor:
        return with_basis(self.layout, X[..., : self.width], self._sources(X))

    def prior_mean(self, X: Tensor, members: Members) -> Tensor:
        """`... x q x M`."""
        average = self._sources(X).sum(dim=-1, keepdim=True) / max(self.layout.sources, 1)
        return defaults.SOURCE_SLOPE * members.trusts_sources * average

    def _sources(self, X: Tensor) -> Tensor:
        return (X[..., self.width :] - self.source_mean) / self.source_sd


def covariance_of_targets(
    kernel: MaternPlusCurves, noise: LearntNoise, expanded: Tensor, likelihood: Likelihood
) -> Tensor:
    """`M x n x n`."""
    covariance = kernel.forward(expanded, expanded) + (noise.of(likelihood.data) + likelihood.noise).diag_embed()
    return covariance + noise.between(likelihood.data) if likelihood.data.has_batches else covariance


class GaussianProcesses(Surrogate):
    """An output for each member of the kernel. It is not a `SingleTaskGP`, whose posterior takes twice as long."""

    def __init__(
        self, likelihood: Likelihood, kernel: MaternPlusCurves, noise: LearntNoise, expansion: InputExpansion
    ) -> None:
        super().__init__(len(kernel.noise))
        data, train_X = likelihood.data, likelihood.data.X
        self.kernel, self.expansion, self.expanded = kernel, expansion, expansion(train_X)
        prior_mean = expansion.prior_mean(train_X, kernel.members).T
        for _ in range(likelihood.iterations):
            cholesky = psd_safe_cholesky(covariance_of_targets(kernel, noise, self.expanded, likelihood))
            likelihood.update(torch.cholesky_inverse(cholesky), train_X.new_zeros(1), prior_mean)
        self.cholesky = psd_safe_cholesky(covariance_of_targets(kernel, noise, self.expanded, likelihood))
        self.alpha = torch.cholesky_solve((likelihood.targets - prior_mean)[:, :, None], self.cholesky)
        self.noise = noise.level + likelihood.fixed_noise
        self.offsets = (noise.between(data) @ self.alpha)[:, :, 0] if data.has_batches else 0 * self.alpha[:, :, 0]
        # Leave-one-out predictions, in closed form (their equation 5.12).
        precision = torch.cholesky_inverse(self.cholesky).diagonal(dim1=1, dim2=2)
        own_noise = noise.of(data) + likelihood.noise
        mean = likelihood.targets - self.offsets - self.alpha[:, :, 0] / precision
        self.held_out = HeldOut(mean.T, (1 / precision - own_noise).clamp_min(0).T, own_noise.T)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _ProcessPosterior(self, X)


class _ProcessPosterior(GaussianPosterior):
    """The N points of all batches are taken as one list, since broadcasting would copy the Cholesky factor for each."""

    def __init__(self, gp: GaussianProcesses, X: Tensor) -> None:
        super().__init__(X)
        self.gp, self.expanded = gp, gp.expansion(X)
        self.K_test_train = gp.kernel.forward(self.expanded.flatten(end_dim=-2), gp.expanded)  # M x N x n

    @cached_property
    def mean(self) -> Tensor:
        fitted = self._in_batches(self.K_test_train @ self.gp.alpha)[..., 0].mT
        return fitted + self.gp.expansion.prior_mean(self.X, self.gp.kernel.members)

    @cached_property
    def whitened(self) -> Tensor:
        """k(X, trials) L⁻ᵀ, `... x M x q x n`."""
        return self._in_batches(torch.linalg.solve_triangular(self.gp.cholesky, self.K_test_train.mT, upper=False).mT)

    @cached_property
    def variance(self) -> Tensor:
        prior = self.gp.kernel.forward(self.expanded, self.expanded, diag=True)
        return (prior - self.whitened.square().sum(dim=-1)).clamp_min(LEAST_VARIANCE).mT

    @cached_property
    def noise(self) -> Tensor:
        return self.gp.noise.expand(*self.X.shape[:-1], -1)

    def covariance(self, other: Any) -> Tensor:
        return self.gp.kernel.forward(self.expanded, other.expanded) - times_transpose(self.whitened, other.whitened)

    def _in_batches(self, listed: Tensor) -> Tensor:
        """From `M x N x k` to `... x M x q x k`."""
        return listed.reshape(len(listed), *self.X.shape[:-1], listed.shape[-1]).movedim(0, -3)
