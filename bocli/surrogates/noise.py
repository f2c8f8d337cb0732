"""Noise: as it was reported, as replicates show it, and as it is learnt for the other results."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import product

import torch
from torch import Tensor

from bocli import defaults
from bocli.spec.outcomes import Outcome
from bocli.surrogates.posterior import DerivedPosterior, GaussianPosterior
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import TrainingData


def pool_replicates(data: TrainingData, outcome: Outcome) -> TrainingData:
    """One row for the measurements at one point in one batch: their mean, with a variance from their scatter.

    A result with a standard error, or beyond a limit, keeps its own row.
    """
    group, counts = _groups(data, outcome)
    if len(counts) == len(data):
        return data
    order = torch.arange(len(data), device=data.Y.device)
    firsts = counts.new_zeros(len(counts)).scatter_reduce(0, group, order, "amin", include_self=False)
    scaled = outcome.scaled(data.Y).clamp(-1e100, 1e100)
    gaps = scaled - scaled[firsts][group]
    shifts = gaps.new_zeros(len(counts)).index_add(0, group, gaps) / counts
    scatter = gaps.new_zeros(len(counts)).index_add(0, group, (gaps - shifts[group]) ** 2) / (counts - 1).clamp_min(1)
    pooled, Yvar = data.take(firsts), data.Yvar[firsts]
    Y = pooled.Y * shifts.exp() if outcome.scale == "log" else pooled.Y + shifts
    # Equal results may only be rounded, and say nothing of the noise.
    if (scatters := scatter > 0).any():
        profile = NoiseProfile(pooled.X[scatters], scatter[scatters], (counts - 1)[scatters].to(Y))
        Yvar[scatters] = profile.at_the_results() / counts[scatters]
    to_the_unit = Y.square().where(scatters, 1) if outcome.scale == "log" else 1
    pooled = replace(pooled, Y=Y, Yvar=Yvar * to_the_unit, counts=counts.to(Y), scatter=scatter * to_the_unit)
    return pooled.take(firsts.argsort())


def _groups(data: TrainingData, outcome: Outcome) -> tuple[Tensor, Tensor]:
    """The number of each row's group, and the size of each group."""
    is_apart = (data.Yvar > 0) | (data.sides != 0) | ((data.Y <= 0) & (outcome.scale == "log"))
    columns = torch.column_stack([data.X, data.batches, (data.places + 1) * is_apart])
    # A projection that no two different rows share is many times as quick to sort as the rows are.
    keys = (columns * columns.new_tensor(range(1, columns.shape[1] + 1)).sin()).sum(dim=1)
    _, group, counts = keys.unique(return_inverse=True, return_counts=True)
    # The scatter of a few pairs says little, and one of a pair may be wrong. Those are left to the learnt noise.
    highest = data.Y.new_zeros(len(counts)).scatter_reduce(0, group, data.Y, "amax", include_self=False)
    if 0 < (differs := highest[group] != data.Y).sum() < defaults.LEAST_PAIRS:
        keys = torch.where(differs & (counts[group] == 2), -1 - data.places, group)
        _, group, counts = keys.unique(return_inverse=True, return_counts=True)
    return group, counts


class LearntNoise:
    """The noise that is fitted with a kernel, for M members. Its columns are log variances."""

    PRIOR_MEAN, PRIOR_SD = zip(defaults.LOG_NOISE_BEYOND_THE_KNOWN, defaults.LOG_BATCH_VARIANCE, strict=True)

    def __init__(self, level: Tensor, hyperparameters: Tensor) -> None:
        """`level` (M) is the noise of a single result that comes with no word of its error."""
        self.level, self.hyperparameters = level, hyperparameters
        self.beyond_the_known, self.of_a_batch = (hyperparameters.exp() + defaults.LEAST_NOISE).unbind(dim=1)

    def take(self, which: Tensor) -> "LearntNoise":
        return LearntNoise(self.level[which], self.hyperparameters[which])

    def of(self, data: TrainingData) -> Tensor:
        """`M x n`. While replicates are too few to be sure of their scatter, some of `level` stays with them."""
        if not data.Yvar.any():
            return self.level[:, None].expand(-1, len(data))
        freedom = ((data.counts - 1) * (data.scatter > 0)).sum()
        share = torch.where(data.Yvar > 0, (data.scatter > 0) / (data.counts * (1 + freedom) ** 2), 1)
        return self.level[:, None] * share + self.beyond_the_known[:, None] * (data.Yvar > 0) / data.counts

    def between(self, data: TrainingData) -> Tensor:
        """`M x n x n`: the covariance from the offsets of the batches, which sum to 0."""
        shared = (data.batches[:, None] == data.batches).to(data.Y) - 1 / len(data.batches.unique())
        return self.of_a_batch[:, None, None] * shared


