import numpy as np
import pandas as pd
import pytest

from tests.campaigns import UNIT, box, play, write_campaign

TWO = {"a": {"goal": "maximize"}, "b": {"goal": "maximize"}}


def points(count, width):
    return pd.DataFrame(np.random.default_rng(1).random((count, width)).round(3), columns=list(box(width)))


def test_rows_outside_narrowed_bounds_still_inform_the_model(folder):
    x = np.array([0, 15, 30, 45, 70, 85, 100])
    campaign = write_campaign(folder, parameters={"x": {"type": "continuous", "bounds": [50, 65]}})
    campaign.observe(pd.DataFrame({"x": x, "y": -((x - 58) ** 2)}))
    batch = campaign.suggest(3)
    assert batch["x"].between(50, 65).all()
    assert batch["x"][0] == pytest.approx(58, abs=3)


def test_a_point_that_just_breaks_a_constraint_is_recorded_with_a_warning_and_used(bo, folder):
    campaign = write_campaign(folder, parameters={"x": UNIT}, constraints=["x <= 0.8"])
    campaign.observe(pd.DataFrame({"x": [0, 0.2, 0.4], "y": [0, 0.1, 0]}))
    assert "`x <= 0.8` does not hold in trial 4" in bo("observe", "x=0.801", "y=9").err
    assert campaign.predict(pd.DataFrame({"x": [0.8]}))["y_mean"][0] > 2


def test_an_undoped_control_on_a_log_scale_is_kept_and_named(bo, folder):
    spec = {
        "parameters": {"d": {"type": "continuous", "bounds": [1e-4, 0.1], "scale": "log"}},
        "objectives": {"y": {"goal": "maximize", "scale": "log"}},
    }
    campaign = write_campaign(folder, **spec)
    campaign.observe(pd.DataFrame({"d": [0, 1e-4, 1e-3, 1e-2, 0.1], "y": [0, 1, 30, 20, 2]}))
    assert "d is 0 or less in trial 1" in bo("suggest").err
    assert np.isfinite(campaign.predict(campaign.trials())[["y_mean", "y_sd"]]).all(axis=None)


def test_the_search_settles_at_the_edge_of_a_failing_region(folder):
    def measure(rows):
        fails = rows["x0"] > 0.7
        return {"y": (rows["x0"] - (rows["x1"] - 0.5) ** 2).mask(fails), "status": np.where(fails, "failed", "pending")}

    campaign = write_campaign(folder, parameters=box(2))
    trials = play(campaign, measure, 30)
    assert trials["y"].max() > 0.66
    assert (trials["x0"][-12:] > 0.78).sum() <= 1
    assert campaign.predict(pd.DataFrame({"x0": [0.3, 0.9], "x1": 0.5}))["p_failed"].round().tolist() == [0, 1]


def test_an_objective_that_is_blank_does_not_stop_the_others(folder):
    campaign = write_campaign(folder, parameters=box(1), objectives=TWO)
    campaign.observe(points(8, 1).assign(a=lambda rows: -((rows["x0"] - 0.6) ** 2)))
    assert campaign.suggest()["x0"][0] == pytest.approx(0.6, abs=0.1)


def test_with_no_feasible_row_it_looks_for_one_first(folder):
    def measure(rows):
        return {"a": -rows["x0"], "b": -rows["x1"], "p": np.hypot(rows["x0"] - 0.9, rows["x1"] - 0.8)}

    campaign = write_campaign(folder, parameters=box(2), objectives=TWO, outcomes={"p": {}}, constraints=["p <= 0.08"])
    campaign.observe((start := points(8, 2) * 0.7).assign(**measure(start)))
    assert campaign.best().empty
    play(campaign, measure, 8, batch=2)
    assert len(campaign.best())
    assert campaign.best()["p"].le(0.08).all()
    assert campaign.predict(pd.DataFrame({"x0": [0.1], "x1": 0.1}))["p_feasible"][0] < 0.05


