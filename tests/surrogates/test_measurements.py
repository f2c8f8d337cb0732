"""What the default model makes of cliffs, uneven noise, outliers, limits and batch offsets."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from bocli.spec.outcomes import Outcome
from bocli.surrogates.likelihoods import WarpedGaussian
from bocli.surrogates.noise import NoiseProfile
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform
from tests.benchmarks import coverage
from tests.campaigns import bowl, box, play, write_campaign
from tests.ledger.test_recipes import X, observed
from tests.surrogates.fitted import LAYOUT, uniform

PURE = [99.95, 99.99, 99.97, 99.96, 99.98, 99.95, 99.97]


def at(campaign, x):
    return campaign.predict(pd.DataFrame({"x": x}))


class TestCliffs:
    @pytest.mark.parametrize("pure", [PURE, [99.2, 99.8, 99.5, 99.4, 99.7, 99.3, 99.6]])
    def test_predictions_feasibility_and_the_batch_follow_a_low_purity(self, folder, pure):
        x, purity = np.arange(10), [*pure, 40, 35, 30]
        campaign = observed(folder, x, 2 * x, {"purity": purity}, outcomes={"purity": {}}, constraints=["purity >= 99"])
        predicted = at(campaign, x)
        assert predicted["purity_mean"].tolist() == pytest.approx(purity, abs=0.4)
        assert (predicted["p_feasible"][:7].min() > 0.7, predicted["p_feasible"][7:].max()) == (True, 0)
        assert campaign.suggest(4)["x"].max() < 7

    def test_one_low_purity_is_followed_too(self, folder):
        x, purity = np.arange(8), [*PURE, 30]
        campaign = observed(folder, x, 2 * x, {"purity": purity}, outcomes={"purity": {}}, constraints=["purity >= 99"])
        predicted = at(campaign, [3, 7])
        assert predicted["purity_mean"].tolist() == [pytest.approx(99.97, abs=0.03), pytest.approx(30, abs=10)]
        assert predicted["p_feasible"].tolist() == pytest.approx([1, 0], abs=0.15)

    @pytest.mark.parametrize("beyond", [[900, 950, 870], [1e30] * 3])
    def test_the_search_sees_the_metal_and_predictions_the_insulator_too(self, bo, folder, beyond):
        x = np.arange(10)
        y = [*(1e-3 + 1e-4 * (x[:7] - 2.5) ** 2), *beyond]
        campaign = observed(folder, x, y, objectives={"y": {"goal": "minimize"}})
        assert at(campaign, x)["y_mean"].tolist() == pytest.approx(y, rel=0.05)
        batch = campaign.suggest(4)["x"]
        assert (batch[0], batch.max() < 6) == (pytest.approx(2.5, abs=0.3), True)
        assert campaign.best(predicted=True)["x"][0] in (2, 3)
        assert float(bo("explain").rows[0]["importance"]) > beyond[0] / 5

    @pytest.mark.parametrize("metals", [3, 7])
    def test_two_regimes_are_told_apart_whichever_has_more_results(self, folder, metals):
        y = np.where((x := np.arange(10)) < metals, 0.001, 900)
        campaign = observed(folder, x, y, objectives={"y": {"goal": "minimize"}})
        assert at(campaign, x)["y_mean"].tolist() == pytest.approx(y, rel=0.05)

    def test_a_wide_regime_beyond_the_cliff_has_a_model_of_its_own(self, bo, folder):
        y = [0.0019, 0.0014, 0.0011, 0.001, 0.0011, 100, 300, 500, 700, 900]
        campaign = observed(folder, np.arange(10), y, objectives={"y": {"goal": "minimize"}})
        assert at(campaign, [1.5, 3, 7.5])["y_mean"].tolist() == pytest.approx([0.00124, 0.001, 600], rel=0.05)
        assert bo("explain").rows[0]["direction"] == "rises with it"

    def test_the_noise_beyond_a_cliff_is_learnt(self, folder):
        x, errors = np.linspace(0, 10, 60), np.random.default_rng(0).normal(size=60)
        predicted = at(observed(folder, x, np.where(x < 6, 99.9 + errors / 50, 30 + errors)), x[x > 7] - 0.05)
        misses = (30 + np.random.default_rng(1).normal(size=(200, 1)) - predicted["y_mean"].to_numpy()) / predicted[
            "y_sd"
        ].to_numpy()
        assert np.mean(abs(misses) < 1.645) == pytest.approx(0.9, abs=0.08)

    def test_a_constraint_can_be_on_the_low_side_of_a_cliff(self, folder):
        x = np.arange(10)
        rho = [*(1e-3 * (1 + x[:7] / 10)), 900, 950, 870]
        campaign = observed(folder, x, x, {"rho": rho}, outcomes={"rho": {}}, constraints=["rho <= 0.00135"])
        assert at(campaign, [2, 5, 8])["p_feasible"].tolist() == pytest.approx([1, 0, 0], abs=0.05)

    def test_a_search_keeps_out_of_a_region_of_penalties(self, folder):
        campaign = write_campaign(folder, parameters=box(4))
        y = play(campaign, lambda rows: bowl(rows).where(rows["x0"] < 0.6, -1e30), 40, batch=4)["y"]
        assert (y.max() > -0.002, (y[12:] == -1e30).sum() <= 3) == (True, True)


class TestNoise:
    def test_a_few_precise_results_are_followed_among_many_noisy_ones(self, folder):
        rng, precise = np.random.default_rng(0), np.linspace(0.5, 9.5, 7)
        x = np.concatenate([precise, rng.uniform(0, 10, 30)])
        y = 50 + 10 * np.sin(x) + np.concatenate([0 * precise, rng.normal(0, 6, 30)])
        predicted = at(observed(folder, x, y, {"y_sem": [0.05] * 7 + [None] * 30}), precise)
        assert predicted["y_mean"].tolist() == pytest.approx(y[:7], abs=1.5)
        assert predicted["y_sd"].tolist() == pytest.approx([6] * 7, rel=0.4)

    @pytest.mark.parametrize("seed", range(4))
    def test_the_noise_follows_the_scatter_of_replicates(self, folder, seed):
        x, draws = np.linspace(0, 10, 6).repeat(8), np.random.default_rng(seed).normal(size=(6, 8))
        draws = (draws / draws.std(axis=1, ddof=1, keepdims=True)).ravel()
        low, high = at(observed(folder, x, 50 + 3 * x + (0.3 + 0.97 * x) * draws), [0, 10])["y_sd"]
        assert (low < 1.5, 6 < high < 18) == (True, True)

    def test_replicates_that_scatter_alike_share_their_pooled_variance(self):
        variances = torch.tensor(np.random.default_rng(0).chisquare(2, 40) / 2)
        profile = NoiseProfile(points := uniform(40, 2), variances, torch.full_like(variances, 2))
        assert profile(points).tolist() == pytest.approx([float(variances.mean())] * 40, rel=0.2)

    @pytest.mark.parametrize(("noise", "count"), [(0, 10), (0.5, 10), (0.5, 30)])
    def test_intervals_hold_nine_in_ten_fresh_measurements(self, noise, count):
        shares = [coverage.coverage(coverage.of_a_function, "hartmann-4", noise, count, seed) for seed in range(20)]
        assert np.mean(shares) == pytest.approx(0.9, abs=0.06)


def test_a_result_that_close_neighbours_contradict_counts_for_little_and_is_named(bo, folder):
    x = np.linspace(0, 10, 21)
    y = 100 - 3 * (x - 5) ** 2 + np.random.default_rng(0).normal(0, 1, 21)
    campaign = observed(folder, x, np.where(x == 4.5, 40, y))  # well within the range of the others
    assert at(campaign, [4.5])["y_mean"][0] == pytest.approx(99.25, abs=1.5)
    assert "Trial 10 has y = 40, where its neighbours point to" in bo("suggest").err


class TestLimits:
    def test_the_posterior_is_the_exact_one_by_importance_sampling(self):
        x, Y, sides = (
            uniform(6, 1),
            torch.tensor([0.5, -0.3, 1, 0.2, 0, 0]).double(),
            torch.tensor([0, 0, 0, 1, -1, -1]),
        )
        prior = torch.exp(-((x - x.T) ** 2) / 0.2) + 0.2 * torch.eye(6)
        identity = OutcomeTransform(Outcome(), ends=(0, 0))
        sites = WarpedGaussian(replace(TrainingData.exact(x, Y, LAYOUT), sides=sides.double()), [identity])
        for _ in range(30):
            precision = torch.linalg.inv(prior + sites.noise.diag_embed()).reshape(1, 6, 6)
            sites.update(precision, torch.zeros(1), torch.zeros(1, 6))
        found = prior @ torch.linalg.solve(prior + sites.noise[0].diag(), sites.targets[0])
        gain = torch.linalg.solve(prior[:3, :3], prior[:3, 3:]).T
        draws = np.random.default_rng(0).multivariate_normal(
            (gain @ Y[:3]).numpy(), (prior[3:, 3:] - gain @ prior[:3, 3:]).numpy(), 400_000
        )
        exact = draws[((draws - Y[3:].numpy()) * sides[3:].numpy() > 0).all(axis=1)].mean(axis=0)
        assert found[3:].tolist() == pytest.approx(exact, abs=0.02)

    @pytest.mark.parametrize("goal", ["maximize", "minimize"])
    def test_a_peak_beyond_the_limit_is_predicted_there(self, folder, goal):
        x, sign = np.arange(11), 1 if goal == "maximize" else -1
        y = [f"{'><'[sign < 0]}{20 * sign}" if v > 20 else sign * v for v in 24 - (x - 5) ** 2]
        campaign = observed(folder, x, y, objectives={"y": {"goal": goal}})
        assert at(campaign, [5])["y_mean"][0] == pytest.approx(24 * sign, abs=1.5)
        assert campaign.best(predicted=True)["x"][0] == 5

    def test_limits_alone_settle_a_constraint_in_predictions(self, folder):
        x = np.arange(8)
        campaign = observed(folder, x, x, {"lead": ["<0.1"] * 8}, outcomes={"lead": {}}, constraints=["lead <= 0.1"])
        assert (at(campaign, x)["p_feasible"].min() > 0.8, campaign.best(predicted=True)["x"][0]) == (True, 7)


class TestBatchEffects:
    OFFSETS = (0, 30, -20, 10)

    def results(self):
        x = np.random.default_rng(0).uniform(0, 10, 32).round(2)
        x[:8], x[8:16] = np.linspace(1.5, 8.5, 8), np.linspace(0, 3, 8)  # the batch that reads high is a poor one
        return pd.DataFrame(
            {"batch": np.arange(32) // 8 + 1, "x": x, "y": 50 - (x - 5.5) ** 2 + np.repeat(self.OFFSETS, 8)}
        )

    @pytest.mark.parametrize("surrogate", ["auto", "gp"])
    def test_offsets_are_left_out_of_predictions_and_of_the_best(self, bo, folder, surrogate):
        spec = {"batch_effects": True, "stop_when": "y > 65", "strategy": {"surrogate": surrogate}}
        campaign = write_campaign(folder, parameters=X, **spec)
        campaign.observe(results := self.results())
        predicted = at(campaign, [1, 5.5, 9])["y_mean"]
        assert predicted.tolist() == pytest.approx(np.mean(self.OFFSETS) + np.array([29.75, 50, 37.75]), abs=2.5)
        best = campaign.best()
        assert (best["x"][0], best["y"][0]) == (pytest.approx(5.5, abs=0.6), pytest.approx(55, abs=2.5))
        assert json_facts(bo).items() >= {"best": best["trial"][0], "finished": None}.items()
        assert campaign.suggest(1)["x"][0] == pytest.approx(5.5, abs=1)
        assert campaign.trials()["y"][:32].tolist() == results["y"].tolist()

    def test_an_offset_is_no_slip_and_moves_no_limit(self, bo, folder):
        campaign = write_campaign(
            folder, parameters=X, batch_effects=True, outcomes={"lead": {}}, constraints=["lead <= 0.1"]
        )
        batch, x = np.arange(1, 5).repeat(4), np.tile([3, 5, 7, 9], 4)
        lead = np.where(x < 6, "<0.1", (x * (0.14 + 0.06 * batch)).astype(str))
        campaign.observe(pd.DataFrame({"batch": batch, "x": x, "y": 4 * x + 40 * (batch == 4), "lead": lead}))
        assert (bo("best").rows[0]["x"], "Trial" in bo("check").err) == ("5", False)

    def test_without_the_option_the_batch_that_reads_high_wins(self, folder):
        campaign = write_campaign(folder, parameters=X)
        campaign.observe(self.results())
        assert campaign.best()["x"][0] < 3.1


def json_facts(bo):
    return json.loads(bo("status", "--format", "json").out)[0]


def test_a_prediction_outside_the_bounds_is_marked(folder):
    campaign = observed(folder, x := np.arange(11), 90 - (x - 5) ** 2)
    assert "outside_bounds" not in at(campaign, [0, 10])
    assert at(campaign, [5, 25])["outside_bounds"].fillna("").tolist() == ["", "x"]


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        (lambda t: 90 - ((t - 170) / 12) ** 2, "peaks near 170"),
        (lambda t: np.tanh((t - 100) / 30), "rises with it"),
        (lambda t: np.sin((t - 50) / 25), "peaks near 87.5, then dips near 166"),
    ],
)
def test_explain_describes_the_curve_that_the_model_predicts(bo, folder, shape, said):
    t = np.concatenate([np.linspace(50, 160, 20), [175, 190, 200]])
    campaign = write_campaign(folder, parameters={"t": {"type": "continuous", "bounds": [50, 200]}})
    campaign.observe(pd.DataFrame({"t": t, "y": shape(t)}))
    found = bo("explain").rows[0]["direction"]
    assert re.sub(r"[\d.]+", "", found) == re.sub(r"[\d.]+", "", said)
    places = [list(map(float, re.findall(r"[\d.]+", text))) for text in (found, said)]
    assert places[0] == pytest.approx(places[1], abs=4)
