"""Where the points of a batch go."""

import builtins
import io

import numpy as np
import pandas as pd
import pytest
import torch
from botorch.optim import optimize_acqf

from bocli import defaults
from bocli.acquisition.catalog import Turn, build_acquisition
from bocli.optimize.propose import propose
from bocli.sources import read_problem
from bocli.study import Study
from tests.campaigns import bowl, box, play, search_state, with_results, write_campaign


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_in_forty_dimensions_a_suggestion_is_at_a_maximum_of_the_acquisition(folder, monkeypatch):
    campaign = with_results(folder, count=80, width=40)
    state = search_state(campaign)
    function = build_acquisition(state, Turn(80, 0, 1), np.random.default_rng(0))

    def shortfall():
        X, cube = (
            campaign.encode(campaign.suggest(dry_run=True))[None],
            torch.tensor([[0.0], [1.0]]).double().expand(2, 40),
        )
        return float(optimize_acqf(function, cube, 1, 1, batch_initial_conditions=X)[1] - function(X))

    finished = shortfall()
    monkeypatch.setattr(defaults, "GRADIENT_STEPS", 0)
    assert finished < 0.01 < shortfall()


class TestAWellFittedPeak:
    @pytest.fixture
    def campaign(self, folder):
        campaign = write_campaign(folder, parameters={"pH": {"type": "continuous", "bounds": [2, 10], "step": 0.1}})
        pH = np.array([3, 3.8, 4.4, 4.8, 5.2, 5.6, 6.2, 7, 8.5])
        campaign.observe(pd.DataFrame({"pH": pH, "y": 40 + 50 * np.exp(-(((pH - 5) / 1.5) ** 2))}))
        return campaign

    def test_few_trials_go_far_from_it_and_those_say_why(self, bo, campaign):  # noqa: ARG002
        batch = bo("suggest", "-n", 4)
        far = batch.frame.query("abs(pH - 5) > 1")["trial"].tolist()
        assert len(far) == 1
        assert f"Trial {far[0]} explores: it is predicted to do worse" in batch.err

    def test_without_wider_bounds_none_would_look_for_another_peak(self, campaign, monkeypatch):
        monkeypatch.setattr(defaults, "WIDER_BOUNDS", ())
        assert campaign.suggest(4)["pH"].between(4, 6).all()


def test_failures_are_learnt_from_before_there_are_results_to_model(folder):
    def works(rows):
        return (rows["x0"] > 0.7) & (rows["x1"] > 0.6)

    campaign = write_campaign(folder, parameters=box(2))
    tried = pd.DataFrame(
        {
            "x0": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.1, 0.8, 0.95, 0.85],
            "x1": [0.1, 0.9, 0.5, 0.2, 0.8, 0.4, 0.6, 0.1, 0.35, 0.8],
        }
    )
    campaign.observe(
        tried.assign(y=np.where(works(tried), 1, np.nan), status=np.where(works(tried), "completed", "failed"))
    )
    batch = campaign.suggest(6)
    assert (set(batch["proposed_by"]), works(batch).sum() >= 4) == ({"model"}, True)  # at random, one in eight works
    points = batch[["x0", "x1"]].to_numpy()
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(6, 1)].min() > 0.03


def test_exploring_a_yes_or_no_outcome_goes_to_its_boundary(folder):
    def radius(rows):
        return np.hypot(rows["x0"] - 0.45, rows["x1"] - 0.55)

    spec = {"objectives": {"y": {"goal": "maximize", "type": "binary"}}, "strategy": {"acquisition": "explore"}}
    campaign = with_results(folder, lambda rows: radius(rows) < 0.3, count=20, width=2, **spec)
    trials = play(campaign, lambda rows: radius(rows) < 0.3, 24, batch=4)[20:]
    assert ((radius(trials) - 0.3).abs() < 0.08).mean() > 0.6  # of the square, 0.3 is


def test_a_batch_spreads_over_the_gap_in_which_a_boundary_lies(bo, folder):
    spec = {"objectives": {"y": {"goal": "maximize", "type": "binary"}}, "strategy": {"acquisition": "explore"}}
    x = np.array([0, 1, 2, 3, 4, 6, 7, 8, 9, 10]) / 10
    write_campaign(folder, parameters=box(1), **spec).observe(pd.DataFrame({"x0": x, "y": x > 0.5}))
    batch = bo("suggest", "-n", 3)
    found = np.sort(batch.frame["x0"])
    assert (abs(found - 0.5).max() < 0.2, np.diff(found).min() > 0.02, batch.err) == (True, True, "")


def test_the_engine_opens_no_file(folder, monkeypatch):
    pool = pd.DataFrame({"x0": np.linspace(0, 1, 20), "host": ["NaCl", "KBr"] * 10})
    campaign = write_campaign(folder, pool, parameters={"x0": {"type": "continuous"}, "host": {"type": "formula"}})
    play(campaign, bowl, 6)
    problem, opened = read_problem(Study(folder).read()), []
    for module in (builtins, io):
        monkeypatch.setattr(module, "open", lambda file, *_, **__: opened.append(file))
    assert (propose(problem, 2).trials[0]["proposed_by"], opened) == ("model", [])
