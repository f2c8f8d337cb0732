"""Whether each feature helps, beside going without it.

python -m tests.benchmarks.features [--data FOLDER] [--seeds N]
"""

import argparse
from unittest import mock

import moocore
import numpy as np

from bocli import defaults
from bocli.insight.validation import cross_validate
from bocli.optimize import shared
from bocli.optimize.greedy import pick_greedily
from bocli.study import Study
from tests.benchmarks import tables
from tests.campaigns import UNIT, box, play, pool_parameters, scratch_campaign


def wasted(seed, learning):
    """Failed trials out of 40, where the trend leads into a failing region. Without learning they are cancelled."""

    def measure(rows):
        fails = rows["x0"] + rows["x1"] / 4 > 0.8
        y = rows["x0"] - (rows["x1"] - 0.5) ** 2 - (rows["x2"] - 0.3) ** 2
        return {"y": y.mask(fails), "status": np.where(fails, "failed" if learning else "cancelled", "pending")}

    with scratch_campaign(parameters=box(3), seed=seed) as campaign:
        return play(campaign, measure, 40, batch=2)["y"].isna().sum()


def oven(seed, whole):
    """How far below the top of a tilted bowl five batches of eight end, in decades, when the first input is shared."""

    def first_point(batch, region, state):
        pick_greedily(sketch := batch.copy(1), region, state, shortlists=1, effort=1)
        return region.sharing(batch.space.points(sketch.picks)[0])

    choose = shared.with_best_shared_values if whole else first_point
    with (
        mock.patch.object(shared, "with_best_shared_values", choose),
        scratch_campaign(parameters=box(4) | {"x0": UNIT | {"shared": True}}, seed=seed) as campaign,
    ):
        top = np.random.default_rng(seed).uniform(0.2, 0.8, 4)

        def bowl(rows):
            apart = rows[list(box(4))].to_numpy() - top
            return np.exp(-3 * (apart**2).sum(axis=1) - 2 * apart[:, :2].sum(axis=1) ** 2)

        return np.log10(1 - play(campaign, bowl, 40, batch=8)["y"].max())


def hidden_peak(seed, wider):
    """Whether 80 trials in two inputs find a narrow peak beside a broad, lower hill."""
    hill, peak = np.random.default_rng(seed).uniform(0.1, 0.9, (2, 2))

    def measure(rows):
        x = rows[list(box(2))].to_numpy()
        return np.maximum(0.7 * np.exp(-((x - hill) ** 2).sum(1) / 0.15), np.exp(-((x - peak) ** 2).sum(1) / 0.015))

    with (
        mock.patch.object(defaults, "WIDER_BOUNDS", defaults.WIDER_BOUNDS * wider),
        scratch_campaign(parameters=box(2), seed=seed) as campaign,
    ):
        return play(campaign, measure, 80, batch=4, until=lambda rows: rows["y"].max() > 0.95)["y"].max() > 0.95


def glasses(table, seed, acquisition):
    """Glasses among 100 trials."""
    spec = {"parameters": {"formula": {"type": "formula"}}, "objectives": {"y": {"goal": "maximize", "type": "binary"}}}
    with scratch_campaign(table[["formula"]], **spec, seed=seed, strategy={"acquisition": acquisition}) as campaign:
        return play(campaign, lambda rows: table["gfa"][rows["candidate"].astype(int)].to_numpy(), 100, batch=10)[
            "y"
        ].sum()


def front(table, seed, acquisition):
    """The share of the whole table's hypervolume after 48 trials."""
    inputs, results = table.iloc[:, :4], table.iloc[:, 4:]
    spec = {"parameters": pool_parameters(inputs), "objectives": {name: {"goal": "minimize"} for name in results}}
    with scratch_campaign(inputs, **spec, seed=seed, strategy={"acquisition": acquisition}) as campaign:
        found = play(campaign, lambda rows: results.loc[rows["candidate"].astype(int)].to_dict("list"), 48, batch=6)
    return np.divide(*(moocore.hypervolume(rows[list(results)], ref=results.max()) for rows in (found, results)))


def band_gaps(table):
    """The scores of five-fold cross-validation, from the formula alone."""
    formulas = table[["composition"]].drop_duplicates()
    with scratch_campaign(formulas, parameters={"composition": {"type": "formula"}}) as campaign:
        campaign.observe(table[["composition"]].assign(y=table["Eg"]))
        study = Study(campaign.folder)
        with study.modelling(study.read(), names=()) as models:
            return cross_validate(models.data, "y").scores()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder with metallic_glass.csv, redoxmers.csv and band_gaps_measured.csv")
    parser.add_argument("--seeds", type=int, default=8)
    arguments = parser.parse_args()
    cases = {
        "failed trials": (wasted, (), True, False, 1),
        "log shortfall with a shared setting": (oven, (), True, False, 3),
        "hidden peaks found": (hidden_peak, (), True, False, 3),
    }
    for name, (case, file) in (
        {"glasses": (glasses, "metallic_glass"), "hypervolume": (front, "redoxmers")}.items() if arguments.data else ()
    ):
        cases[name] = case, (tables.read(arguments.data, file).dropna(ignore_index=True),), "auto", "random", 1
    for name, (case, given, *ways, repeats) in cases.items():
        found = np.array(
            [[case(*given, seed, way) for seed in range(arguments.seeds * repeats)] for way in ways], dtype=float
        )
        error = np.subtract(*found).std() / np.sqrt(found.shape[1])
        print(
            f"{name:34}{found[0].mean():.3g} with, {found[1].mean():.3g} without; standard error {error:.2g}",
            flush=True,
        )
    if arguments.data:
        print(f"{'band gaps':34}{band_gaps(tables.read(arguments.data, 'band_gaps_measured'))}")


if __name__ == "__main__":
    main()
