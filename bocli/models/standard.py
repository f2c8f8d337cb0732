"""BoTorch's own Gaussian process on its own defaults: the baseline that papers compare with."""

import warnings

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.utils.sampling import manual_seed
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor

from bocli.models.surrogate import Forecast, Surrogate

MOST_TRIALS = 1000


class Standard(Surrogate):
    def __init__(self, x: Tensor, targets: Tensor, noise: Tensor, rng: np.random.Generator) -> None:
        """`noise` holds the reported variances, which are used if every trial has one."""
        super().__init__()
        rows = torch.as_tensor(np.sort(rng.permutation(len(x))[:MOST_TRIALS]), device=x.device)
        known = noise[rows, None].clamp_min(1e-6) if (noise > 0).all() else None
        with warnings.catch_warnings(action="ignore"), manual_seed(int(rng.integers(2**31))), torch.enable_grad():
            self.gp = SingleTaskGP(x[rows], targets[rows, None], known, outcome_transform=None)
            fit_gpytorch_mll(ExactMarginalLogLikelihood(self.gp.likelihood, self.gp))
        self.noise = float(self.gp.likelihood.noise.detach().mean())

    def forecast(self, x: Tensor, anchors: Tensor) -> Forecast:
        with torch.no_grad():
            joint = self.gp.posterior(x if anchors is x else torch.cat([anchors, x])).distribution
            mean, covariance = joint.mean[-len(x) :], joint.covariance_matrix
        variance, cross = covariance.diagonal()[-len(x) :].clamp_min(1e-12), covariance[-len(x) :, : len(anchors)]
        return Forecast(mean, variance, torch.full_like(mean, self.noise), cross)
