import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.overrides import TorchFunctionMode

from bocli import Campaign, Finished, InputError
from bocli.models import device
from tests.campaigns import UNIT, box, play, write_campaign
from tests.conftest import SIMPLE, declare, write

Y = "objectives: {y: {goal: maximize}}\n"


def bowl(rows):
    return -((rows.filter(regex=r"^x\d") - 0.3) ** 2).sum(axis=1)


def with_results(folder, measure=bowl, count=12, width=3, **spec):
    campaign = write_campaign(folder, parameters=box(width), **spec)
    rows = pd.DataFrame(np.random.default_rng(0).random((count, width)).round(3), columns=list(box(width)))
    results = measure(rows)
    campaign.observe(rows.assign(**(results if isinstance(results, dict) else {"y": results})))
    return campaign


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


class TestDevices:
    @pytest.mark.parametrize("name", ["cuda:99", "tpu"])
    def test_one_that_is_not_there_is_an_error(self, bo, name):
        declare(SIMPLE)
        assert name in bo("suggest", "--device", name, status=2).err

    def test_no_tensor_is_made_off_the_chosen_one(self, folder):
        """Without a GPU, this is as near as a test comes to one: each new tensor has to be told its device."""
        spec = {
            "objectives": {"y": {"goal": "maximize"}, "z": {"goal": "match", "target": 0.5}},
            "outcomes": {"ok": {"type": "binary"}},
            "constraints": ["ok"],
        }
        campaign = with_results(folder, lambda rows: {"y": bowl(rows), "z": rows["x0"], "ok": rows["x1"] < 0.7}, **spec)
        strays, makers = (
            [],
            {getattr(torch, name) for name in ("tensor", "as_tensor", "zeros", "ones", "full", "eye", "arange")},
        )

        class Watch(TorchFunctionMode):
            def __torch_function__(self, function, _, arguments=(), options=None):
                caller = sys._getframe(1).f_code.co_filename
                if function in makers and "bocli" in Path(caller).parts and not isinstance(arguments[0], torch.Tensor):
                    strays.append("device" not in (options or {}) and caller)
                return function(*arguments, **(options or {}))

        with Watch():
            campaign.predict(campaign.suggest(2))
        assert set(strays) == {False}

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
    def test_cuda_predicts_as_the_cpu_does(self, folder):
        with_results(folder)
        batch = Campaign.open(folder, device="cuda").suggest(2)
        on_each = [Campaign.open(folder, device=name).predict(batch)["y_mean"] for name in ("cpu", "cuda")]
        assert np.allclose(*on_each, atol=1e-4)

    def test_only_the_cores_that_were_granted_are_used(self, monkeypatch):
        monkeypatch.delenv("OMP_NUM_THREADS")
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
        assert device.cores() == 1

    def test_a_small_campaign_takes_one_thread_and_gives_the_others_back(self, monkeypatch):
        monkeypatch.setattr(device, "cores", lambda: 2)
        before, used = torch.get_num_threads(), []
        torch.set_num_threads(3)
        for size in [(50, 0), (2000, 0), (50, 100_000)]:
            with device.computing(*size):
                used.append(torch.get_num_threads())
        used.append(torch.get_num_threads())
        torch.set_num_threads(before)
        assert used == [1, 2, 2, 3]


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


@pytest.mark.parametrize("kind", ["categorical", "formula"])
def test_chemistry_carries_over_to_elements_that_were_never_tried(folder, kind):
    radii = {
        "Li": 145,
        "Na": 180,
        "Rb": 235,
        "Be": 105,
        "Mg": 150,
        "Sr": 200,
        "Ba": 215,
        "B": 85,
        "Al": 125,
        "C": 70,
        "Si": 110,
    }
    suffix = "F" * (kind == "formula")
    campaign = write_campaign(
        folder, parameters={"e": {"type": kind, "values": [e + suffix for e in (*radii, "K", "N")]}}
    )
    campaign.observe(pd.DataFrame({"e": [e + suffix for e in radii], "y": radii.values()}))
    large, small = campaign.predict(pd.DataFrame({"e": ["K" + suffix, "N" + suffix]}))["y_mean"]
    assert large > 175 > 115 > small


def test_descriptors_carry_over_to_labels_that_were_never_tried(folder):
    sizes = dict(zip("abcdefgh", [5, 1, 7, 3, 9, 2, 0, 6], strict=True))
    write("d.csv", "gas,size\n" + "".join(f"{label},{size}\n" for label, size in sizes.items()))
    spec = {
        "parameters": {"gas": {"type": "categorical", "values": list(sizes), "descriptors": "d.csv"}},
        "strategy": {"acquisition": "exploit"},
    }
    campaign = write_campaign(folder, **spec)
    campaign.observe(pd.DataFrame({"gas": list("abcdf"), "y": [sizes[label] for label in "abcdf"]}))
    assert campaign.suggest(3)["gas"].tolist() == ["e", "h", "g"]
    write("d.csv", "gas,size\na,1\n")
    with pytest.raises(InputError, match='no row for gas = "b"'):
        campaign.suggest()


def test_the_cache_of_formulas_changes_nothing(folder):
    from bocli.space.labels import _formulas

    pool = pd.DataFrame({"f": [f"Fe{a}Ni{b}O" for a in range(1, 47) for b in range(1, 47)]})
    campaign = write_campaign(folder, pool, parameters={"f": {"type": "formula"}})
    campaign.observe(pool[:3000:300].assign(y=range(8)))
    picks = [campaign.suggest(3, dry_run=True)["f"].tolist()]
    (cache,) = folder.glob(".bo/formulas*")
    for content in (cache.read_bytes(), b"torn"):
        cache.write_bytes(content)
        _formulas.cache_clear()
        picks.append(campaign.suggest(3, dry_run=True)["f"].tolist())
    assert picks[0] == picks[1] == picks[2]
