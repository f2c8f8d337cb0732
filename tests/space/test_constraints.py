from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli import Finished, InputError
from bocli.spec.expression import Expression
from tests.campaigns import UNIT, box, play, scratch_campaign, write_campaign
from tests.conftest import declare

Y = "objectives: {y: {goal: maximize}}\n"
LEVELS = {"quick": {"cost": 1}, "full": {"cost": 4, "target": True}}


def integers(names, high):
    return {name: {"type": "integer", "bounds": [1, high]} for name in names}


def written(campaign):
    return pd.read_csv(campaign.folder / "trials.csv", dtype=str)


def wavy(rows):
    numbers = rows.iloc[:, 3 : rows.columns.get_loc("y")].select_dtypes("number").fillna(0)
    return np.sin(numbers / (1 + numbers.abs()) @ np.linspace(1, 3, numbers.shape[1]))


@pytest.mark.parametrize(
    ("parameters", "rules"),
    [
        (integers("abc", 10), ["a + b + c <= 10"]),
        (integers("ab", 32), ["a * b <= 32"]),
        (integers("abcdef", 40), ["a + 2 * b + 3 * c + d + e + f == 100"]),
        (box(4), ["x0 + x1 + x2 + x3 == 1", "x0 == 2 * x1", "x2 <= 0.2"]),
        (box(3), ["x0 * x1 + x2 ** 2 == 0.3"]),
        (box(6), ["(x0 - 0.5) ** 2 + (x1 - 0.5) ** 2 + (x2 - 0.5) ** 2 + (x3 - 0.5) ** 2 <= 0.001"]),
        (box(20), [f"count({', '.join(box(20))}) <= 3", f"{' + '.join(box(20))} == 1"]),
        ({"x": UNIT, "gas": {"type": "categorical", "values": ["NO", "Ar"]}}, ['gas != "NO" or x <= 0.1']),
    ],
    ids=["sum", "product", "integer equality", "equalities", "nonlinear equality", "tiny ball", "count", "category"],
)
def test_constraints_hold_as_written_in_the_design_and_after(folder, parameters, rules):
    campaign = write_campaign(folder, parameters=parameters, constraints=rules)
    play(campaign, wavy, 12, batch=6)
    rows = pd.read_csv("trials.csv")
    assert (len(rows.drop_duplicates(list(parameters))), rows["proposed_by"].iloc[-1]) == (12, "model")
    for row in rows.to_dict("records"):
        for rule in rules:
            left, _, right = rule.partition(" == ")
            names = {"count": lambda *values: np.count_nonzero(values), **row}
            assert eval(left, names) == (pytest.approx(eval(right, names), rel=1e-9) if right else True)


def test_ten_fractions_sum_to_exactly_one_and_none_is_favoured(folder):
    parts = [f"p{index}" for index in range(10)]
    campaign = write_campaign(folder, mixtures={"m": {"parts": parts, "step": 0.01}})
    means = campaign.suggest(1000)[parts].mean()
    assert all(sum(map(Decimal, row)) == 1 for row in written(campaign)[parts].to_numpy())
    assert means.between(0.092, 0.108).all()


def test_a_mixture_is_sampled_uniformly_over_its_compositions(folder):
    spec = {"mixtures": {"m": {"parts": list("abcd"), "step": 0.25, "max_parts": 2}}, "parameters": {"x": UNIT}}
    counts = Counter(
        map(
            tuple,
            write_campaign(folder, **spec, strategy={"acquisition": "random"}).suggest(2000)[list("abcd")].to_numpy(),
        )
    )
    assert len(counts) == 4 + 6 * 3
    assert sum((count - 2000 / 22) ** 2 / (2000 / 22) for count in counts.values()) < 47  # chi-squared, p = 0.001


def test_fifty_ingredients_have_exact_zeros(folder):
    parts = [f"p{index}" for index in range(50)]
    campaign = write_campaign(folder, mixtures={"m": {"parts": parts, "total": 100, "max_parts": 5}})
    play(campaign, wavy, 12, batch=6)
    assert ((written(campaign)[parts] == "0").sum(axis=1) >= 45).all()
    assert all(sum(map(Decimal, row)) == 100 for row in written(campaign)[parts].to_numpy())


