"""Each acquisition against its definition, by brute force."""

import moocore
import numpy as np
import pandas as pd
import pytest
import torch
from botorch.acquisition import AcquisitionFunction
from botorch.optim import optimize_acqf
from scipy.stats import norm

from bocli import defaults
from bocli.acquisition.catalog import Turn, build_acquisition
from bocli.acquisition.confidence_bound import ConfidenceBoundImprovement
from bocli.acquisition.hypervolume import ParetoFront
from bocli.acquisition.improvement import noisy_expected_improvement
from bocli.acquisition.knowledge_gradient import MultiFidelityKnowledgeGradient
from tests.campaigns import box, search_state, with_results, write_campaign
from tests.surrogates.fitted import uniform

LINE = torch.linspace(0.02, 0.98, 25).double()[:, None]
HILL = pd.DataFrame({"x0": [0, 0.1, 0.2, 0.3, 0.45, 0.6, 1], "y": [0, 0.2, 0.55, 0.8, 1, 0.9, 0.3]})


class OnALine:
    """An acquisition's scores, the posterior there, and the value to beat."""

    def __init__(self, folder, name, repeats=1):
        campaign = write_campaign(folder, parameters=box(1), strategy={"acquisition": name})
        campaign.observe(HILL)
        self.state, rng = search_state(campaign), np.random.default_rng(0)
        tabulated = self.state.tabulated(LINE, self.state.X_baseline)
        functions = [build_acquisition(tabulated, Turn(7, 0, 1), rng) for _ in range(repeats)]
        assert isinstance(functions[0], AcquisitionFunction)
        self.scores = np.array([function(LINE[:, None]).numpy() for function in functions]).squeeze()
        joint = self.state.model.posterior(torch.cat([LINE, self.state.X_baseline]))
        self.covariance, self.noise = joint.joint_covariance[0].numpy(), float(joint.noise[0])
        self.mean, self.sd, self.best = (
            joint.mean[:25, 0].numpy(),
            joint.sd[:25, 0].numpy(),
            float(joint.mean[25:].max()),
        )
        self.draws = rng.multivariate_normal(joint.mean[:, 0].numpy(), self.covariance, 40_000, check_valid="ignore")


@pytest.mark.parametrize(("name", "rule"), [("ucb", (1, 2)), ("exploit", (1, 0)), ("explore", (0, 1))])
def test_bounds_rank_as_their_formulas_do(folder, name, rule):
    line = OnALine(folder, name)
    assert line.scores.argsort().tolist() == (rule[0] * line.mean + rule[1] * line.sd).argsort().tolist()


def test_pi_is_the_probability_of_an_improvement(folder):
    line = OnALine(folder, "pi")
    expected = norm.cdf((line.mean - line.best - defaults.NEGLIGIBLE_IMPROVEMENT) / line.sd)
    assert np.exp(line.scores) == pytest.approx(expected, abs=0.02)


def test_ei_is_the_expected_improvement_on_the_uncertain_best(folder):
    line = OnALine(folder, "ei")
    expected = (line.draws[:, :25] - line.draws[:, 25:].max(axis=1, keepdims=True)).clip(0).mean(axis=0)
    assert np.exp(line.scores) == pytest.approx(expected, abs=0.2 * expected.max())


def test_thompson_picks_each_point_as_often_as_it_is_the_best(folder):
    line = OnALine(folder, "thompson", repeats=600)
    picked, best = (np.bincount(s.argmax(axis=1), minlength=25) / len(s) for s in (line.scores, line.draws[:, :25]))
    assert picked == pytest.approx(best, abs=0.05)


def test_the_knowledge_gradient_is_the_expected_rise_of_the_best_prediction(folder):
    line, z = OnALine(folder, "knowledge-gradient"), np.random.default_rng(0).standard_normal((20_000, 1))
    shifts = line.covariance[:25, :25] / np.sqrt(line.sd**2 + line.noise)[:, None]
    after = np.array([(line.mean + z * shift).max(axis=1).clip(line.best).mean() for shift in shifts])
    expected = after - max(line.mean.max(), line.best)
    assert np.exp(line.scores) == pytest.approx(expected, abs=0.2 * expected.max())


def test_botorchs_optimiser_can_maximise_the_default_acquisition(folder):
    function = build_acquisition(OnALine(folder, "auto").state, Turn(8, 0, 1), np.random.default_rng(0))
    _, value = optimize_acqf(function, torch.tensor([[0.0], [1.0]]).double(), q=1, num_restarts=4, raw_samples=32)
    assert abs(value - function(torch.linspace(0, 1, 2001).double()[:, None, None]).max()) < 1e-4


def test_a_pending_trial_lowers_the_score_beside_it_by_more_than_its_variance_alone_would(folder):
    state = OnALine(folder, "auto").state
    X = LINE[[int(ConfidenceBoundImprovement(state, 1.5)(LINE[:, None]).argmax())]]
    state = state.with_pick(X, state.model.posterior(X).mean, is_feasible=True)
    plain, spaced = (
        ConfidenceBoundImprovement(state, 1.5, spaced=s)(torch.stack([X, LINE[:1]])) for s in (False, True)
    )
    assert spaced[0] < plain[0] - 1
    assert spaced[1] == plain[1]