def test_the_predicted_best_sees_through_a_lucky_row(folder):
    x, rng = np.linspace(0, 1, 41), np.random.default_rng(0)
    y = 1 - 4 * (x - 0.7) ** 2 + rng.normal(0, 0.15, 41)
    y[13] = y.max() + 0.01
    campaign = write_campaign(folder, parameters={"x": UNIT})
    campaign.observe(pd.DataFrame({"x": x, "y": y}))
    assert campaign.best()["trial"].tolist() == [14]
    assert campaign.best(predicted=True)["x"][0] == pytest.approx(0.7, abs=0.12)


@pytest.mark.parametrize(("objectives", "batch"), [(8, 2), (3, 24)])
def test_many_objectives_and_large_batches_work(folder, objectives, batch):
    campaign = write_campaign(
        folder, parameters=box(3), objectives={f"y{i}": {"goal": "minimize"} for i in range(objectives)}
    )
    rows = points(15, 3)
    campaign.observe(
        rows.assign(
            **{
                f"y{i}": ((rows - centre) ** 2).sum(axis=1)
                for i, centre in enumerate(points(objectives, 3).to_numpy()[::-1])
            }
        )
    )
    assert len(campaign.suggest(batch).drop_duplicates(list(box(3)))) == batch


def test_a_match_is_found_from_either_side(folder):
    campaign = write_campaign(folder, parameters=box(2), objectives={"y": {"goal": "match", "target": 1.34}})
    play(campaign, lambda rows: 3 * rows["x0"] ** 2 + rows["x1"], 14)
    assert campaign.best()["y"][0] == pytest.approx(1.34, abs=0.01)


@pytest.mark.parametrize(
    ("extra", "low", "high"), [({}, 0.35, 0.65), ({"weight": 5}, 0.7, 1), ({"threshold": 0.85}, 0.85, 1)]
)
def test_weights_and_thresholds_steer_along_the_front(folder, extra, low, high):
    campaign = write_campaign(folder, parameters=box(1), objectives=TWO | {"a": {"goal": "maximize", **extra}})
    x = np.linspace(0, 1, 11)
    campaign.observe(pd.DataFrame({"x0": x, "a": x, "b": 1 - x}))
    assert low < campaign.suggest(4)["x0"].mean() < high


def test_no_prediction_leaves_the_physical_bounds(folder):
    campaign = write_campaign(folder, parameters=box(1), objectives={"y": {"goal": "minimize", "bounds": [0, 1]}})
    campaign.observe(pd.DataFrame({"x0": [0, 0.1, 0.2, 0.3, 0.4], "y": [0.9, 0.7, 0.5, 0.3, 0.1]}))
    assert campaign.predict(points(30, 1))["y_mean"].between(0, 1).all()


def test_a_binary_objective_is_found_more_often_than_by_chance(folder):
    campaign = write_campaign(folder, parameters=box(2), objectives={"y": {"goal": "maximize", "type": "binary"}})
    inside = lambda rows: np.hypot(rows["x0"] - 0.3, rows["x1"] - 0.6) < 0.22  # noqa: E731 - 15% of the square
    campaign.observe(points(20, 2).assign(y=inside))
    assert play(campaign, inside, 16, batch=4)["y"][20:].mean() >= 0.5


def test_a_condition_is_given_or_else_averaged_over(folder):
    campaign = write_campaign(
        folder, parameters=box(1), conditions={"wet": {"bounds": [0, 1]}}, strategy={"acquisition": "exploit"}
    )
    rows = points(40, 2).rename(columns={"x1": "wet"})
    campaign.observe(rows.assign(y=-((rows["x0"] - rows["wet"]) ** 2)))
    today, usual = campaign.suggest(fix={"wet": 0.85}, dry_run=True), campaign.suggest()
    assert (today["x0"][0], today["wet"][0]) == (pytest.approx(0.85, abs=0.1), 0.85)
    assert usual["x0"][0] == pytest.approx(rows["wet"].mean(), abs=0.1)
    assert usual["wet"].isna().all()
