"""A user's own surrogate and acquisition."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from botorch.models import SingleTaskGP

from tests.campaigns import bowl, box, play, with_results, write_campaign
from tests.conftest import write

MINE = """
    from pathlib import Path

    import torch
    from botorch import acquisition, fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.deterministic import GenericDeterministicModel
    from botorch.models.ensemble import EnsembleModel
    from botorch.models.map_saas import EnsembleMapSaasSingleTaskGP
    from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning
    from gpytorch.mlls import ExactMarginalLogLikelihood

    Path(__file__).with_name("ran").touch()

    def build(train_X, train_Y):
        print("fitting")
        assert 0 <= train_X.min() and train_X.max() <= 1 and train_Y.shape == (len(train_X), 1)
        model = SingleTaskGP(train_X, train_Y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        return model

    def peak_at_four_fifths(train_X, train_Y):
        return GenericDeterministicModel(lambda X: -(X - 0.8).square().sum(dim=-1, keepdim=True))

    def weighted(train_X, train_Y):
        class Pair(EnsembleModel):
            _num_outputs = 1

            def forward(self, X):
                return torch.stack([X, -X], dim=-3)

        return Pair(weights=torch.tensor([0.99, 0.01]))

    def mixture(train_X, train_Y):
        model = EnsembleMapSaasSingleTaskGP(train_X, train_Y, num_taus=2)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        return model

    def improvement(model, train_X, train_Y, X_pending):
        return acquisition.LogExpectedImprovement(model, train_Y.max())

    def hypervolume(model, train_X, train_Y, X_pending):
        boxes = FastNondominatedPartitioning(train_Y.new_full((2,), -3), train_Y)
        return acquisition.multi_objective.ExpectedHypervolumeImprovement(model, [-3, -3], boxes)

    def noisy(model, train_X, train_Y, X_pending):
        return acquisition.qLogNoisyExpectedImprovement(model, train_X, X_pending=X_pending)

    def bound(model, train_X, train_Y, X_pending):
        return acquisition.UpperConfidenceBound(model, beta=9)

    def worst(model, train_X, train_Y, X_pending):
        return acquisition.PosteriorMean(model, maximize=False)
"""


@pytest.fixture(autouse=True)
def mine(folder):
    write(folder / "mine.py", MINE)


def test_a_single_task_gp_drives_suggest_and_what_it_prints_is_no_part_of_the_batch(bo, folder):
    spec = {"objectives": {"y": {"goal": "minimize"}}, "strategy": {"surrogate": "mine.py:build"}}
    campaign = with_results(folder, lambda rows: 50 - bowl(rows), count=20, width=2, **spec)
    batch = bo("suggest", "-n", 2)
    assert (bowl(batch.frame).max() > -0.01, len(batch.rows), "fitting" in batch.err) == (True, 2, True)
    assert isinstance(campaign.model(), SingleTaskGP)
    assert campaign.predict({"x0": 0.3, "x1": 0.5})["y_mean"][0] == pytest.approx(50.04, abs=0.02)


def test_the_users_model_decides_whatever_the_results_say(folder):
    campaign = with_results(folder, strategy={"surrogate": "mine.py:peak_at_four_fifths"})
    assert campaign.suggest().filter(like="x").iloc[0].tolist() == pytest.approx([0.8] * 3, abs=0.01)


def test_the_users_model_serves_each_fidelity(folder):
    levels = {"low": {"cost": 1}, "high": {"cost": 3, "target": True}}
    campaign = write_campaign(folder, parameters=box(1), fidelities=levels, strategy={"surrogate": "mine.py:build"})
    line = pd.DataFrame({"x0": np.linspace(0, 1, 9)})
    campaign.observe(
        pd.concat([line.assign(fidelity="low", y=bowl(line) + 7), line[::2].assign(fidelity="high", y=bowl)])
    )
    assert campaign.suggest()["x0"][0] == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("surrogate", ["auto", "mine.py:build"])
def test_the_users_acquisition_is_repeatable_and_finds_the_optimum(folder, surrogate):
    campaign = with_results(folder, width=2, strategy={"surrogate": surrogate, "acquisition": "mine.py:noisy"})
    assert campaign.suggest(dry_run=True)["x0"].equals(campaign.suggest(dry_run=True)["x0"])
    assert play(campaign, bowl, 2, batch=2)["y"].max() > -0.01


@pytest.mark.parametrize(("function", "objectives"), [("bound", "y"), ("hypervolume", "yz")])
def test_an_analytic_acquisition_gives_a_batch_of_different_points(folder, function, objectives):
    spec = {
        "objectives": {name: {"goal": "maximize"} for name in objectives},
        "strategy": {"acquisition": f"mine.py:{function}"},
    }
    campaign = with_results(folder, lambda rows: {"y": bowl(rows), "z": rows["x0"]}, count=5, width=2, **spec)
    points = campaign.suggest(3).filter(like="x").to_numpy()
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(3, 1)].min() > 0.05


def test_the_users_acquisition_decides_within_the_constraints(folder):
    spec = {"outcomes": {"p": {}}, "constraints": ["p <= 0.7"], "strategy": {"acquisition": "mine.py:worst"}}
    campaign = with_results(folder, lambda rows: {"y": -rows["x0"], "p": rows["x0"]}, width=1, **spec)
    assert campaign.suggest()["x0"][0] == pytest.approx(0.7, abs=0.02)


def test_an_infeasible_result_is_nothing_for_the_users_acquisition_to_beat(folder):
    spec = {"outcomes": {"w": {}}, "constraints": ["w >= 0.55"], "strategy": {"acquisition": "mine.py:improvement"}}
    campaign = with_results(folder, lambda rows: {"y": bowl(rows), "w": rows["x0"]}, width=1, **spec)
    assert campaign.suggest()["x0"][0] == pytest.approx(0.56, abs=0.012)


@pytest.mark.parametrize("function", ["weighted", "mixture"])
def test_the_members_of_an_ensemble_are_averaged_as_botorch_does(folder, function):
    campaign = with_results(folder, lambda rows: rows["x0"], width=1, strategy={"surrogate": f"mine.py:{function}"})
    X, y = campaign.encode([{"x0": 0.2}, {"x0": 0.9}]), campaign.trials()["y"]
    posterior = campaign.model().posterior(X)
    latent = (posterior.mean if function == "weighted" else posterior.mixture_mean).detach()[:, 0].numpy()
    assert campaign.predict(campaign.decode(X))["y_mean"].tolist() == pytest.approx(
        y.mean() + y.std() * latent, abs=1e-4
    )


def test_each_campaign_has_its_own_neighbours(folder):
    def predicted(name, sign):
        campaign = with_results(folder / name, width=1, strategy={"surrogate": "mine.py:peak_at_four_fifths"})
        write(folder / name / "mine.py", MINE.replace("-(X - 0.8)", "__import__('helper').SIGN * (X - 0.8)"))
        write(folder / name / "helper.py", f"SIGN = {sign}")
        return campaign.predict({"x0": 0})["y_mean"][0]

    assert predicted("a", 1) > predicted("b", -1)


def test_a_model_of_ones_own_can_be_cross_validated_beside_the_default(bo, folder):
    with_results(folder, width=1)
    found = bo("cross-validate", "--surrogate", "auto,mine.py:peak_at_four_fifths").frame
    assert found["r2"][0] > 0.9 > found["r2"][1]


def test_only_commands_that_fit_a_model_run_the_file_and_never_that_of_a_related_campaign(bo, folder):
    campaign = write_campaign(folder, parameters=box(1), strategy={"surrogate": "mine.py:build"})
    campaign.observe(campaign.suggest(5).assign(y=bowl))
    for command in ("check", "status", "best", "trials"):
        bo(command)
    campaign.decode(campaign.encode({"x0": 0.5}))
    assert write_campaign(folder / "next", parameters=box(1), learn_from=[".."]).suggest()["proposed_by"][0] == "model"
    assert not Path("ran").exists()
    bo("best", "--predicted")
    assert Path("ran").exists()


def test_an_edit_of_the_file_is_noticed(folder):
    campaign = with_results(folder, width=1, strategy={"surrogate": "mine.py:peak_at_four_fifths"})
    before = campaign.predict({"x0": 0.8})["y_mean"][0]
    write("mine.py", MINE.replace("X - 0.8", "X - 0.1"))
    assert campaign.predict({"x0": 0.8})["y_mean"][0] < before


@pytest.mark.parametrize(
    ("key", "reference", "code", "message"),
    [
        ("surrogate", "gone.py:f", "", "gone.py: No such file"),
        ("surrogate", "bad.py", "", 'expected file.py:function, got "bad.py"'),
        ("surrogate", "bad.py:f", "def f(:\n", "bad.py:1: "),
        ("surrogate", "bad.py:biuld", "def build(X, Y): ...\n", 'Did you mean "build"'),
        ("surrogate", "bad.py:f", "import no_such_thing\nf = 1\n", "bad.py:1: ModuleNotFoundError"),
        ("surrogate", "bad.py:f", "def f(X, Y):\n    1 / 0\n", "bad.py:2: ZeroDivisionError"),
        ("surrogate", "bad.py:f", "def f(X, Y):\n    exit(0)\n", "bad.py:2: SystemExit"),
        ("surrogate", "bad.py:f", "def f(X): ...\n", "takes 1 positional argument but 2"),
        ("surrogate", "bad.py:f", "def f(X, Y): ...\n", "BoTorch Model, and returned NoneType"),
        ("acquisition", "bad.py:f", "def f(*_):\n    return 3\n", "AcquisitionFunction, and returned int"),
        (
            "acquisition",
            "bad.py:f",
            "import botorch\ndef f(model, *_):\n    return botorch.acquisition.qKnowledgeGradient(model)\n",
            "one-shot",
        ),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_recorded(bo, folder, key, reference, code, message):
    with_results(folder).suggest()
    write("bad.py", code)
    with Path("campaign.yaml").open("a") as file:
        file.write(f"strategy: {{{key}: '{reference}'}}\n")
    assert message in " ".join(bo("suggest", status=2).err.split())
