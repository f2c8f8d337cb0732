"""Judging a recipe by all its replicates, and naming the results that look wrong."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.campaigns import write_campaign

X = {"x": {"type": "continuous", "bounds": [0, 10]}}


def observed(folder, x, y, others=None, **spec):
    campaign = write_campaign(folder, parameters=X, **spec)
    campaign.observe(pd.DataFrame({"x": x, "y": y} | (others or {})))
    return campaign


def test_a_lucky_replicate_is_not_the_best(bo, folder):
    observed(folder, [1, 1, 1, 2, 2], [35, 90, 33, 80, 81], stop_when="y >= 85")
    (best,) = bo("best").rows
    assert [best[name] for name in ("trial", "x", "y", "y_sem", "replicates")] == ["4", "2", "80.5", "0.5", "2"]
    assert "trial 4: y = 80.5, from 2 replicates" in bo("status").out
    assert json.loads(bo("status", "--format", "json").out)[0].items() >= {"best": 4, "finished": None}.items()


def test_replicates_on_a_log_scale_have_their_geometric_mean(folder):
    campaign = observed(folder, [1, 1, 2], [1e-2, 1e-4, 9e-4], objectives={"y": {"goal": "maximize", "scale": "log"}})
    assert campaign.best()["y"].tolist() == [1e-3]


@pytest.mark.parametrize("options", [[], ["--predicted"]])
def test_one_lucky_replicate_does_not_make_a_recipe_feasible(bo, folder, options):
    x, porosity = [1, 2, 3, 4, 6, 7, 8, 8, 8, 8], [1.1, 2, 3.2, 4.1, 6.3, 7.2, 8.3, 4.8, 8.5, 8.8]
    observed(folder, x, x, {"porosity": porosity}, outcomes={"porosity": {}}, constraints=["porosity <= 5"])
    assert bo("best", *options).rows[0]["x"] == "4"


def test_with_predicted_a_lucky_single_result_is_not_feasible(folder):
    x = np.linspace(0, 10, 41)
    porosity = np.where(x == 7, 4.9, x + np.random.default_rng(0).normal(0, 0.6, 41))
    campaign = observed(folder, x, x, {"porosity": porosity}, outcomes={"porosity": {}}, constraints=["porosity <= 5"])
    assert (campaign.best()["x"][0], campaign.best(predicted=True)["x"][0]) == (7, pytest.approx(5, abs=0.5))


@pytest.mark.parametrize(("flags", "best"), [([1, 1, 0], 2), ([1, 0, 0], 1), ([1, 0], 1)])
@pytest.mark.parametrize("rule", ["ok", "ok == 1", "not ok == 0"])
def test_the_majority_decides_a_yes_or_no_constraint(folder, flags, best, rule):
    x = [1, *[2] * len(flags)]
    campaign = observed(folder, x, x, {"ok": [1, *flags]}, outcomes={"ok": {"type": "binary"}}, constraints=[rule])
    assert campaign.best()["x"].tolist() == [best]


def test_the_same_settings_under_other_conditions_are_no_replicates(folder):
    conditions = {"load": {"type": "continuous"}}
    assert observed(folder, [1, 1, 2], [9, 1, 6], {"load": [1, 2, 1]}, conditions=conditions).best()["y"][0] == 9


def test_a_result_that_its_replicates_contradict_counts_for_little_and_is_named(bo, folder):
    x = np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 8, 8, 8])
    campaign = observed(folder, x, [*(34 - (x[:10] - 5) ** 2), 25.3, 24.6, 25.1, 249])
    predicted = campaign.predict({"x": 8})
    assert (predicted["y_mean"][0], predicted["y_sd"][0] < 1) == (pytest.approx(25, abs=0.3), True)
    best = bo("best")
    assert (best.rows[0]["x"], "Trial 14 has y = 249, where its replicates point to 25.1" in best.err) == ("5", True)
    assert "replicate" not in campaign.suggest(4)["proposed_by"].tolist()


def efficiency(x):
    return 19 - (x - 6) ** 2 / 6


def with_one_odd_result(folder, value, **spec):
    x = np.linspace(0.2, 9.8, 16).round(2)
    y = efficiency(x) + np.random.default_rng(0).normal(0, 0.2, 16)
    return observed(folder, x, np.where(x == x[3], value, y), **spec), x[3]


@pytest.mark.parametrize("value", [141, 1.4])
def test_a_lone_extraordinary_result_is_named_everywhere_and_costs_one_trial(bo, folder, value):
    campaign, place = with_one_odd_result(folder, value, batch_size=6, budget={"trials": 20})
    said = f"Trial 4 has y = {value}"
    for command in ("best", "check", "status"):
        assert said in bo(command).err
    bo("report")
    assert said in Path("report.html").read_text(encoding="utf-8")
    assert float(bo("cross-validate").rows[0]["r2"]) > 0.9
    batch = bo("suggest")
    assert (said in batch.err, "Trial 17 repeats trial 4" in batch.err) == (True, True)
    assert (batch.frame["x"][0], (abs(batch.frame["x"] - place) < 1).sum()) == (place, 1)
    assert ("6 of 20 trials" in bo("status").out, place in campaign.suggest()["x"].tolist()) == (True, False)


def test_a_lone_result_stays_the_best_until_its_repeat_contradicts_it(bo, folder):
    campaign, place = with_one_odd_result(folder, 141, stop_when="y > 30")
    assert (campaign.best()["y"][0], campaign.predict({"x": 6})["y_mean"][0]) == (141, pytest.approx(19, abs=0.4))
    campaign.observe(campaign.suggest(1).assign(y=efficiency(place)))
    assert (campaign.best()["y"][0], "where its replicates point to" in bo("best").err) == (
        pytest.approx(19, abs=1),
        True,
    )
    assert campaign.predict({"x": place})["y_mean"][0] == pytest.approx(efficiency(place), abs=0.5)


def test_a_lone_result_that_its_repeat_confirms_is_the_discovery(bo, folder):
    campaign, place = with_one_odd_result(folder, 141)
    campaign.observe(campaign.suggest(1).assign(y=139))
    best = bo("best")
    assert (best.rows[0]["y"], best.err) == ("140", "")
    assert campaign.predict({"x": place})["y_mean"][0] == pytest.approx(140, rel=0.1)
    assert abs(campaign.suggest(4)["x"] - place).min() < 0.4


def test_a_repeat_decides_the_shared_setting_and_never_breaks_a_fixed_one(folder):
    parameters = X | {"oven": {"type": "discrete", "values": [1, 2, 3], "shared": True}}
    campaign, x = write_campaign(folder, parameters=parameters), np.linspace(0, 10, 15)
    campaign.observe(pd.DataFrame({"x": x, "oven": [1, 2, 3] * 5, "y": np.where(x == 0, 141, efficiency(x))}))
    assert campaign.suggest(3, fix={"oven": 2}, dry_run=True)["proposed_by"].tolist() == ["model"] * 3
    batch = campaign.suggest(3)
    assert (batch["proposed_by"][0], batch["oven"].tolist()) == ("replicate", [1] * 3)


def test_a_long_tail_and_the_first_trials_of_a_converged_search_are_no_outliers(bo, folder):
    x = np.concatenate([[0, 9.5], np.random.default_rng(0).normal(5, 0.05, 40)])
    observed(folder / "converged", x, -((x - 5) ** 2))
    observed(folder / "tail", x := np.linspace(0, 10, 21), np.exp(x))
    assert [bo("best", name).err for name in ("converged", "tail")] == ["", ""]


def test_a_recipe_that_mostly_fails_does_not_count(bo, folder):
    observed(folder, [4, 4, 4, 6, 6, 8], [95, "failed", "failed", 70, "failed", 60], stop_when="y >= 80")
    best = bo("best")
    assert (best.rows[0]["y"], "finished" in bo("status").out) == ("70", False)
    assert "trial 1 failed 2 of 3 times, and does not count.\nThe recipe of trial 4 failed 1 of 2 times." in best.err


def test_a_precise_replicate_counts_for_more_than_a_rough_one(folder):
    campaign = observed(folder, [2, 2, 3], [80, 120, 90], {"y_sem": [0.1, 30, 0.1]})
    assert campaign.best()["x"][0] == 3


def test_a_repeat_whose_setting_came_out_a_little_off_is_still_the_repeat(bo, folder):
    campaign, place = with_one_odd_result(folder, 141)
    bo("suggest")
    bo("observe", "-t", 17, f"x={place + 0.02}", "y=16")
    assert (campaign.best()["y"][0] < 20, campaign.suggest()["proposed_by"][0]) == (True, "model")


def test_a_slip_that_only_the_model_sees_is_repeated_before_it_ends_the_campaign(bo, folder):
    x = np.array([*range(1, 11), 8.5, 9.5])
    spec = {"outcomes": {"lead": {}}, "constraints": ["lead <= 0.5"], "stop_when": "y >= 80"}
    observed(folder, x, 10 * x, {"lead": np.where(x == 9, 0.27, 0.3 * x)}, **spec)
    batch = bo("suggest")
    assert (batch.rows[0]["x"], "Trial 9 has lead = 0.27" in batch.err) == ("9", True)
    bo("observe", "-t", 13, "y=90", "lead=0.28")
    assert "meets `stop_when" in bo("suggest", status=3).err


def test_noise_in_proportion_to_the_result_raises_no_alarm(bo, folder):
    x = np.linspace(0, 10, 12).repeat(3)
    for seed in range(20):
        observed(folder / str(seed), x, np.exp(x / 2) * np.random.default_rng(seed).normal(1, 0.08, len(x)))
        assert bo("best", str(seed)).err == ""
