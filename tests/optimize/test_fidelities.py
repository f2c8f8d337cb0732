import numpy as np
import pandas as pd
import pytest

from bocli import Finished, InputError
from tests.campaigns import UNIT, box, play, pool_parameters, search_state, write_campaign

LEVELS = {"pbe": {"cost": 1}, "hse": {"cost": 10, "target": True}}
FUNNEL = {"pbe": {"cost": 1}, "gw": {"cost": 3, "after": "pbe"}, "hse": {"cost": 10, "target": True, "after": "gw"}}


def wave(rows):
    return np.sin(9 * rows["x0"]) + rows["x0"]


def both_levels(rows):
    return wave(rows) + (rows["fidelity"] != "hse") * 5


@pytest.mark.parametrize("link", [lambda y: y + 100, lambda y: -y / 1000, np.exp], ids=["offset", "scale", "bent"])
def test_a_few_costly_results_take_their_shape_from_the_cheap_ones(folder, link):
    campaign = write_campaign(folder, parameters=box(1), fidelities=LEVELS)
    cheap, costly, asked = (
        pd.DataFrame({"x0": x})
        for x in (np.linspace(0, 1, 25), [0, 0.17, 0.3, 0.5, 0.92, 1], np.linspace(0.55, 0.85, 9))
    )
    campaign.observe(
        pd.concat([cheap.assign(fidelity="pbe", y=link(wave(cheap))), costly.assign(fidelity="hse", y=wave)])
    )
    assert np.sqrt(np.mean((campaign.predict(asked)["y_mean"] - wave(asked)) ** 2)) < 0.25
    assert campaign.predict(asked.assign(fidelity="pbe"))["y_mean"].to_numpy() == pytest.approx(
        link(wave(asked)), rel=0.1, abs=1e-4
    )


def test_a_cheap_level_with_no_link_is_ignored(folder):
    campaign = write_campaign(folder, parameters=box(1), fidelities=LEVELS)
    cheap, costly = (pd.DataFrame({"x0": np.linspace(0, 1, count)}) for count in (30, 10))
    campaign.observe(
        pd.concat(
            [
                cheap.assign(fidelity="pbe", y=np.sin(31 * cheap["x0"])),
                costly.assign(fidelity="hse", y=costly["x0"] ** 2),
            ]
        )
    )
    assert campaign.predict(cheap)["y_mean"].to_numpy() == pytest.approx(cheap["x0"] ** 2, abs=0.08)


def test_the_target_gets_run_within_the_budget_and_only_it_is_best(bo, folder):
    campaign = write_campaign(folder, parameters=box(1), fidelities=LEVELS, budget={"cost": 25})
    trials = play(campaign, both_levels, 99, batch=3)
    assert trials["fidelity"].map({"pbe": 1, "hse": 10}).sum() <= 25
    assert campaign.best()[["fidelity", "y"]].to_numpy().tolist() == [["hse", pytest.approx(1.88, abs=0.05)]]
    assert f"pbe: {(trials['fidelity'] == 'pbe').sum()} trials" in bo("status").out
    with pytest.raises(Finished, match="budget"):
        campaign.suggest()


def test_recorded_costs_replace_and_refine_the_declared_ones(folder):
    campaign = write_campaign(folder, parameters=box(1), fidelities=LEVELS, budget={"cost": 100})
    trials = play(
        campaign, lambda rows: {"y": both_levels(rows), "trial_cost": rows["fidelity"].map({"pbe": 3, "hse": 30})}, 99
    )
    assert 70 < trials["trial_cost"].sum() <= 100


def test_a_funnel_takes_only_what_has_come_through(folder):
    pool = pd.DataFrame({"x0": np.linspace(0, 1, 40).round(3)})
    campaign = write_campaign(folder, pool, parameters=pool_parameters(pool), fidelities=FUNNEL, budget={"cost": 45})
    with pytest.raises(InputError, match="comes after gw"):
        campaign.suggest(fidelity="hse")
    trials = play(campaign, both_levels, 99, batch=2)
    routes = trials.groupby("candidate")["fidelity"].agg(tuple)
    assert set(routes) <= {("pbe",), ("pbe", "gw"), ("pbe", "gw", "hse")}
    assert campaign.best()["y"][0] > 1.8


