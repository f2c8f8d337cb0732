"""Each named surrogate does what it is known for."""

import numpy as np
import pytest
import torch

from bocli import defaults
from tests.conftest import needs_operon
from tests.surrogates.fitted import fit, smooth, uniform


def test_a_subset_for_botorchs_gp_keeps_the_best_results(monkeypatch):
    monkeypatch.setattr(defaults, "MOST_FOR_A_SLOW_FIT", 30)
    X = uniform(300, 3)
    kept = fit("gp", X, smooth(X))[0].model.train_inputs[0]
    assert smooth(kept).topk(3).values.tolist() == smooth(X).topk(3).values.tolist()


class TestDefiningProperties:
    X, ASKED = uniform(120, 3), uniform(300, 3, seed=7)

    def predicted(self, name, function, asked=None):
        model, transform = fit(name, self.X, function(self.X))
        return transform.untransform(model.posterior(self.ASKED if asked is None else asked).mean[:, 0])

    def test_ridge_is_least_squares_where_the_noise_is_small(self):
        y = self.X @ torch.tensor([2.0, -1, 0.5]).double() + 0.05 * uniform(120, seed=3)
        slopes = np.linalg.lstsq(np.c_[self.X, np.ones(120)], y.numpy(), rcond=None)[0]
        assert self.predicted("ridge", lambda _: y).numpy() == pytest.approx(
            np.c_[self.ASKED, np.ones(300)] @ slopes, abs=0.002
        )

    def test_random_features_approximate_a_gaussian_process(self):
        assert (self.predicted("random-features", smooth) - self.predicted("gp", smooth)).square().mean().sqrt() < 0.05

    @pytest.mark.parametrize("name", ["forest", "boosting"])
    def test_trees_follow_a_step_and_do_not_extrapolate(self, name):
        far = torch.tensor([[0.4, 0.5, 0.5], [0.6, 0.5, 0.5], [50, 0.5, 0.5]]).double()
        assert self.predicted(name, lambda x: (x[:, 0] > 0.5).double(), far).numpy() == pytest.approx(
            [0, 1, 1], abs=0.3
        )

    def test_support_vectors_shrug_off_an_outlier(self):
        def spoilt(x):
            return smooth(x) + 8 * (torch.arange(len(x)) == 0)

        assert self.predicted("svr", spoilt, self.X[:1]).item() == pytest.approx(smooth(self.X)[0].item(), abs=1)

    def test_a_network_is_less_sure_far_from_its_trials(self):
        model, _ = fit("neural", self.X, smooth(self.X))
        near, far = (model.posterior(x).variance.mean() for x in (self.ASKED, self.ASKED + 1))
        assert far > 5 * near

    @needs_operon
    def test_formulas_extrapolate_a_law(self):
        def law(x):
            return 3 * x[:, 0] * x[:, 1] + 1

        beyond = 1 + uniform(5, 3) / 4
        assert self.predicted("symbolic", law, beyond).numpy() == pytest.approx(law(beyond).numpy(), rel=0.05)

    @pytest.mark.parametrize("name", ["auto", "gp", "forest", "boosting", "svr", "ridge", "neural", "random-features"])
    def test_intervals_cover_about_what_they_claim(self, name):
        rng = np.random.default_rng(0)
        model, transform = fit(name, self.X, smooth(self.X) + torch.tensor(rng.normal(0, 0.1, 120)))
        truth = transform.transform(smooth(self.ASKED) + torch.tensor(rng.normal(0, 0.1, 300)))
        measured = model.posterior(self.ASKED, observation_noise=True)
        assert 0.8 < ((truth - measured.mean[:, 0]).abs() < 1.645 * measured.sd[:, 0]).double().mean() < 0.98
