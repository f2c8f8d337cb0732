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
from bocli.surrogates.fitted import Fitted
from bocli.surrogates.gaussian_process import GaussianProcesses, InputExpansion, covariance_of_targets
from bocli.surrogates.kernel import NOISE_VARIANCE, Hyperprior, MaternPlusCurves
from bocli.surrogates.likelihoods import Likelihood, WarpedGaussian
from bocli.surrogates.noise import LearntNoise, NoiseProfile, WithNoiseProfile
from bocli.surrogates.surrogate import HeldOut, Surrogate
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform


def fit_gaussian_process(likelihood: Likelihood, rng: np.random.Generator) -> Fitted:
    data = likelihood.data
    expansion, tuned = InputExpansion(data.X, data.layout), subset(likelihood.targets, defaults.MOST_TUNED, rng)
    kernel, noise, weights = _fit_hyperparameters(tuning := likelihood.take(tuned), expansion, rng)
    if isinstance(likelihood, WarpedGaussian):
        likelihood = WarpedGaussian(data, [tuning.transform])
    most = defaults.MOST_CLASSIFIED if likelihood.iterations else defaults.MOST_CONDITIONED
    rows = subset(likelihood.targets, most, rng)
    kept = weights >= (defaults.LEAST_WEIGHT if len(rows) <= defaults.MOST_FOR_A_MIXTURE else weights.max())
    noise, weights = noise.take(kept), weights[kept] / weights[kept].sum()
    members = GaussianProcesses(likelihood.take(rows), kernel.take(kept), noise, expansion)
    assert members.held_out
    held_out = members.held_out if len(rows) == len(data) else _of_the_other_trials(members, data.X, rows, rng)
    model: Surrogate = Mixture(members, weights, held_out)
    if data.Yvar.any():
        model = WithNoiseProfile(model, _noise_profile(data, tuning.transform, noise, weights))
    offsets = dict(zip(data.batches[rows].tolist(), (weights @ members.offsets).tolist(), strict=True))
    targets = tuning.transform.transform(data.Y) - data.Y.new_tensor([offsets.get(b, 0) for b in data.batches.tolist()])
    if (is_censored := data.sides != 0).any():
        signs = tuning.transform.outcome.sign * data.sides[is_censored]
        beyond = signs * (model.posterior(data.X[is_censored]).mean[:, 0] - targets[is_censored])
        targets[is_censored] += signs * beyond.clamp_min(0)
    of_a_batch = float(weights @ noise.of_a_batch) * data.has_batches
    return Fitted(model, tuning.transform, data, targets, offsets, batch_variance=of_a_batch)


def _noise_profile(
    data: TrainingData, transform: OutcomeTransform, noise: LearntNoise, weights: Tensor
) -> NoiseProfile:
    """Of one new measurement, on the latent scale."""
    known = transform.variance(data.Y, data.scatter.where(data.scatter > 0, data.Yvar))
    learnt = weights @ noise.of(data)
    # One measurement with a large error, or a very small one, says little about the next at its point.
    usual, most = (variances := known + learnt).median(), defaults.NOISE_RATIO_OF_ONE_RESULT
    variances = variances.where(data.scatter > 0, variances.clamp(usual / most, usual * most))
    return NoiseProfile(data.X, variances, (data.counts - 1).clamp_min(1))


def subset(targets: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Row numbers: some from the best, where the search will look, and the rest at random."""
    priority = targets.new_tensor(rng.random(len(targets)))
    if len(targets) > size:
        priority[(targets + 1e-9 * priority).topk(int(defaults.BEST_IN_A_SUBSET * size)).indices] = 2
    return priority.topk(min(size, len(targets))).indices.sort().values


def _fit_hyperparameters(
    likelihood: Likelihood, expansion: InputExpansion, rng: np.random.Generator
) -> tuple[MaternPlusCurves, LearntNoise, Tensor]:
    """The mode of each member's posterior, and the members' weights."""
    data, X = likelihood.data, likelihood.data.X
    count = len(defaults.KERNEL_FAMILIES) if len(X) <= defaults.MOST_FOR_ALL_FAMILIES else defaults.FEWER_FAMILIES
    prior = Hyperprior(expansion.layout, count, likelihood.prior_variance, like=X)
    if (scatters := data.scatter > 0).any():  # a single result is hardly less noisy than a replicate
        shown = (likelihood.noise * data.counts)[scatters].median().clamp(defaults.LEAST_NOISE, 1).log()
        prior.mean[:, NOISE_VARIANCE].clamp_(min=shown)
    anchors = prior.mean + defaults.ANCHOR_SCATTER * prior.sd * X.new_tensor(rng.standard_normal(prior.mean.shape))
    expanded, prior_mean = expansion(X), expansion.prior_mean(X, prior.members).T

    noise_mean, noise_sd = X.new_tensor([LearntNoise.PRIOR_MEAN, LearntNoise.PRIOR_SD])
    sizes = [anchors.shape[1], len(noise_mean), len(prior.views)]

    def parts_at(offsets: Tensor) -> tuple[MaternPlusCurves, LearntNoise]:
        """`offsets` are from the anchors, in standard deviations of the prior."""
        of_the_kernel, of_the_noise, of_the_views = offsets.split(sizes, dim=1)
        shifts = prior.sd * of_the_kernel + defaults.HYPERPRIOR_SD["view"] * of_the_views @ prior.views
        kernel = MaternPlusCurves(expansion.layout, prior.members, anchors + shifts)
        return kernel, LearntNoise(kernel.noise, noise_mean + noise_sd * of_the_noise)

    def log_posterior(offsets: Tensor) -> Tensor:
        """M. Autograd gets the evidence's closed-form gradient, (alpha alphaᵀ - K⁻¹) / 2, and skips the Cholesky."""
        covariance, targets = covariance_of_targets(*parts_at(offsets), expanded, likelihood), likelihood.targets
        cholesky = psd_safe_cholesky(covariance.detach())
        precision = torch.cholesky_inverse(cholesky)
        evidence = likelihood.update(precision, cholesky.diagonal(dim1=1, dim2=2).log().sum(dim=1), prior_mean)
        # A new mean of a site belongs with its new variance, which this precision does not have yet.
        alpha = precision @ ((targets if likelihood.iterations else likelihood.targets) - prior_mean)[:, :, None]
        linearised = (covariance * (alpha * alpha.mT - precision)).sum(dim=(1, 2)) / 2
        return evidence + (linearised - linearised.detach()) - offsets.square().sum(dim=1) / 2

    offsets = adam.maximize(
        lambda offsets: log_posterior(offsets).sum(),
        X.new_zeros(len(anchors), sum(sizes)),
        steps=defaults.FIT_STEPS,
        learning_rate=defaults.FIT_LEARNING_RATE,
    )
    return *parts_at(offsets), (defaults.EVIDENCE_TEMPERING * log_posterior(offsets)).softmax(dim=0)


def _of_the_other_trials(members: GaussianProcesses, X: Tensor, rows: Tensor, rng: np.random.Generator) -> HeldOut:
    """The subset `rows` leans to the best, so it is no fair sample to be judged on."""
    others = np.setdiff1d(np.arange(len(X)), rows.cpu().numpy())
    judged = torch.as_tensor(rng.permutation(others)[: defaults.MOST_CONDITIONED], device=X.device)
    posterior, blank = members.posterior(X[judged]), X.new_full((len(X), members.num_outputs), torch.nan)
    return HeldOut._make(blank.index_copy(0, judged, p) for p in (posterior.mean, posterior.variance, posterior.noise))
