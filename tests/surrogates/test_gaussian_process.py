"""The default model's mathematics against BoTorch, GPyTorch and brute force."""

import math

import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP
from gpytorch.kernels import Kernel, MaternKernel
from gpytorch.means import ZeroMean
from scipy.stats import norm

from bocli import defaults
from bocli.spec.outcomes import Objective, Outcome
from bocli.surrogates.calibration import calibrate
from bocli.surrogates.combinations import stacked
from bocli.surrogates.fitted import Fitted
from bocli.surrogates.gaussian_process import GaussianProcesses, InputExpansion
from bocli.surrogates.kernel import COSINE_VARIANCE, LINEAR_VARIANCE, Hyperprior, MaternPlusCurves
from bocli.surrogates.likelihoods import Probit, WarpedGaussian
from bocli.surrogates.noise import LearntNoise
from bocli.surrogates.surrogate import HeldOut, Surrogate
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform, candidate_transforms
from tests.surrogates.fitted import LAYOUT, fit, smooth, uniform

X, ASKED = uniform(25, 3), uniform(6, 3, seed=2)
Y = smooth(X) + 0.1 * uniform(25, seed=1)
EXPAND, LINEAR = InputExpansion(X, LAYOUT), candidate_transforms(Outcome(), Y)[0]
PRIOR = Hyperprior(LAYOUT, 6, 1, like=X)
KERNEL = MaternPlusCurves(LAYOUT, PRIOR.members, PRIOR.mean).take([1])


class OnFeatures(Kernel):
    def forward(self, x1, x2, diag=False, **_):
        return KERNEL.forward(EXPAND(x1), EXPAND(x2), diag=diag).squeeze(-2 if diag else -3)


def ours(rows=slice(None)):
    likelihood = WarpedGaussian(TrainingData.exact(X[rows], Y[rows], LAYOUT), [LINEAR])
    return GaussianProcesses(likelihood, KERNEL, LearntNoise(KERNEL.noise, X.new_zeros(1, 2)), EXPAND)


def botorchs():
    options = {"covar_module": OnFeatures(), "mean_module": ZeroMean(), "outcome_transform": None}
    return SingleTaskGP(X, LINEAR.transform(Y)[:, None], KERNEL.noise.expand(25, 1), **options)


def assert_alike(first, second):
    assert torch.allclose(first.mean, second.mean, atol=1e-6)
    assert torch.allclose(first.variance, second.variance, atol=1e-6)
    assert torch.allclose(first.distribution.covariance_matrix, second.distribution.covariance_matrix, atol=1e-6)


@pytest.mark.parametrize("shape", [(6, 3), (3, 2, 3), (2, 3, 1, 3)])
@pytest.mark.parametrize("observation_noise", [False, True])
def test_the_posterior_is_botorchs(shape, observation_noise):
    assert_alike(*(m.posterior(ASKED.view(shape), observation_noise=observation_noise) for m in (ours(), botorchs())))


def test_conditioning_on_results_and_on_pending_trials_is_botorchs():
    theirs, new, noise = botorchs(), uniform(3, 3, seed=3), KERNEL.noise.expand(3, 1)
    for results, model in (
        (uniform(3, 1), ours().condition_on_observations(new, uniform(3, 1))),
        (theirs.posterior(new).mean, ours().condition_on_pending(new)),
    ):
        assert_alike(
            model.posterior(ASKED), theirs.condition_on_observations(new, results, noise=noise).posterior(ASKED)
        )


def test_held_out_predictions_are_those_of_a_model_without_that_trial():
    whole, without = ours().held_out, ours(slice(1, None)).posterior(X[:1])
    assert (whole.mean[0], whole.variance[0]) == (pytest.approx(without.mean[0]), pytest.approx(without.variance[0]))


@pytest.mark.parametrize(("member", "nu"), [(0, 2.5), (2, 1.5), (3, 0.5)])
def test_the_matern_terms_are_gpytorchs(member, nu):
    hyperparameters = PRIOR.mean + uniform(*PRIOR.mean.shape)
    hyperparameters[:, LINEAR_VARIANCE : COSINE_VARIANCE + 1] = -60
    kernel, theirs = MaternPlusCurves(LAYOUT, PRIOR.members, hyperparameters), MaternKernel(nu, ard_num_dims=3).double()
    theirs.lengthscale = math.sqrt(2 * nu) / kernel.scales[member]
    found = (kernel.forward(EXPAND(ASKED), EXPAND(ASKED))[member] - 1) / kernel.outputscale[member]
    assert torch.allclose(found, theirs(ASKED).to_dense(), atol=1e-6)


def test_the_fit_finds_the_noise_and_the_input_that_does_nothing():
    X = uniform(90, 3)
    Y = torch.sin(5 * X[:, 0] * X[:, 1]) + torch.tensor(np.random.default_rng(0).normal(0, 0.1, 90))
    model, transform = fit("auto", X, Y)
    assert float(model.posterior(X).noise[0].sqrt() / transform.jacobian(Y).median()) == pytest.approx(0.1, rel=0.3)
    inverse_lengthscales = model.weights[:, 0] @ model.members.kernel.scales[:, 0]
    assert inverse_lengthscales[2] < inverse_lengthscales[:2].min() / 3


