"""Fitting the default Gaussian process: a mixture over kernels and hyperparameters, weighted by their evidence.

Each member has a kernel family, and a prior that is centred on its own draw from the hyperprior (anchored ensembling;
Pearce et al. 2020). Where the trials say little, the members then differ much as samples of the posterior would, at the
price of one batched fit. `fit_gpytorch_mll` finds one mode, and takes several times as long.
"""

import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from bocli import defaults
from bocli.surrogates import adam
from bocli.surrogates.combinations import Mixture
from bocli.surrogates.gaussian_process import GaussianProcesses, InputExpansion, covariance_of_targets
from bocli.surrogates.kernel import Hyperprior, MaternPlusCurves
from bocli.surrogates.likelihoods import Likelihood, Probit, WarpedGaussian
from bocli.surrogates.surrogate import HeldOut
from bocli.surrogates.training_data import FeatureLayout
from bocli.surrogates.transforms import OutcomeTransform


def fit_gaussian_process(
    X: Tensor, likelihood: Likelihood, layout: FeatureLayout, rng: np.random.Generator
) -> tuple[Mixture, OutcomeTransform]:
    """The model, and the transform that the likelihood has settled on."""
    expansion, tuned = InputExpansion(X, layout), subset(likelihood.targets, defaults.MOST_TUNED, rng)
    kernel, weights = _fit_hyperparameters(X[tuned], tuning := likelihood.take(tuned), expansion, rng)
    if isinstance(likelihood, WarpedGaussian):
        likelihood = WarpedGaussian(likelihood.Y, likelihood.Yvar, [tuning.transform])
    most = defaults.MOST_CLASSIFIED if isinstance(likelihood, Probit) else defaults.MOST_CONDITIONED
    rows = subset(likelihood.targets, most, rng)
    kept = weights >= (defaults.LEAST_WEIGHT if len(rows) <= defaults.MOST_FOR_A_MIXTURE else weights.max())
    members = GaussianProcesses(X[rows], likelihood.take(rows), kernel.take(kept), expansion)
    assert members.held_out
    held_out = members.held_out if len(rows) == len(X) else _of_the_other_trials(members, X, rows, rng)
    return Mixture(members, weights[kept] / weights[kept].sum(), held_out), tuning.transform


def subset(targets: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Row numbers: some from the best, where the search will look, and the rest at random."""
    priority = targets.new_tensor(rng.random(len(targets)))
    if len(targets) > size:
        priority[(targets + 1e-9 * priority).topk(int(defaults.BEST_IN_A_SUBSET * size)).indices] = 2
    return priority.topk(min(size, len(targets))).indices.sort().values


def _fit_hyperparameters(
    X: Tensor, likelihood: Likelihood, expansion: InputExpansion, rng: np.random.Generator
) -> tuple[MaternPlusCurves, Tensor]:
    """The mode of each member's posterior, and the members' weights."""
    count = len(defaults.KERNEL_FAMILIES) if len(X) <= defaults.MOST_FOR_ALL_FAMILIES else defaults.FEWER_FAMILIES
    prior = Hyperprior(expansion.layout, count, likelihood.prior_variance, like=X)
    anchors = prior.mean + defaults.ANCHOR_SCATTER * prior.sd * X.new_tensor(rng.standard_normal(prior.mean.shape))
    expanded, prior_mean = expansion(X), expansion.prior_mean(X, prior.members).T

    def kernel_at(offsets: Tensor) -> MaternPlusCurves:
        """`offsets` are from the anchors, in standard deviations of the prior."""
        return MaternPlusCurves(expansion.layout, prior.members, anchors + prior.sd * offsets)

    def log_posterior(offsets: Tensor) -> Tensor:
        """M. Autograd gets the evidence's closed-form gradient, (alpha alphaᵀ - K⁻¹) / 2, and skips the Cholesky."""
        covariance, targets = covariance_of_targets(kernel_at(offsets), expanded, likelihood), likelihood.targets
        cholesky = psd_safe_cholesky(covariance.detach())
        precision = torch.cholesky_inverse(cholesky)
        evidence = likelihood.update(precision, cholesky.diagonal(dim1=1, dim2=2).log().sum(dim=1), prior_mean)
        # A new mean of a Probit's site belongs with its new variance, which this precision does not have yet.
        alpha = precision @ ((targets if likelihood.iterations else likelihood.targets) - prior_mean)[:, :, None]
        linearised = (covariance * (alpha * alpha.mT - precision)).sum(dim=(1, 2)) / 2
        return evidence + (linearised - linearised.detach()) - offsets.square().sum(dim=1) / 2

    offsets = adam.maximize(
        lambda offsets: log_posterior(offsets).sum(),
        torch.zeros_like(anchors),
        steps=defaults.FIT_STEPS,
        learning_rate=defaults.FIT_LEARNING_RATE,
    )
    return kernel_at(offsets), (defaults.EVIDENCE_TEMPERING * log_posterior(offsets)).softmax(dim=0)


def _of_the_other_trials(members: GaussianProcesses, X: Tensor, rows: Tensor, rng: np.random.Generator) -> HeldOut:
    """The subset `rows` leans to the best, so it is no fair sample to be judged on."""
    others = np.setdiff1d(np.arange(len(X)), rows.cpu().numpy())
    judged = torch.as_tensor(rng.permutation(others)[: defaults.MOST_CONDITIONED], device=X.device)
    posterior, blank = members.posterior(X[judged]), X.new_full((len(X), members.num_outputs), torch.nan)
    return HeldOut._make(blank.index_copy(0, judged, p) for p in (posterior.mean, posterior.variance, posterior.noise))