def test_large_categories_go_with_several_mixtures_and_a_fixed_part(folder):
    labels = {name: {"type": "categorical", "values": [f"{name}{index}" for index in range(35)]} for name in "abcd"}
    mixtures = {
        "metals": {"parts": ["Cu", "Ag", "Au", "Ni"], "step": 0.05},
        "solvents": {"parts": ["water", "ethanol"]},
    }
    campaign = write_campaign(folder, parameters=labels, mixtures=mixtures)
    play(campaign, wavy, 8, batch=8)
    batch = campaign.suggest(4, fix={"Cu": 0.5, "a": "a3"})
    assert (batch[["Cu", "a", "proposed_by"]] == [0.5, "a3", "model"]).all(axis=None)
    assert np.allclose(batch[["Ag", "Au", "Ni"]].sum(axis=1), 0.5)
    assert np.allclose(batch["water"] + batch["ethanol"], 1)
    for impossible in ({"Cu": 0.7, "Ag": 0.7}, {"Cu": 0.33}, {"Cu": 2}):
        with pytest.raises(InputError, match=r"campaign\.yaml:\d+"):
            campaign.suggest(fix=impossible)


@pytest.mark.parametrize("amount", [UNIT, UNIT | {"step": 0.01}])
def test_a_label_that_a_constraint_leaves_no_room_gets_its_share_of_the_design(folder, amount):
    additive = {"type": "categorical", "values": ["none", "LiCl", "KI", "water"]}
    campaign = write_campaign(
        folder,
        parameters={"additive": additive, "amount": amount, "T": UNIT},
        constraints=['additive != "none" or amount == 0'],
    )
    batch = campaign.suggest(96)
    assert batch["additive"].value_counts().between(21, 27).all()
    assert batch.query("additive == 'none'")["T"].std() > 0.2


def test_an_ordered_profile_is_spread_evenly_through_its_region(folder):
    names = list(box(12))
    batch = write_campaign(folder, parameters=box(12), constraints=[" <= ".join(names)]).suggest(32)[names].to_numpy()
    # Uniform in this region means sorted uniform numbers, whose 13 gaps have a mean of 1/13 and are hardly ever 0.
    gaps = np.diff(batch, prepend=0, append=1)
    assert batch.mean(axis=0) == pytest.approx(np.arange(1, 13) / 13, abs=0.09)
    assert ((gaps < 0.001).mean() < 0.04, gaps.std()) == (True, pytest.approx(0.071, abs=0.015))


def test_constraints_hold_at_every_fidelity(folder):
    campaign = write_campaign(
        folder,
        parameters=box(4),
        fidelities=LEVELS,
        constraints=["x0 + x1 + x2 + x3 <= 1", "count(x0, x1, x2, x3) <= 2"],
    )
    trials = play(campaign, wavy, 16, batch=4)
    assert set(trials["fidelity"]) == {"quick", "full"}
    assert (trials[list(box(4))].sum(axis=1) <= 1 + 1e-12).all()
    assert (trials[list(box(4))].astype(bool).sum(axis=1) <= 2).all()


def test_constraints_that_nothing_satisfies_are_named(bo):
    declare(
        "parameters: {a: {type: continuous, bounds: [0, 1]}, b: {type: continuous, bounds: [0, 1]}}\n",
        Y,
        "constraints:\n- a + b >= 1.5\n- b >= 0.1\n- a <= 0.2",
    )
    assert bo("suggest", status=2).err.splitlines()[1:] == [
        "campaign.yaml:4: constraints: a + b >= 1.5",
        "campaign.yaml:6: constraints: a <= 0.2",
    ]


class TestSharedSettings:
    @pytest.mark.parametrize("oven", [UNIT, {"type": "categorical", "values": list("abcde")}])
    def test_each_batch_has_one_value_and_the_start_covers_several(self, folder, oven):
        campaign = write_campaign(folder, parameters={"oven": oven | {"shared": True}, **box(2)})
        batches = play(campaign, wavy, 96, batch=24).groupby("batch")
        assert batches["oven"].nunique().tolist() == [1] * 4
        assert (batches["oven"].first()[:3].nunique(), batches["proposed_by"].first().iloc[-1]) == (3, "model")

    def test_only_it_is_still_spread_once_there_are_results(self, folder):
        campaign = write_campaign(folder, parameters={"oven": UNIT | {"shared": True}, "x": UNIT})
        trials = play(campaign, lambda rows: -((rows["x"] - 0.3) ** 2), 36, batch=12)
        assert (trials["oven"].nunique(), set(trials["proposed_by"][12:])) == (3, {"model"})
        assert (trials["x"][12:] - 0.3).abs().median() < 0.15

    def test_the_value_is_chosen_for_the_whole_batch(self, folder):
        """The best single candidate is alone at its temperature. A batch of eight nearly as good ones gains more."""
        x = np.linspace(0, 1, 8)
        pool = pd.DataFrame({"oven": [1.0] + [2.0] * 8, "x": [0.5, *x], "z": [1.0, *np.tile([0.0, 1.0], 4)]})
        spec = {
            "oven": {"type": "continuous", "shared": True},
            "x": {"type": "continuous"},
            "z": {"type": "continuous"},
        }
        campaign = write_campaign(folder, pool, parameters=spec)
        rng = np.random.default_rng(0)
        campaign.observe(
            pd.DataFrame({"oven": [1.5, 2.5, 2.2] * 2, "x": rng.random(6), "z": rng.random(6), "y": rng.random(6)})
        )
        assert campaign.suggest(8)["oven"].tolist() == [2] * 8


