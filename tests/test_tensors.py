"""`Campaign.model`, `encode` and `decode`, as a user of BoTorch would drive them."""

import numpy as np
import pandas as pd
import pytest
import torch
from botorch import acquisition
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.optim import optimize_acqf

import bocli.acquisition.improvement  # noqa: F401 - which spares BoTorch compiling a kernel
from bocli import InputError
from tests.campaigns import UNIT, bowl, box, pool_parameters, with_results, write_campaign

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # BoTorch's, when a line search ends early


def maximised(campaign, function, q=1):
    cube = torch.tensor([[0.0], [1.0]], dtype=torch.float64).expand(2, campaign.model().train_X.shape[1])
    torch.manual_seed(0)
    return campaign.decode(optimize_acqf(function, cube, q, num_restarts=3, raw_samples=32, options={"maxiter": 25})[0])


@pytest.mark.parametrize(
    ("objective", "measure"),
    [
        ({"goal": "maximize"}, lambda rows: -((np.log10(rows["rate"]) + 2) ** 2) - ((rows["T"] - 650) / 200) ** 2),
        ({"goal": "minimize"}, lambda rows: 9 + (np.log10(rows["rate"]) + 2) ** 2 + ((rows["T"] - 650) / 200) ** 2),
    ],
)
def test_optimize_acqf_finds_the_optimum_of_the_model(folder, objective, measure):
    parameters = {
        "T": {"type": "continuous", "bounds": [300, 900]},
        "rate": {"type": "continuous", "bounds": [1e-4, 1], "scale": "log"},
    }
    campaign = write_campaign(folder, parameters=parameters, objectives={"y": objective})
    campaign.observe(campaign.suggest(5).assign(y=measure))
    grid = pd.DataFrame([{"T": T, "rate": 10.0**k} for T in range(300, 901, 150) for k in (-4, -3, -1.5, -1, 0)])
    campaign.observe(grid.assign(y=measure))
    best = maximised(campaign, acquisition.PosteriorMean(campaign.model()))
    assert (best["T"][0], best["rate"][0]) == (pytest.approx(650, abs=15), pytest.approx(0.01, rel=0.2))


def test_nearer_to_a_target_is_more(folder):
    campaign = with_results(
        folder, lambda rows: 100 * rows["x0"], width=1, objectives={"y": {"goal": "match", "target": 40}}
    )
    model = campaign.model()
    assert maximised(campaign, acquisition.PosteriorMean(model))["x0"][0] == pytest.approx(0.4, abs=0.01)
    assert torch.allclose(model.posterior(model.train_X).mean, model.train_Y, atol=0.05)


def test_the_model_is_at_the_target_fidelity(folder):
    campaign = write_campaign(
        folder, parameters=box(1), fidelities={"low": {"cost": 1}, "high": {"cost": 9, "target": True}}
    )
    line = pd.DataFrame({"x0": np.linspace(0, 1, 12)})
    campaign.observe(pd.concat([line.assign(fidelity="low", y=line["x0"]), line.assign(fidelity="high", y=bowl)]))
    assert maximised(campaign, acquisition.PosteriorMean(campaign.model()))["x0"][0] == pytest.approx(0.3, abs=0.05)


def test_the_gradient_includes_that_of_a_physical_prior(folder):
    objectives = {"y": {"goal": "maximize", "prior": "exp(k * x0)"}}
    model = with_results(folder, lambda rows: np.exp(2 * rows["x0"]) + rows["x1"], objectives=objectives).model()
    X = torch.full((1, 3), 0.4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda X: model.posterior(X).mean, X, eps=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("build", "q"),
    [
        (lambda model: acquisition.LogExpectedImprovement(model, model.train_Y.max()), 1),
        (lambda model: acquisition.qLogNoisyExpectedImprovement(model, model.train_X), 2),
        (lambda model: acquisition.qLowerBoundMaxValueEntropy(model, model.train_X, X_pending=model.train_X[:1]), 1),
        (lambda model: acquisition.qKnowledgeGradient(model, num_fantasies=4), 1),
    ],
)
def test_botorchs_acquisitions_take_the_model(folder, build, q):
    campaign = with_results(folder, count=8, width=1)
    assert (maximised(campaign, build(campaign.model()), q)["x0"] - 0.3).abs().min() < 0.2


