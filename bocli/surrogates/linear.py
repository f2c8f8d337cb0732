"""Bayesian ridge regression, on the features or on random Fourier features as in COMBO (Ueno et al. 2016)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import BayesianRidge
from torch import Tensor

from bocli import defaults
from bocli.surrogates.low_rank import LowRankPosterior
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import Surrogate


class BayesianLinear(Surrogate):
    def __init__(self, X: Tensor, Y: Tensor, basis: Callable[[Tensor], Tensor] = torch.clone) -> None:
        super().__init__()
        self.basis, features = basis, basis(X)
        ridge = BayesianRidge(**defaults.RIDGE_PRIORS, compute_score=True).fit(features.cpu().numpy(), Y.cpu().numpy())
        self.noise, self.evidence = 1 / float(ridge.alpha_), float(ridge.scores_[-1])
        self.centre, self.intercept, self.intercept_sd = features.mean(dim=0), Y.mean(), math.sqrt(self.noise / len(X))
        self.slopes, self.cholesky = X.new_tensor(ridge.coef_), psd_safe_cholesky(X.new_tensor(ridge.sigma_))

    @classmethod
    def of_random_features(cls, X: Tensor, Y: Tensor, rng: np.random.Generator) -> "BayesianLinear":
        """With the kernel width that has the most evidence."""
        some = torch.as_tensor(rng.permutation(len(X))[: defaults.MOST_FOR_A_SLOW_FIT], device=X.device)
        usual, seed = 1 / max(float(X.var(dim=0).sum()), 1e-9), int(rng.integers(2**31))

        def fit(gamma: float, rows: Tensor | slice) -> BayesianLinear:
            sampler = RBFSampler(gamma=usual * gamma, n_components=defaults.FOURIER_FEATURES, random_state=seed)
            sampler.fit(X[:1].cpu().numpy())
            weights, offsets = X.new_tensor(sampler.random_weights_), X.new_tensor(sampler.random_offset_)
            return cls(X[rows], Y[rows], lambda X: torch.cos(X @ weights + offsets) * math.sqrt(2 / len(offsets)))

        return fit(max(defaults.FOURIER_GAMMAS, key=lambda gamma: fit(gamma, some).evidence), slice(None))

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        features = self.basis(X) - self.centre
        factors = torch.cat([features @ self.cholesky, torch.full_like(X[..., :1], self.intercept_sd)], dim=-1)
        return LowRankPosterior(X, features @ self.slopes + self.intercept, factors, self.noise)