class NoiseProfile:
    """A variance that changes smoothly over the space, as far as its estimates at some points show that it does.

    It is a Gaussian process of their logarithms (stochastic kriging; Ankenman et al. 2010), averaged over a few sizes
    and length scales by their evidence. Where they show no change, it is the pooled variance.
    """

    def __init__(self, X: Tensor, variances: Tensor, freedom: Tensor) -> None:
        """n estimates, with their degrees of freedom."""
        rows = freedom.argsort(descending=True, stable=True)[: defaults.MOST_TUNED]
        self.all_X, self.X, half = X, X[rows], freedom[rows] / 2
        variances, typical = variances[rows], torch.cdist(self.X, self.X).square().mean().clamp_min(1e-12).sqrt()
        self.centre = (half @ variances / half.sum()).log()
        shapes = [(0.0, 1.0), *product(defaults.NOISE_PROFILE_SDS, defaults.NOISE_PROFILE_LENGTHS)]
        sds, lengths = X.new_tensor(shapes).T[:, :, None, None]
        self.sizes, self.lengths = sds**2, lengths * typical
        # The estimates are chi-squared. Fisher scoring finds the mode, and Laplace's approximation the evidence.
        kernel, observed = self._kernel(self.X), (variances.log() - self.centre)[:, None]
        cholesky = torch.linalg.cholesky(kernel + half.reciprocal().diag())
        logs = alpha = torch.zeros_like(kernel[:, :, :1])
        for _ in range(defaults.NOISE_PROFILE_STEPS):
            alpha = alpha.lerp(torch.cholesky_solve(logs + (observed - logs).expm1().clamp_max(8), cholesky), 0.7)
            logs = kernel @ alpha
        misfit = (half[:, None] * (logs + (observed - logs).exp()) + alpha * logs / 2).sum(dim=(1, 2))
        evidence = -misfit - cholesky.diagonal(dim1=1, dim2=2).log().sum(dim=1)
        evidence[0] += math.log(len(shapes) - 1)  # as likely beforehand as all the others together
        self.alpha = evidence.softmax(dim=0)[:, None, None] * alpha

    def __call__(self, X: Tensor) -> Tensor:
        """From `... x d` to `...`."""
        logs = (self._kernel(X.detach().flatten(end_dim=-2)) @ self.alpha).sum(dim=0)
        return (self.centre + logs).exp().view(X.shape[:-1])

    def at_the_results(self) -> Tensor:
        return self(self.all_X)

    def _kernel(self, X: Tensor) -> Tensor:
        return self.sizes * (-torch.cdist(X, self.X) / self.lengths).exp() + 100


class WithNoiseProfile(Surrogate):
    def __init__(self, model: Surrogate, profile: NoiseProfile) -> None:
        super().__init__()
        self.model, self.profile, self.held_out = model, profile, model.held_out

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _ProfiledPosterior(self.model.posterior(X), self.profile)


class _ProfiledPosterior(DerivedPosterior):
    def __init__(self, base: GaussianPosterior, profile: NoiseProfile) -> None:
        super().__init__(base)
        self.profile = profile

    @cached_property
    def noise(self) -> Tensor:
        return self.profile(self.X)[..., None]
