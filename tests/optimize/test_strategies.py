import sys

import moocore
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from tests.campaigns import box, play, pool_parameters, write_campaign
from tests.conftest import needs_operon

SURROGATES = ["gp", "forest", "boosting", "svr", "ridge", "neural", "random-features"]
ACQUISITIONS = ["ei", "pi", "ucb", "thompson", "knowledge-gradient", "exploit", "sweep"]
POOL = pd.DataFrame(np.random.default_rng(0).random((400, 3)).round(3), columns=list(box(3)))
TWO = {"a": {"goal": "minimize"}, "b": {"goal": "minimize"}}


def slope(rows):
    return rows["x0"] - (rows["x1"] - 0.8) ** 2 - rows["x2"] / 2


@pytest.mark.parametrize(
    "strategy",
    [
        *({"surrogate": name} for name in SURROGATES),
        pytest.param({"surrogate": "symbolic"}, marks=needs_operon),
        *({"acquisition": name} for name in ACQUISITIONS),
    ],
    ids=str,
)
def test_each_method_beats_random_search(folder, strategy):
    campaign = write_campaign(
        folder, POOL, parameters=pool_parameters(POOL), strategy=strategy | {"initial_trials": 10}
    )
    found = play(campaign, slope, 30, batch=10)["y"][10:] >= slope(POOL).quantile(0.95)
    assert found.sum() >= 6  # at random, 1 is expected and 6 has a chance below 1 in 2,000


@pytest.mark.parametrize(
    ("surrogate", "name"),
    [
        ("forest", "ehvi"),
        ("gp", "pi"),
        ("svr", "knowledge-gradient"),
        ("ridge", "thompson"),
        ("neural", "explore"),
        ("boosting", "sweep"),
    ],
)
def test_methods_work_with_batches_constraints_and_several_objectives(folder, surrogate, name):
    spec = {"objectives": TWO, "outcomes": {"p": {}}, "constraints": ["x0 + x1 <= 1", "p <= 0.7"]}
    campaign = write_campaign(folder, parameters=box(2), strategy={"surrogate": surrogate, "acquisition": name}, **spec)
    trials = play(
        campaign, lambda rows: {"a": rows["x0"], "b": 1 - rows["x0"] + rows["x1"], "p": rows["x0"]}, 9, batch=6
    )
    assert trials["proposed_by"].tolist()[6:] == ["model"] * 3
    assert (trials["x0"] + trials["x1"] <= 1 + 1e-12).all()


class TestHypervolumeImprovement:
    def campaign(self, folder, count, pool=None):
        self.centres = dict(zip("abcde", np.random.default_rng(1).uniform(0.3, 0.7, (count, 3)), strict=False))
        objectives = {name: {"goal": "minimize"} for name in self.centres}
        strategy = {"acquisition": "ehvi", "initial_trials": 10}
        return write_campaign(folder, pool, parameters=box(3), objectives=objectives, strategy=strategy)

    def distances(self, rows):
        return {name: ((rows[list(box(3))] - centre) ** 2).sum(axis=1) for name, centre in self.centres.items()}

    @pytest.mark.parametrize("count", [2, 5])
    def test_it_finds_more_of_the_front_than_random_search(self, folder, count):
        found = play(self.campaign(folder, count, POOL), self.distances, 26, batch=8)["candidate"][10:].astype(int)
        on_front = moocore.is_nondominated(pd.DataFrame(self.distances(POOL)))
        assert binom.sf(on_front[found].sum() - 1, len(found), on_front.mean()) < 1e-3


class TestWholeBatches:
    def test_a_sweep_runs_from_exploring_to_exploiting(self, folder):
        campaign = write_campaign(folder, parameters=box(3), strategy={"acquisition": "sweep"})
        campaign.observe((POOL[:12] / 2).assign(y=lambda rows: -((rows - 0.25) ** 2).sum(axis=1)))
        batch = campaign.predict(campaign.suggest(5))
        assert batch["y_mean"].idxmax() == 4
        assert batch["y_sd"][0] > 2 * batch["y_sd"][4]

    def test_ehvi_goes_to_the_gap_in_the_front(self, folder):
        campaign = write_campaign(folder, parameters=box(1), objectives=TWO, strategy={"acquisition": "ehvi"})
        x = np.array([0, 0.1, 0.2, 0.3, 0.8, 0.9, 1])
        campaign.observe(pd.DataFrame({"x0": x, "a": x, "b": 1 - x}))
        assert campaign.suggest()["x0"][0] == pytest.approx(0.55, abs=0.08)


class TestEvolution:
    STRATEGY = {"acquisition": "evolutionary", "population": 30}

    @staticmethod
    def zdt(rows):
        depth = 1 + 9 * rows.filter(regex=r"^x[1-9]").mean(axis=1)
        return {"a": rows["x0"], "b": depth * (1 - np.sqrt(rows["x0"] / depth))}

    def evolved(self, folder, trials=600, **spec):
        campaign = write_campaign(folder, **{"parameters": box(5), "objectives": TWO, "strategy": self.STRATEGY} | spec)
        play(campaign, self.zdt, trials, batch=30)
        return campaign

    def test_it_nears_the_known_front_where_random_search_does_not(self, folder):
        ours, chance = self.evolved(folder / "a"), self.evolved(folder / "b", strategy={"acquisition": "random"})
        volumes = [moocore.hypervolume(campaign.best()[["a", "b"]], ref=[1, 1]) for campaign in (ours, chance)]
        assert volumes[0] > 0.55 > 0.3 > volumes[1]  # of 2/3
        start = self.evolved(folder / "c", trials=30, learn_from=["../a"]).best()
        assert moocore.hypervolume(start[["a", "b"]], ref=[1, 1]) > 0.5

    def test_a_weight_draws_the_population_to_its_end(self, folder):
        plain, biased = (
            self.evolved(folder / str(w), objectives=TWO | {"a": {"goal": "minimize", "weight": w}}) for w in (1, 3)
        )
        assert biased.trials()["a"][-150:].mean() < 0.7 * plain.trials()["a"][-150:].mean()

    def test_many_objectives_converge_too(self, folder):
        def measure(rows):
            shares = rows[["x0", "x1", "x2", "x3"]] + 0.01
            return {
                f"y{i}": shares[f"x{i}"] / shares.sum(axis=1) * (1 + 20 * (rows["x4"] - 0.5) ** 2) for i in range(4)
            }

        objectives = {f"y{index}": {"goal": "minimize"} for index in range(4)}
        trials = play(
            write_campaign(folder, parameters=box(5), objectives=objectives, strategy=self.STRATEGY),
            measure,
            300,
            batch=30,
        )
        assert (trials["x4"][-60:] - 0.5).abs().median() < 0.1  # 0.25 at random


@pytest.mark.parametrize("command", ["check", "suggest"])
@pytest.mark.parametrize(
    ("strategy", "package"), [({"acquisition": "evolutionary"}, "pymoo"), ({"surrogate": "symbolic"}, "pyoperon")]
)
def test_a_missing_extra_is_named_before_the_first_trial(bo, folder, monkeypatch, command, strategy, package):
    write_campaign(folder, parameters=box(1), strategy=strategy)
    monkeypatch.setitem(sys.modules, package, None)
    assert f"pip install {package}" in bo(command, status=2).err