def test_a_level_can_be_forced(bo, folder):
    write_campaign(folder, parameters=box(1), fidelities=LEVELS)
    assert {row["fidelity"] for row in bo("suggest", "-n", 3, "--fidelity", "HSE").rows} == {"hse"}
    assert 'Did you mean "hse"' in bo("suggest", "--fidelity", "hsee", status=2).err
    assert "no value for fidelity" in bo("observe", "x0=0.5", "y=1", status=2).err
    assert "not one of its values" in bo("observe", "x0=0.5", "y=1", "fidelity=lda", status=2).err


def test_a_continuous_fidelity_uses_low_settings_and_confirms_at_the_target(bo, folder):
    cutoff = {"cutoff": {"bounds": [300, 800], "target": 800, "cost": "(cutoff / 400) ** 3"}}
    campaign = write_campaign(folder, parameters=box(1), fidelities=cutoff, budget={"cost": 30})
    bo("observe", "x0=0.4", "cutoff=333", "y=0")
    trials = play(campaign, lambda rows: wave(rows) + 100 / rows["fidelity"], 60)[1:]
    assert ((trials["fidelity"] / 400) ** 3).sum() <= 30
    assert (trials["fidelity"] < 800).sum() > (trials["fidelity"] == 800).sum() > 0
    assert campaign.best()["y"][0] > 1.9


def test_a_right_prior_predicts_beyond_the_results(folder):
    def error(name, **prior):
        campaign = write_campaign(
            folder / name,
            parameters={"T": {"type": "continuous", "bounds": [300, 900]}},
            objectives={"y": {"goal": "maximize", **prior}},
        )
        known = pd.DataFrame({"T": np.linspace(300, 600, 7)})
        campaign.observe(known.assign(y=1e4 * np.exp(-3000 / known["T"])))
        return abs(campaign.predict(pd.DataFrame({"T": [800]}))["y_mean"][0] / (1e4 * np.exp(-3000 / 800)) - 1)

    assert error("with", prior="a * exp(-b / T)") < 0.05 < 0.3 < error("without")


def test_a_related_campaign_on_another_scale_and_space_gives_a_head_start(folder):
    earlier = write_campaign(
        folder / "earlier",
        parameters={"X0": UNIT, "other": UNIT},
        objectives={"loss": {"goal": "minimize"}},
        strategy={"acquisition": "random"},
    )
    play(earlier, lambda rows: {"loss": 500 - 80 * wave({"x0": rows["X0"]})}, 30, batch=30)
    campaign = write_campaign(folder / "now", parameters=box(2), learn_from=["../earlier"])
    assert play(campaign, wave, 2)["y"].max() > 1.8
    assert len(earlier.trials()) == 30


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    ("target", "low", "high"),
    [(lambda rows: 40 * wave(rows) - 7, 0.85, 1), (lambda rows: np.cos(40 * rows["x0"] ** 2), 0, 0.2)],
    ids=["linked", "unrelated"],
)
def test_the_link_between_levels_is_learnt(folder, continuous, target, low, high):
    levels = {"cutoff": {"bounds": [1, 9], "target": 9, "cost": "cutoff"}} if continuous else LEVELS
    campaign, (quick, full) = (
        write_campaign(folder, parameters=box(1), fidelities=levels),
        (1, 9) if continuous else LEVELS,
    )
    cheap, costly = (pd.DataFrame({"x0": np.linspace(0, 1, count)}) for count in (30, 12))
    campaign.observe(pd.concat([cheap.assign(fidelity=quick, y=wave), costly.assign(fidelity=full, y=target)]))
    assert low <= search_state(campaign).models["y"].link <= high
    if high < 1:
        assert set(campaign.suggest(3)["fidelity"]) == {full}


def test_equal_results_at_the_target_are_not_overruled_by_a_cheap_level(folder):
    campaign, line = (
        write_campaign(folder, parameters=box(1), fidelities=LEVELS),
        pd.DataFrame({"x0": np.linspace(0, 1, 10)}),
    )
    campaign.observe(pd.concat([line.assign(fidelity="pbe", y=50 + wave(line)), line.assign(fidelity="hse", y=0)]))
    assert campaign.predict(line)["y_mean"].abs().max() < 0.1
