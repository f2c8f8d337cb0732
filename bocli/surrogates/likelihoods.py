"""What was observed, as Gaussian targets that are revised while a process is fitted.

GPyTorch's likelihoods would need a slow variational fit for binary and censored results, and cannot choose a transform.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform


class Likelihood(ABC):
    data: TrainingData
    transform: OutcomeTransform
    prior_variance = 1.0  # of the latent function
    iterations = 0  # of `update`, that it needs under fixed hyperparameters
    fixed_noise = 0.0  # of every future measurement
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


class WarpedGaussian(Likelihood):
    """Gaussian noise, under whichever transform makes the results most probable (Snelson et al. 2004).

    A result beyond a limit says only that the measurement fell on that side (the Tobit model; Groot and Lucas 2012).
    """

    def __init__(self, data: TrainingData, transforms: list[OutcomeTransform]) -> None:
        self.data, self.transforms, self._is_censored = data, transforms, data.sides != 0
        self._latents = torch.stack([transform.transform(data.Y) for transform in transforms], dim=1)
        self._jacobians = torch.stack([transform.jacobian(data.Y) for transform in transforms], dim=1)
        self._signs = transforms[0].outcome.sign * data.sides
        self.iterations = defaults.EP_ITERATIONS * bool(self._is_censored.any())
        # The means of the sites, measured from their limits, and their variances
        self._beyond, self._site_variance = self._signs / 2, self._signs.abs() / 2
        self._choose(0)

    def take(self, rows: Tensor) -> "WarpedGaussian":
        return WarpedGaussian(self.data.take(rows), self.transforms)

    def update(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> Tensor:
        if not self.iterations:
            best, misfit = self._likeliest_transform(precision, half_log_det, prior_mean)
            self._choose(best)
            return -misfit / 2 - half_log_det
        alpha = (precision @ (self.targets - prior_mean)[:, :, None])[:, :, 0]
        gaussian = -(alpha * (self.targets - prior_mean)).sum(dim=1) / 2 - half_log_det
        sites = _revised_sites(self._beyond, self._site_variance, precision, alpha, self._signs, noise=0)
        self._beyond, self._site_variance = (part.where(self._is_censored, 0) for part in (sites.mean, sites.variance))
        self._choose(self._likeliest_transform(precision, half_log_det, prior_mean)[0] if self.transforms[1:] else 0)
        return gaussian + (sites.log_probability - sites.log_density)[:, self._is_censored].sum(dim=1)

    def _likeliest_transform(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> tuple[int, Tensor]:
        """By the measured results, and each member's misfit under it."""
        residuals, is_measured = self._latents - prior_mean[:, :, None], ~self._is_censored
        weighted = precision @ residuals
        misfit = (residuals * weighted).sum(dim=1)
        if self.iterations:  # the censored rows are taken out by a Schur complement
            cholesky = torch.linalg.cholesky(precision[:, self._is_censored][:, :, self._is_censored])
            theirs = torch.linalg.solve_triangular(cholesky, weighted[:, self._is_censored], upper=False)
            misfit = misfit - theirs.square().sum(dim=1)
            half_log_det = half_log_det + cholesky.diagonal(dim1=1, dim2=2).log().sum(dim=1)
        # The overall scale is profiled out, or the transform that the hyperparameters were tuned to would always win.
        profile = -int(is_measured.sum()) / 2 * misfit.clamp_min(1e-12).log() - half_log_det[:, None]
        best = int((profile + self._jacobians[is_measured].log().sum(dim=0)).logsumexp(dim=0).argmax())
        return best, misfit[:, best]

    def _choose(self, index: int) -> None:
        self.transform, self.targets = self.transforms[index], self._latents[:, index] + self._beyond
        self.noise = (
            self.transform.variance(self.data.Y, self.data.Yvar, self._jacobians[:, index]) + self._site_variance
        )


class Probit(Likelihood):
    """Yes or no. `targets` and `noise` are the means and variances of the sites."""

    prior_variance = defaults.CLASSIFIER_PRIOR_VARIANCE
    iterations = defaults.EP_ITERATIONS
    fixed_noise = 1.0

    def __init__(self, data: TrainingData, transform: OutcomeTransform) -> None:
        self.data, self.transform = data, transform
        self._signs = transform.outcome.sign * (2 * data.Y - 1)
        self.targets, self.noise = 2 * self._signs, torch.full_like(data.Y, 4)  # near where the sites of a few end

    def take(self, rows: Tensor) -> "Probit":
        return Probit(self.data.take(rows), self.transform)

    def update(self, precision: Tensor, half_log_det: Tensor, prior_mean: Tensor) -> Tensor:  # noqa: ARG002
        alpha = (precision @ (self.targets - prior_mean)[:, :, None])[:, :, 0]
        sites = _revised_sites(self.targets, self.noise, precision, alpha, self._signs, self.fixed_noise)
        self.targets, self.noise = sites.mean, sites.variance
        return sites.log_probability.sum(dim=1)


class _Sites(NamedTuple):
    """Each is `M x n`."""

    mean: Tensor
    variance: Tensor
    log_probability: Tensor  # of the sign, given the other results
    log_density: Tensor  # of the former site, given the other results


def _revised_sites(
    means: Tensor, variances: Tensor, precision: Tensor, alpha: Tensor, signs: Tensor, noise: float
) -> _Sites:
    """The Gaussians that stand for "with this noise added, the value has this sign".

    It is one damped step of expectation propagation (Rasmussen and Williams 2006, 3.6), for all sites at once.
    """
    # The cavity of a site is its leave-one-out prediction.
    diagonal = precision.diagonal(dim1=1, dim2=2)
    mean, variance = means - alpha / diagonal, (1 / diagonal - variances).clamp_min(1e-6)
    z = signs * mean / (noise + variance).sqrt()
    log_probability: Tensor = torch.special.log_ndtr(z)
    hazard = (-z * z / 2 - math.log(2 * math.pi) / 2 - log_probability).exp()
    slope = signs * hazard / (noise + variance).sqrt()
    curvature = (hazard * (z + hazard)).clamp(1e-6, 1 - 1e-6) / (noise + variance)
    site_precision = curvature / (1 - variance * curvature)
    damped = (site_precision + 1 / variances) / 2
    revised = (site_precision * (mean + slope / curvature) + means / variances) / 2 / damped
    return _Sites(revised, 1 / damped, log_probability, (diagonal.log() - alpha**2 / diagonal) / 2)
