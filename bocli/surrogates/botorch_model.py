"""Any fitted BoTorch model of one outcome as a surrogate: `SingleTaskGP` on its defaults, or the user's own."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from botorch.models.model import Model
from botorch.posteriors.ensemble import EnsemblePosterior
from botorch.posteriors.fully_bayesian import GaussianMixturePosterior
from botorch.posteriors.gpytorch import GPyTorchPosterior
from botorch.sampling.get_sampler import get_sampler
from botorch.utils.sampling import manual_seed
from torch import Tensor

from bocli import defaults
from bocli.plugins import Plugin
from bocli.surrogates.hyperparameters import subset
from bocli.surrogates.posterior import LEAST_VARIANCE, GaussianPosterior
from bocli.surrogates.surrogate import Surrogate


def fit_single_task_gp(X: Tensor, Y: Tensor, Yvar: Tensor, rng: np.random.Generator) -> "BotorchModel":
    """The baseline that papers compare with. `Yvar` is used if every trial has one."""
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    rows = subset(Y, defaults.MOST_FOR_A_SLOW_FIT, rng)
    known = Yvar[rows, None].clamp_min(defaults.LEAST_NOISE) if (Yvar > 0).all() else None
    with warnings.catch_warnings(action="ignore"), manual_seed(int(rng.integers(2**31))), torch.enable_grad():
        gp = SingleTaskGP(X[rows], Y[rows, None], known, outcome_transform=None)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp))
    return BotorchModel(gp, X)


def fit_plugin(build: Plugin, X: Tensor, Y: Tensor, rng: np.random.Generator) -> "BotorchModel":
    with manual_seed(int(rng.integers(2**31))), torch.enable_grad():
        model = build(X.clone(), Y[:, None].clone())
    if not isinstance(model, Model):
        raise build.error(f"has to return a fitted BoTorch Model, and returned {type(model).__name__}")
    with build.running():
        mean = _moments(model, X[:2])[0]
    if mean.shape != (2, 1):
        raise build.error(f"has to return a model of one outcome. Its mean at 2 points has the shape {[*mean.shape]}")
    if not mean.isfinite().all():
        raise build.error("returned a model whose predictions are not numbers")
    return BotorchModel(model, X, build.running)


class BotorchModel(Surrogate):
    """Its posterior is taken as the Gaussian with the same moments."""

    def __init__(
        self, model: Model, train_X: Tensor, guard: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """Each call of the model is made inside `guard`."""
        super().__init__()
        self.model, self.guard = model, guard
        some = train_X[: defaults.MOST_TUNED, None]
        with guard(), warnings.catch_warnings(action="ignore"):
            try:
                added = _moments(model, some, observation_noise=True)[1] - _moments(model, some)[1]
            except (NotImplementedError, TypeError):  # it has no notion of noise
                added = some.new_zeros(1)
        self.noise = max(float(added.mean()), defaults.LEAST_NOISE)

    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        with self.guard():
            return _moments(self.model, X)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return _MomentPosterior(self, X)


class _MomentPosterior(GaussianPosterior):
    def __init__(self, model: BotorchModel, X: Tensor) -> None:
        super().__init__(X)
        self.model = model

    @cached_property
    def marginals(self) -> tuple[Tensor, Tensor]:
        return self.model.moments(self.X)

    @cached_property
    def mean(self) -> Tensor:
        return self.marginals[0]

    @cached_property
    def variance(self) -> Tensor:
        return self.marginals[1].diagonal(dim1=-2, dim2=-1).clamp_min(LEAST_VARIANCE)[..., None]

    @cached_property
    def noise(self) -> Tensor:
        return torch.full_like(self.mean, self.model.noise)

    def covariance(self, other: Any) -> Tensor:
        if other is self:
            return self.marginals[1].unsqueeze(-3)
        batch, q = torch.broadcast_shapes(self.X.shape[:-2], other.X.shape[:-2]), self.X.shape[-2]
        both = torch.cat([X.expand(*batch, -1, -1) for X in (self.X, other.X)], dim=-2)
        return self.model.moments(both)[1][..., None, :q, q:]


def _moments(model: Model, X: Tensor, **options: Any) -> tuple[Tensor, Tensor]:
    """The mean, `... x q x 1`, and the covariance, `... x q x q`."""
    posterior = model.posterior(X, **options)
    if isinstance(posterior, GaussianMixturePosterior):
        mean, between = _spread(posterior.mean.to(X))
        return mean, between + posterior.distribution.covariance_matrix.to(X).mean(dim=-3)
    if isinstance(posterior, GPyTorchPosterior):
        return posterior.mean.to(X), posterior.distribution.covariance_matrix.to(X)
    if isinstance(posterior, EnsemblePosterior):
        return _spread(posterior.values.to(X), posterior.weights.to(X)[:, None, None])
    samples = get_sampler(posterior, torch.Size([defaults.MOMENT_SAMPLES]), seed=0)(posterior)
    return _spread(samples.movedim(0, -3).to(X))


def _spread(members: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The mean and the covariance of `... x M x q x 1` values, with `M x 1 x 1` weights or else equal ones."""
    shares = 1 / members.shape[-3] if weights is None else weights
    mean = (shares * members).sum(dim=-3)
    deviations = (shares**0.5 * (members - mean.unsqueeze(-3)))[..., 0]
    return mean, deviations.mT @ deviations
