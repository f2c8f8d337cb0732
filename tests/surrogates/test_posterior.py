"""What holds for the posterior of every surrogate."""

import numpy as np
import pytest
import torch
from botorch.acquisition.objective import ScalarizedPosteriorTransform

from bocli.surrogates.cokriging import CoKriging, Stage
from bocli.surrogates.combinations import model_list
from bocli.surrogates.low_rank import LowRankPosterior
from bocli.surrogates.surrogate import DerivedModel
from bocli.surrogates.tabulated import Tabulated
from tests.surrogates.fitted import fit, smooth, uniform

X, ASKED = uniform(20, 3), uniform(6, 3, seed=1)


@pytest.fixture(scope="module", params=["auto", "gp", "forest", "ridge", "random-features", "neural"])
def model(request):
    return fit(request.param, X, smooth(X), with_trees=True)[0]


def test_batches_and_covariances_with_other_points_are_blocks_of_the_joint_posterior(model):
    whole, batched = model.posterior(ASKED), model.posterior(ASKED.view(3, 2, 3))
    joint = whole.distribution.covariance_matrix
    assert torch.allclose(batched.mean.flatten(), whole.mean.flatten())
    assert torch.allclose(joint.diagonal(), whole.variance[:, 0], atol=1e-7)
    assert torch.allclose(batched.distribution.covariance_matrix[1], joint[2:4, 2:4], atol=1e-7)
    across = model.posterior(ASKED[:4].view(2, 2, 3)).covariance(model.posterior(ASKED[4:]))
    assert torch.allclose(across.reshape(4, 2), joint[:4, 4:], atol=1e-7)


def test_a_table_answers_as_its_model_does_also_with_pending_points(model):
    direct, looked_up = (
        each.condition_on_pending(ASKED[[4, 0]]).posterior(ASKED[[3, 1, 5, 2]].view(2, 2, 3))
        for each in (model, Tabulated(model, ASKED))
    )
    assert torch.allclose(direct.mean, looked_up.mean)
    assert torch.allclose(direct.joint_covariance, looked_up.joint_covariance, atol=1e-7)


def test_the_default_posterior_has_the_gradient_that_finite_differences_give():
    model = fit("auto", X, smooth(X))[0].condition_on_pending(ASKED[:2])

    def moments(X):
        return (posterior := model.posterior(X)).mean, posterior.variance

    assert torch.autograd.gradcheck(moments, ASKED[2:].clone().requires_grad_())


def test_outputs_can_be_chosen_and_transformed():
    first, second = (fit("auto", X, Y)[0] for Y in (smooth(X), X[:, 1]))
    both, a, b = model_list([first, second]), first.posterior(ASKED), second.posterior(ASKED)
    assert torch.equal(both.posterior(ASKED, output_indices=[1]).variance, b.variance)
    assert torch.equal(both.subset_output([1]).posterior(ASKED).joint_covariance, b.joint_covariance)
    weighted = both.posterior(ASKED, posterior_transform=ScalarizedPosteriorTransform(X.new_tensor([2, -1])))
    assert torch.allclose(weighted.mean, 2 * a.mean - b.mean)
    assert torch.allclose(weighted.variance, 4 * a.variance + b.variance, atol=1e-6)
    samples = both.posterior(ASKED).sample_with(np.random.default_rng(0), 50_000)
    assert torch.allclose(samples.var(dim=0), torch.cat([a.variance, b.variance], dim=1), rtol=0.05)


def test_cokriging_with_a_linear_link_is_kennedy_and_ohagans_model():
    """target = 3 cheap + discrepancy, so its covariance is 9 times the cheap level's, plus the discrepancy's."""
    cheap = fit("auto", X, smooth(X))[0]
    link = DerivedModel(lambda X: LowRankPosterior(X, 3 * X[..., 3], X[..., :2], noise=0.1), 1)
    model = CoKriging(
        [Stage(cheap, slice(None), ()), Stage(link, slice(None), (0,))], lambda X: (X[..., :3], X[..., 3].long())
    )
    low, high = (model.posterior(torch.column_stack([ASKED, torch.full((6,), level)])) for level in (0, 1))
    alone = cheap.posterior(ASKED)
    assert torch.allclose(high.mean, 3 * alone.mean)
    assert torch.allclose(high.joint_covariance, 9 * alone.joint_covariance + ASKED[:, :2] @ ASKED[:, :2].T)
    assert torch.allclose(high.covariance(low), 3 * alone.joint_covariance)
