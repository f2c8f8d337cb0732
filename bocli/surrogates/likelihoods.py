"""What was observed, as Gaussian targets that are revised while a process is fitted.

GPyTorch's likelihoods would need a slow variational fit for binary results, and cannot choose a transform.
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates.transforms import OutcomeTransform


class Likelihood(ABC):
    transform: OutcomeTransform
    prior_variance = 1.0  # of the latent function
    iterations = 0  # of `update`, that it needs under fixed hyperparameters
    targets: Tensor  # n, or M x n
    noise: Tensor  # of the same shape: known variances, to which the process adds a learnt one

    @abstractmethod
    def take(self, rows: Tensor) -> "Likelihood":
        """Of some of the results, starting afresh."""

    @abstractmethod
    def update(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> Tensor:
        """Revise the targets, and return the log evidence of each member.

        `precision` (`M x n x n`) is the inverse covariance of the targets, and `prior_mean` is `M x n`.
        """

    @property
    @abstractmethod
    def typical_noise(self) -> Tensor | float:
        """The known variance of a future measurement."""


class WarpedGaussian(Likelihood):
    """Gaussian noise, under whichever transform makes the results most probable (Snelson et al. 2004)."""

    def __init__(self, Y: Tensor, Yvar: Tensor, transforms: list[OutcomeTransform]) -> None:
        self.Y, self.Yvar, self.transforms = Y, Yvar, transforms
        self._latents = torch.stack([transform.transform(Y) for transform in transforms], dim=1)
        self._jacobians = torch.stack([transform.jacobian(Y) for transform in transforms], dim=1)
        self._choose(0)

    def take(self, rows: Tensor) -> "WarpedGaussian":
        return WarpedGaussian(self.Y[rows], self.Yvar[rows], self.transforms)

    def update(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> Tensor:
        residuals = self._latents - prior_mean[:, :, None]
        misfit = (residuals * (precision @ residuals)).sum(dim=1)
        # The overall scale is profiled out, or the transform that the hyperparameters were tuned to would always win.
        profile = -len(self.Y) / 2 * misfit.clamp_min(1e-12).log() - half_log_det[:, None]
        self._choose(best := int((profile + self._jacobians.log().sum(dim=0)).logsumexp(dim=0).argmax()))
        return -misfit[:, best] / 2 - half_log_det

    @property
    def typical_noise(self) -> Tensor:
        return self.noise.median()

    def _choose(self, index: int) -> None:
        self.transform, self.targets = self.transforms[index], self._latents[:, index]
        self.noise = (self.Yvar.sqrt() * self._jacobians[:, index]).square().clamp_max(1e6)


class Probit(Likelihood):
    """Yes or no, by expectation propagation (Rasmussen and Williams 2006, 3.6), with all sites updated at once.

    `targets` and `noise` are the means and variances of the sites.
    """

    prior_variance = defaults.CLASSIFIER_PRIOR_VARIANCE
    iterations = defaults.EP_ITERATIONS
    typical_noise = 1.0

    def __init__(self, Y: Tensor, transform: OutcomeTransform) -> None:
        self.Y, self.transform = Y, transform
        self._signs = transform.outcome.sign * (2 * Y - 1)
        self.targets, self.noise = 2 * self._signs, torch.full_like(Y, 4)  # near where the sites of a few results end

    def take(self, rows: Tensor) -> "Probit":
        return Probit(self.Y[rows], self.transform)

    def update(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> Tensor:  # noqa: ARG002
        # The cavity of a site is its leave-one-out prediction.
        diagonal = precision.diagonal(dim1=1, dim2=2)
        mean = self.targets - (precision @ (self.targets - prior_mean)[:, :, None])[:, :, 0] / diagonal
        variance = (1 / diagonal - self.noise).clamp_min(1e-6)
        z = self._signs * mean / (1 + variance).sqrt()
        log_probability: Tensor = torch.special.log_ndtr(z)
        hazard = (-z * z / 2 - math.log(2 * math.pi) / 2 - log_probability).exp()
        slope = self._signs * hazard / (1 + variance).sqrt()
        curvature = (hazard * (z + hazard) / (1 + variance)).clamp_min(1e-6)
        site_precision = curvature / (1 - variance * curvature)
        damped = (site_precision + 1 / self.noise) / 2
        self.targets = (site_precision * (mean + slope / curvature) + self.targets / self.noise) / 2 / damped
        self.noise = 1 / damped
        return log_probability.sum(dim=1)
