import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bocli import Campaign, Finished
from tests.campaigns import UNIT, bowl, box, play, with_results, write_campaign
from tests.conftest import SIMPLE, declare, write

Y = "objectives: {y: {goal: maximize}}\n"


def test_sixteen_rounds_use_up_sixteen_points(bo):
    declare("parameters: {a: {type: integer, bounds: [1, 4]}, b: {type: integer, bounds: [1, 4]}}\n", Y)
    for _ in range(16):
        (row,) = bo("suggest").rows
        bo("observe", "-t", row["trial"], f"y={int(row['a']) * int(row['b'])}")
    assert len({(row["a"], row["b"]) for row in bo("trials").rows}) == 16
    assert "has been tried" in bo("suggest", status=3).err
    bo("cancel", "-t", 3)
    assert bo("suggest").rows[0]["a"] == bo("trials").rows[2]["a"]


@pytest.mark.parametrize(
    ("bounds", "step", "levels"), [((8, 9.8), 0.1, 19), ((0, 1), 0.001, 1001), ((-0.3, 0.35), 0.1, 7)]
)
def test_steps_are_printed_as_a_person_would_write_them(bo, bounds, step, levels):
    declare(f"parameters: {{x: {{type: continuous, bounds: {list(bounds)}, step: {step}}}}}\n", Y)
    printed = {row["x"] for row in bo("suggest", "-n", 2000).rows}
    assert printed == {f"{round(bounds[0] + level * step, 6) + 0:g}" for level in range(levels)}


def test_a_grid_too_large_to_list_is_searched_all_the_same(folder):
    campaign = write_campaign(folder, parameters={f"x{i}": {"type": "integer", "bounds": [0, 19]} for i in range(10)})
    trials = play(campaign, lambda rows: bowl(rows.filter(like="x") / 19), 16, batch=8)
    assert (len(trials), trials["proposed_by"].iloc[-1], trials["x0"].dtype) == (16, "model", int)


@pytest.mark.parametrize("change", [lambda y: -y, lambda y: -(1e6 * y + 3e7), lambda y: -1e-9 * y])
def test_suggestions_do_not_depend_on_sign_units_or_offset(folder, change):
    plain = with_results(folder / "a").suggest(3)
    changed = with_results(
        folder / "b", lambda rows: change(bowl(rows)), objectives={"y": {"goal": "minimize"}}
    ).suggest(3)
    assert changed.filter(like="x").equals(plain.filter(like="x"))


@pytest.mark.parametrize(
    ("rows", "announced"),
    [([(0.5, y) for y in range(5)], False), ([(x / 9, 1) for x in range(6)], True), ([(0.5, 1)], True)],
    ids=["replicates", "all equal", "one result"],
)
def test_a_batch_comes_however_little_the_results_say(bo, rows, announced):
    declare(SIMPLE)
    write("r.csv", "x,gas,y\n" + "".join(f"{x},Ar,{y}\n" for x, y in rows))
    bo("observe", "--file", "r.csv")
    batch = bo("suggest", "-n", 3)
    assert (len(bo("trials").rows), "sobol design" in batch.err) == (len(rows) + 3, announced)


def test_calls_work_in_any_order_from_the_current_rows(folder):
    campaign = with_results(folder)
    first, second = campaign.suggest(2), campaign.suggest(2)
    assert campaign.predict(second)["y_sd"].gt(0).all()
    campaign.observe(second.assign(y=[5, 4]))
    assert Campaign.open(folder / "campaign.yaml").best()["trial"].tolist() == [second["trial"][0]]
    assert campaign.trials("pending")["trial"].tolist() == first["trial"].tolist()
    assert list(first) == Path("trials.csv").read_text().splitlines()[0].split(",")
    assert campaign.cancel(first["trial"])["status"].tolist() == ["cancelled"] * 2


def test_a_batch_keeps_its_distance_from_pending_trials(folder):
    campaign = with_results(folder, count=6, width=2)
    points = pd.concat([campaign.suggest(1) for _ in range(4)]).filter(like="x").to_numpy()
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(4, 1)].min() > 0.03


def test_a_batch_is_not_one_point_four_times_where_results_are_noisy(folder):
    noise = np.random.default_rng(1).normal(0, 0.5, 60)
    points = (
        with_results(folder, lambda rows: rows.sum(axis=1) + noise, count=60).suggest(4).filter(like="x").to_numpy()
    )
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(4, 1)].min() > 0.05