PARAMETERS = {
    "x": UNIT,
    "rate": {"type": "continuous", "bounds": [1e-3, 10], "scale": "log"},
    "n": {"type": "integer", "bounds": [0, 6]},
    "p": {"type": "discrete", "values": [0.5, 2, 10]},
    "gas": {"type": "categorical", "values": ["Ar", "NO", "007"]},
    "oven": {"type": "continuous", "bounds": [300, 900], "step": 2.5, "shared": True},
}
RULES = [
    "x + n <= 4.5",
    "rate * p >= 0.1",
    'gas != "NO" or oven < 600',
    "Cu + x <= 1.2",
    "count(x, n, Au) <= 2",
    "Cu >= Ag",
    "x == rate / 10",
    "w < 0.5",
]


@st.composite
def campaigns(draw):
    def maybe(**section):
        return section if draw(st.booleans()) else {}

    names = draw(st.sets(st.sampled_from(list(PARAMETERS)), min_size=2))
    spec = {
        "parameters": {name: kind for name, kind in PARAMETERS.items() if name in names},
        "seed": draw(st.integers(0, 99)),
    }
    spec |= maybe(mixtures={"m": {"parts": ["Cu", "Ag", "Au"], **maybe(step=0.1), **maybe(max_parts=2)}})
    spec |= maybe(conditions={"humidity": {"bounds": [0, 100]}}) | maybe(fidelities=LEVELS) | maybe(outcomes={"w": {}})
    spec["objectives"] = {"y": {"goal": "maximize"}} | maybe(
        z=draw(st.sampled_from([{"goal": "match", "target": 0.2}, {"goal": "maximize", "type": "binary"}]))
    )
    known = {*names, *spec.get("outcomes", ()), *(["Cu", "Ag", "Au"] if "mixtures" in spec else ())}
    spec["constraints"] = [rule for rule in RULES if known >= {*Expression.parse(rule).names} and draw(st.booleans())]
    choices = ["auto"] if "fidelities" in spec else ["auto", "thompson", "evolutionary"]
    return spec | {"strategy": {"acquisition": draw(st.sampled_from(choices)), "initial_trials": 4}}


@settings(max_examples=16)
@given(campaigns())
def test_any_mix_of_features_gives_feasible_new_and_repeatable_suggestions(spec):
    rng = np.random.default_rng(0)
    with scratch_campaign(**spec) as campaign:
        for last in (False, False, False, True):
            try:
                rehearsal, batch = campaign.suggest(3, dry_run=True) if last else None, campaign.suggest(3)
            except Finished:
                break
            assert rehearsal is None or rehearsal.drop(columns="suggested_at").equals(
                batch.drop(columns="suggested_at")
            )
            made_up = {
                "y": wavy(batch),
                "z": rng.integers(2, size=len(batch)),
                "w": rng.random(len(batch)),
                "humidity": rng.uniform(0, 100),
            }
            status = rng.choice(["pending", "failed"], len(batch), p=[0.8, 0.2])
            campaign.observe(batch.assign(**{name: made_up[name] for name in made_up.keys() & {*batch}}, status=status))
        rows = pd.read_csv(campaign.folder / "trials.csv", dtype={"gas": str})
    parts = ["Cu", "Ag", "Au"] * ("mixtures" in spec)
    assert (
        not rows[rows["proposed_by"] != "replicate"]
        .duplicated([*spec["parameters"], *parts, *(["fidelity"] if "fidelities" in spec else [])])
        .any()
    )
    assert all(Expression.parse(rule).holds(rows).all() for rule in spec["constraints"] if rule != "w < 0.5")
    assert not parts or np.allclose(rows[parts].sum(axis=1), 1, rtol=0, atol=1e-12)
    assert "oven" not in rows or (rows.groupby("batch")["oven"].nunique() == 1).all()
    for name, kind in spec["parameters"].items():
        assert (rows[name].between(*kind["bounds"]) if "bounds" in kind else rows[name].isin(kind["values"])).all()