def test_several_objectives_are_the_outputs_in_their_order(folder):
    objectives = {"a": {"goal": "minimize"}, "b": {"goal": "maximize"}}
    campaign = with_results(
        folder, lambda rows: {"a": rows["x0"], "b": rows["x0"] - rows["x1"]}, width=2, objectives=objectives
    )
    model = campaign.model()
    left, right = model.posterior(campaign.encode([{"x0": 0.1, "x1": 0.5}, {"x0": 0.9, "x1": 0.5}])).mean
    assert (left > right).tolist() == [True, False]
    function = qLogNoisyExpectedHypervolumeImprovement(model, model.train_Y.amin(dim=0).tolist(), model.train_X)
    assert maximised(campaign, function)["x1"][0] < 0.05


class TestEncoding:
    SPEC = {
        "parameters": {
            "dose": {"type": "continuous", "bounds": [1e-6, 10], "scale": "log"},
            "passes": {"type": "integer", "bounds": [1, 9]},
            "size": {"type": "discrete", "values": [1, 2.5, 100]},
            "gas": {"type": "categorical", "values": ["Ar", "N2", "air"]},
            "host": {"type": "formula", "values": ["NaCl", "KBr", "MgO"]},
        },
        "mixtures": {"alloy": {"parts": ["Fe", "Ni", "Cr"], "step": 0.05}},
        "constraints": ["Fe >= 0.2", "passes <= 3 or gas == 'Ar'"],
    }

    def test_suggestions_come_back_as_they_were(self, folder):
        campaign = write_campaign(folder, **self.SPEC)
        X = campaign.encode(batch := campaign.suggest(30))
        assert (X.dtype, float(X.min()) >= -1e-9, float(X.max()) <= 1 + 1e-9) == (torch.float64, True, True)
        pd.testing.assert_frame_equal(decoded := campaign.decode(X), batch[list(decoded)])

    def test_any_point_of_the_cube_gives_an_allowed_row(self, folder):
        campaign = write_campaign(folder, **self.SPEC)
        width = campaign.encode(campaign.suggest()).shape[1]
        rows = campaign.decode(np.random.default_rng(0).uniform(-0.2, 1.2, (25, width)))
        assert len(rows.query("Fe >= 0.2 and (passes <= 3 or gas == 'Ar') and abs(Fe + Ni + Cr - 1) < 1e-9")) == 25
        assert rows["dose"].between(1e-6, 10).all()

    def test_a_point_that_breaks_a_constraint_goes_to_the_nearest_that_keeps_it(self, folder):
        campaign = write_campaign(folder, parameters=box(2), constraints=["x0 + x1 <= 1"])
        assert campaign.decode(torch.tensor([0.9, 0.5])).iloc[0].tolist() == pytest.approx([0.7, 0.3], abs=0.01)

    def test_a_pool_gives_its_nearest_candidates_with_their_ids(self, folder):
        pool = pd.DataFrame({"x0": [1.0, 2, 3, 1000], "gas": ["Ar", "N2", "Ar", "N2"]}, index=list("abcd"))
        campaign = write_campaign(folder, pool, parameters=pool_parameters(pool), conditions={"damp": UNIT})
        X = campaign.encode([{"candidate": "c", "damp": 0.25}, {"candidate": "b", "damp": 0.5}])
        X[:, 0] += 0.02
        assert campaign.decode(X).to_numpy().tolist() == [["c", 3, "Ar", 0.25], ["b", 2, "N2", 0.5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda campaign: campaign.decode(torch.zeros(2, 4)), r"n x 3, .* got \[2, 4\]"),
        (lambda campaign: campaign.decode("x0"), "expected a tensor"),
        (lambda campaign: campaign.decode([[0, 0, np.nan]]), "not finite"),
        (lambda campaign: campaign.encode({"x0": 0.5, "x1": 0.5}), 'no column "x2"'),
        (lambda campaign: campaign.model().posterior(torch.zeros(1, 2)), r"q x 3, .* \[1, 2\]"),
    ],
)
def test_a_wrong_argument_is_named(folder, call, message):
    with pytest.raises(InputError, match=message):
        call(with_results(folder))


def test_a_negative_value_on_a_log_scale_is_refused(folder):
    campaign = write_campaign(folder, parameters={"r": {"type": "continuous", "bounds": [1e-4, 1], "scale": "log"}})
    with pytest.raises(InputError, match="r: -1 is negative"):
        campaign.encode({"r": -1})


def test_a_model_needs_results(folder):
    with pytest.raises(InputError, match="two different results"):
        write_campaign(folder, parameters=box(1)).model()