def test_a_cheap_runs_knowledge_gradient_is_the_expected_rise_of_the_prediction_at_the_target(folder):
    campaign = write_campaign(
        folder, parameters=box(1), fidelities={"low": {"cost": 1}, "high": {"cost": 9, "target": True}}
    )
    campaign.observe(pd.concat([HILL.assign(fidelity="low"), HILL[::2].assign(fidelity="high", y=2 * HILL["y"])]))
    state = search_state(campaign)
    high, low = (state.models.data.at_level(LINE, level) for level in ("high", "low"))
    model, best, expected = state.conditioned_model, float(state.predicted_front.radii), []
    for cheap, target in zip(low[:, None], high[:, None], strict=True):
        results = model.posterior(cheap, observation_noise=True).sample_with(np.random.default_rng(0), 20_000)
        after = model.condition_on_observations(cheap, results).posterior(target).mean
        expected.append(float(after.clamp_min(best).mean() - model.posterior(target).mean.clamp_min(best)))
    found = MultiFidelityKnowledgeGradient(state, state.models.data.at_level, link=0.5)(low[:, None])
    assert found.tolist() == pytest.approx(expected, abs=0.15 * max(expected))


@pytest.mark.parametrize("m", [2, 3, 4])
def test_improvements_along_rays_are_in_proportion_to_exact_hypervolume(m):
    tried, new = uniform(12, m), 0.3 + uniform(40, m, seed=1)
    found = ParetoFront.empty([1] * m, tried).including(tried).improvement(new).clamp_min(0).numpy()
    volumes = [moocore.hypervolume([*tried.tolist(), y], ref=[0] * m, maximise=True) for y in new.tolist()]
    exact = np.array(volumes) - moocore.hypervolume(tried.numpy(), ref=[0] * m, maximise=True)
    assert found * exact.sum() / found.sum() == pytest.approx(exact, abs=0.06 * exact.max())


def test_noisy_improvement_along_rays_is_what_botorch_finds_by_boxes(folder, monkeypatch):
    rng = np.random.default_rng(1)
    centres = dict(zip("abc", rng.uniform(0.3, 0.7, (3, 3)), strict=True))

    def distances(rows):
        return {name: ((rows - at) ** 2).sum(axis=1) + rng.normal(0, 0.03, 20) for name, at in centres.items()}

    state = search_state(with_results(folder, distances, 20, objectives={name: {"goal": "minimize"} for name in "abc"}))
    monkeypatch.setattr(defaults, "IMPROVEMENT_SAMPLES", 1536)
    X = uniform(40, 1, 3, seed=3)
    boxes = noisy_expected_improvement(state, rng)(X).exp().numpy()
    monkeypatch.setattr(defaults, "MOST_OBJECTIVES_FOR_BOXES", 2)
    rays = noisy_expected_improvement(state, rng)(X).exp().numpy()
    assert rays / rays.max() == pytest.approx(boxes / boxes.max(), abs=0.08)


def test_the_probability_of_a_limit_and_its_gradient_are_those_of_a_normal(folder):
    campaign = write_campaign(folder, parameters=box(1), outcomes={"p": {}}, constraints=["p <= 0.5"])
    campaign.observe(HILL.assign(p=HILL["y"]))
    state, X = search_state(campaign), torch.linspace(0.7, 0.95, 12).double()[:, None].requires_grad_()
    posterior, limit = state.feasibility.outcomes.posterior(X), state.models["p"].transform.transform(X.new_tensor(0.5))
    found, exact = (
        state.feasibility.log_probability(X).exp(),
        torch.special.ndtr((limit - posterior.mean) / posterior.sd)[:, 0],
    )
    assert torch.allclose(found, exact, atol=0.015)
    ours, theirs = (torch.autograd.grad(each.sum(), X)[0] for each in (found, exact))
    assert torch.allclose(ours, theirs, atol=0.1 * float(theirs.max()))


def test_best_and_the_search_agree_on_what_is_near_a_target_on_a_log_scale(folder):
    campaign = write_campaign(
        folder, parameters=box(1), objectives={"y": {"goal": "match", "target": 1e-3, "scale": "log"}}
    )
    campaign.observe(pd.DataFrame({"x0": [0, 1], "y": [1e-8, 3e-3]}))
    state = search_state(campaign)
    assert campaign.best()["y"].tolist() == [3e-3]
    assert state.merit(state.model.posterior(state.X_baseline).mean).argmax() == 1


def test_a_binary_constraint_is_as_likely_to_hold_as_its_outcome_is_to_be_one(folder):
    spec = {"outcomes": {"ok": {"type": "binary"}}, "constraints": ["ok"]}
    campaign = with_results(folder, lambda rows: {"y": rows["x1"], "ok": rows["x0"] < 0.6}, 20, **spec)
    found = campaign.predict(asked := campaign.trials()[list(box(3))])
    searched = search_state(campaign).feasibility.log_probability(campaign.encode(asked)).exp()
    assert found["p_feasible"].tolist() == pytest.approx(found["ok_mean"].tolist(), abs=0.02)
    assert searched.tolist() == pytest.approx(found["ok_mean"].tolist(), abs=0.02)