def test_a_subset_of_many_trials_predicts_within_the_noise_and_nearly_as_well_as_botorch_on_all(monkeypatch):
    monkeypatch.setattr(defaults, "MOST_TUNED", 60)
    monkeypatch.setattr(defaults, "MOST_CONDITIONED", 200)
    X, asked = uniform(300, 3), uniform(200, 3, seed=5)
    Y = smooth(X) + 0.1 * torch.tensor(np.random.default_rng(1).standard_normal(300))
    subset, whole = (
        (transform.untransform(model.posterior(asked).mean[:, 0]) - smooth(asked)).square().mean().sqrt()
        for model, transform in (fit("auto", X, Y), fit("gp", X, Y))
    )
    assert subset < min(0.05, 2 * whole)


def test_a_mixture_has_the_moments_of_samples_from_its_members():
    mixture, _ = fit("auto", X[:8], Y[:8], with_trees=True)
    rng, count = np.random.default_rng(0), 200_000
    each = mixture.members.posterior(ASKED).sample_with(rng, count).numpy()
    samples = each[np.arange(count), :, rng.choice(2, count, p=mixture.weights[:, 0].numpy())]
    posterior = mixture.posterior(ASKED)
    assert posterior.mean[:, 0].numpy() == pytest.approx(samples.mean(axis=0), abs=0.01)
    assert posterior.distribution.covariance_matrix.numpy() == pytest.approx(np.cov(samples.T), abs=0.01)


class HasHeldOut(Surrogate):
    _posterior = None

    def __init__(self, mean, variance):
        super().__init__()
        self.held_out = HeldOut(mean[:, None], torch.full_like(mean[:, None], variance), 0 * mean[:, None])


@pytest.mark.parametrize(("count", "claimed_sd", "factor"), [(5000, 0.5, 2), (5000, 2, 0.5), (3, 0.5, 1)])
def test_intervals_are_scaled_to_the_held_out_errors_once_there_are_enough(count, claimed_sd, factor):
    errors = torch.tensor(norm.ppf((np.arange(count) + 0.5) / count))
    data = TrainingData.exact(errors[:, None], 0 * errors, LAYOUT)
    fitted = Fitted(HasHeldOut(errors, claimed_sd**2), LINEAR, data, data.Y)
    assert calibrate(fitted).sd(torch.tensor(0.5), torch.tensor(0.5)) == pytest.approx(factor, rel=0.05)


def test_stacking_weights_two_models_by_the_inverse_variances_of_their_errors():
    errors = torch.tensor(np.random.default_rng(0).normal(0, [1, 2], (20_000, 2)))
    mixture = stacked(*(HasHeldOut(column, 1) for column in errors.T), 0 * errors[:, 0])
    assert mixture.weights[:, 0].tolist() == pytest.approx([0.8, 0.2], abs=0.01)


def test_the_classifiers_posterior_is_the_exact_one_by_importance_sampling():
    x, labels = uniform(6, 1), torch.tensor([1.0, 0, 1, 1, 0, 1]).double()
    prior = 4 * torch.exp(-((x - x.T) ** 2) / 0.2) + 1e-6 * torch.eye(6)
    sites = Probit(TrainingData.exact(x, labels, LAYOUT), OutcomeTransform(Outcome(type="binary")))
    for _ in range(30):
        precision = torch.linalg.inv(prior + sites.noise.diag_embed()).reshape(1, 6, 6)
        sites.update(precision, torch.zeros(1), torch.zeros(1, 6))
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(6), prior.numpy(), 400_000)
    exact = np.average(draws, axis=0, weights=norm.cdf(draws * (2 * labels.numpy() - 1)).prod(axis=1))
    found = prior @ torch.linalg.solve(prior + sites.noise[0].diag(), sites.targets[0])
    assert found.numpy() == pytest.approx(exact, abs=0.04)


@pytest.mark.parametrize("declared", [{"goal": "maximize"}, {"goal": "minimize", "scale": "log"}])
def test_every_transform_can_be_undone_and_knows_its_jacobian(declared):
    values = (5 * uniform(20)).exp().requires_grad_()
    for each in candidate_transforms(Objective(**declared), values.detach()):
        assert torch.allclose(each.untransform(each.transform(values)), values)
        assert torch.allclose(torch.autograd.grad(each.transform(values).sum(), values)[0].abs(), each.jacobian(values))


def test_the_transform_that_is_chosen_straightens_a_long_tail():
    X = uniform(40, 3)
    transform = fit("auto", X, Y := -(3 * smooth(X)).exp())[1]
    assert np.corrcoef(transform.transform(Y), -smooth(X))[0, 1] > 0.98 > 0.9 > np.corrcoef(Y, -smooth(X))[0, 1]