@pytest.mark.parametrize("design", ["sobol", "latin"])
def test_a_design_in_several_batches_still_covers_each_range_evenly(folder, design):
    campaign = write_campaign(folder, parameters=box(3), strategy={"initial_design": design, "initial_trials": 8})
    points = pd.concat([campaign.suggest(count) for count in (3, 1, 4)]).filter(like="x")
    assert (abs(np.sort(points, axis=0) * 8 - 0.5 - np.arange(8)[:, None]) < 0.501).all()


def test_a_log_scale_is_sampled_by_decades(folder):
    rates = write_campaign(
        folder, parameters={"r": {"type": "continuous", "bounds": [1e-12, 1e20], "scale": "log"}}
    ).suggest(64)["r"]
    assert np.histogram(np.log10(rates), bins=4, range=(-12, 20))[0].tolist() == [16] * 4


def test_the_search_closes_in_on_an_optimum(folder):
    assert (
        play(write_campaign(folder, parameters=box(4)), bowl, 28, batch=4)["y"].max() > -0.002
    )  # 1 in 50,000 at random


@pytest.mark.parametrize("penalty", [-99, -1e6, -1e308])
def test_one_penalty_value_does_not_blind_the_model(folder, penalty):
    campaign = with_results(
        folder, lambda rows: bowl(rows).where(rows["x0"] < rows["x0"].max(), penalty), count=20, width=2
    )
    assert bowl(campaign.suggest(4)).max() > -0.01


def test_a_reported_standard_error_is_used(folder):
    def lucky(sem):
        x = np.linspace(0, 1, 9)
        campaign = write_campaign(folder / str(sem), parameters={"x": UNIT})
        campaign.observe(pd.DataFrame({"x": x, "y": np.where(x == 0.5, 3, x), "y_sem": np.where(x == 0.5, sem, 0.01)}))
        return campaign.predict(pd.DataFrame({"x": [0.5]}))["y_mean"][0]

    assert lucky(5) == pytest.approx(0.5, abs=0.2)
    assert lucky(0.01) > 1.2


def test_the_table_shows_predictions_and_json_has_real_numbers(bo, folder):
    with_results(folder)
    assert re.search(r"predicted y *\n +13 .* -?[\d.e-]+ ± [\d.e-]+", bo("suggest", "--format", "table").out)
    (row,) = json.loads(bo("suggest", "--format", "json").out)
    assert (row["trial"], row["y"], type(row["x0"])) == (14, None, float)


class TestPools:
    POOL = "id,x,host,y\n007,1,NaCl,9\nb,2,KCl,9\nc,3,KBr,9\nd,3,KBr,9\n"
    SPEC = "parameters: {x: {type: continuous}, host: {type: formula}}\n" + Y

    def test_the_last_two_candidates_are_printed_with_a_word(self, bo):
        declare(self.SPEC, "candidates: {file: pool.csv, id: id}")
        write("pool.csv", self.POOL)
        bo("observe", "candidate=7", "y=1")
        bo("observe", "x=2", "host=KCl", "y=2")
        write("pool.csv", "id,x,host,y\n" + "".join(self.POOL.splitlines(keepends=True)[:0:-1]))
        batch = bo("suggest", "-n", 5)
        assert (sorted(row["candidate"] + row["y"] for row in batch.rows), "has 2 trials, not 5" in batch.err) == (
            ["c", "d"],
            True,
        )
        assert [row["candidate"] for row in bo("trials").rows[:2]] == ["007", "b"]
        bo("suggest", status=3)

    def test_without_ids_equal_rows_are_one_candidate(self, folder):
        declare(self.SPEC, "candidates: pool.csv\nconstraints: [x > 1]")
        write("pool.csv", self.POOL)
        assert sorted(Campaign.open(folder).suggest(5)["x"]) == [2, 3]
        with pytest.raises(Finished):
            Campaign.open(folder).suggest()

    @pytest.mark.parametrize(
        ("pool", "message"),
        [
            (POOL.replace("\nd,", "\nc,"), "pool.csv:5: id"),
            (POOL.replace("host", "hosts"), 'Did you mean "hosts"'),
            (POOL.replace("b,2", "b,"), "pool.csv:3: x: is empty"),
        ],
    )
    def test_a_faulty_pool_is_refused(self, bo, pool, message):
        declare(self.SPEC, "candidates: {file: pool.csv, id: id}")
        write("pool.csv", pool)
        assert message in bo("suggest", status=2).err

    def test_its_columns_may_differ_only_by_case(self, folder):
        pool = pd.DataFrame({"CT": [1.0, 2], "Ct": [3.0, 4]})
        batch = write_campaign(folder, pool, parameters={name: {"type": "continuous"} for name in pool}).suggest(2)
        assert sorted((batch["Ct"] - batch["CT"]).tolist()) == [2, 2]
