"""What cheap fidelities, physical priors and earlier campaigns save, and what they cost when they mislead.

python -m tests.benchmarks.help [CASE...] [--seeds N] [--data FOLDER]
"""

import argparse
import math
from unittest import mock

import moocore
import numpy as np
import pandas as pd

from bocli import defaults
from tests.benchmarks import tables
from tests.campaigns import box, play, pool_parameters, scratch_campaign

COSTS = {"cheap": 0.1, "exact": 1.0}
LEVELS = {"fidelities": {level: {"cost": cost, "target": level == "exact"} for level, cost in COSTS.items()}}


def hills(rows, seed, shift=0.0):
    """A smooth landscape in four inputs with a peak near 1, different for each seed."""
    rng = np.random.default_rng(seed)
    x, centres = rows[list(box(4))].to_numpy(float) + shift, rng.uniform(0.15, 0.85, (4, 4))
    heights = np.exp(-(((x[:, None] - centres) / rng.uniform(0.3, 0.5, (4, 4))) ** 2).sum(axis=2)) * [1, 0.7, 0.6, 0.5]
    return (heights**4).sum(axis=1) ** 0.25


def cost_until(trials, reached, most):
    """The cost up to the first trial that is good enough; `most` and a half as much again if there is none."""
    spent = trials["fidelity"].map(COSTS).cumsum() if "fidelity" in trials else trials["trial"]
    return float(spent[reached].iloc[0]) if reached.any() else 1.5 * most


def climb(seed, cheap=None, **spec):
    """The cost of coming within 5% of the peak."""

    def measure(rows):
        return np.where(rows["fidelity"] == "cheap", cheap(rows), hills(rows, seed)) if cheap else hills(rows, seed)

    def good(rows):
        return (rows["y"] > 0.95) & (rows.get("fidelity", "exact") == "exact")

    with scratch_campaign(parameters=box(4), seed=seed, **spec, **(LEVELS if cheap else {})) as campaign:
        trials = play(campaign, measure, 200 if cheap else 60, until=lambda rows: good(rows).any())
    return cost_until(trials, good(trials), 60)


def screen(seed, cheap=None):
    """The cost of running the best of 400 candidates."""
    pool = pd.DataFrame(np.random.default_rng(seed + 77).random((400, 4)).round(4), columns=list(box(4)))
    results = {"exact": hills(pool, seed)} | ({"cheap": cheap(pool)} if cheap else {})

    def measure(rows):
        return [results[row.get("fidelity", "exact")][int(row["candidate"])] for _, row in rows.iterrows()]

    def best(rows):
        return (rows["candidate"] == str(results["exact"].argmax())) & (rows.get("fidelity", "exact") == "exact")

    with scratch_campaign(pool, parameters=pool_parameters(pool), seed=seed, **(LEVELS if cheap else {})) as campaign:
        trials = play(campaign, measure, 200 if cheap else 60, until=lambda rows: best(rows).any())
    return cost_until(trials, best(trials), 60)


def transfer(seed, earlier):
    with scratch_campaign(parameters=box(4), seed=seed + 500, strategy={"acquisition": "random"}) as source:
        play(source, earlier, 100, batch=100)
        return climb(seed, learn_from=[str(source.folder)])


def front(seed, fidelities=False):
    """The cost of 90% of the hypervolume of two shifted quadratic bowls, whose cheap level is bent and offset."""
    centres = np.random.default_rng(seed).uniform(0.1, 0.9, (2, 4))

    def exact(x):
        return np.exp(-3 * ((x[:, None] - centres) ** 2).sum(axis=2)) * (1 + 0.05 * np.sin(9 * x[:, :2]))

    def measure(rows):
        x = rows[list(box(4))].to_numpy(float)
        y = np.where(
            (rows.get("fidelity", rows["status"]) == "cheap").to_numpy()[:, None],
            5 * exact(x + 0.02) ** 0.7 - 2,
            exact(x),
        )
        return {"a": y[:, 0], "b": y[:, 1]}

    line = centres[0] + np.linspace(0, 1, 200)[:, None] * (centres[1] - centres[0])
    wanted, found = 0.9 * moocore.hypervolume(exact(line), ref=[0, 0], maximise=True), [[0, 0]]

    def enough(rows):
        found.extend(rows.loc[rows.get("fidelity", rows["status"]) != "cheap", ["a", "b"]].to_numpy().tolist())
        return moocore.hypervolume(found, ref=[0, 0], maximise=True) >= wanted

    objectives = {name: {"goal": "maximize"} for name in "ab"}
    with scratch_campaign(
        parameters=box(4), objectives=objectives, seed=seed, **(LEVELS if fidelities else {})
    ) as campaign:
        trials = play(campaign, measure, 400 if fidelities else 60, until=enough)
    return cost_until(trials, trials["trial"] == len(trials), 60)


def reaction(seed, prior=None):
    """Trials to come within 4% of the best yield of A -> B -> C, by temperature, time, catalyst and stirring."""
    rng = np.random.default_rng(seed)
    fast, slow, best_stirring = rng.uniform(0.5, 1.5), rng.uniform(0.1, 0.3), rng.uniform(0.3, 0.7)

    def measure(rows):
        dose = rows["hours"] * rows["c"] * np.exp(-5000 * (1 / rows["T"] - 1 / 600))
        return (
            (np.exp(-slow * dose) - np.exp(-fast * dose))
            * np.exp(-8 * (rows["s"] - best_stirring) ** 2)
            * (1 - 0.05 * rows["c"])
        )

    peak = (slow / fast) ** (slow / (fast - slow)) - (slow / fast) ** (fast / (fast - slow))
    bounds = {"T": [450, 800], "hours": [0.1, 20], "c": [0.05, 1], "s": [0, 1]}
    parameters = {name: {"type": "continuous", "bounds": ends} for name, ends in bounds.items()}
    with scratch_campaign(
        parameters=parameters, objectives={"y": {"goal": "maximize"} | ({"prior": prior} if prior else {})}, seed=seed
    ) as campaign:
        trials = play(campaign, measure, 60, until=lambda rows: (rows["y"] > 0.96 * peak).any())
    return cost_until(trials, trials["y"] > 0.96 * peak, 60)


def frameworks(table, seed):
    """Computer hours until the best of the covalent organic frameworks has had its full simulation."""
    pool, levels = table.loc[:, "pore_diameter":"metals"], ("henry", "gcmc")
    fidelities = {level: {"cost": float(table[f"cost_{level}_min"].mean() / 60)} for level in levels}
    fidelities["gcmc"]["target"] = True

    def measure(rows):
        row, level = table.loc[int(rows["candidate"][0])], rows["fidelity"][0]
        return {"y": row[f"selectivity_{level}"], "trial_cost": row[f"cost_{level}_min"] / 60}

    def is_done(rows):
        return (rows["fidelity"][0], int(rows["candidate"][0])) == ("gcmc", table["selectivity_gcmc"].argmax())

    with scratch_campaign(pool, parameters=pool_parameters(pool), fidelities=fidelities, seed=seed) as campaign:
        return play(campaign, measure, 300, until=is_done)["trial_cost"].sum()


DOSE = "hours * c * exp(-e * (1 / T - 1 / 600))"
RIGHT = f"(exp(-k2 * {DOSE}) - exp(-k1 * {DOSE})) * exp(-w * (s - s0) ** 2)"

# name: the baseline, and the case
CASES = {
    "alone": (None, climb),
    "linear level": ("alone", lambda seed: climb(seed, lambda rows: 40 * hills(rows, seed, 0.02) - 7)),
    "bent level": ("alone", lambda seed: climb(seed, lambda rows: np.exp(3 * hills(rows, seed, 0.02)))),
    "unrelated level": ("alone", lambda seed: climb(seed, lambda rows: hills(rows, seed + 1000))),
    "pool alone": (None, screen),
    "pool with a level": ("pool alone", lambda seed: screen(seed, lambda rows: 40 * hills(rows, seed, 0.02) - 7)),
    "pool with an unrelated level": ("pool alone", lambda seed: screen(seed, lambda rows: hills(rows, seed + 1000))),
    "pool with a level of noise": (
        "pool alone",
        lambda seed: screen(seed, lambda _: np.random.default_rng(seed).random(400)),
    ),
    "related campaign": ("alone", lambda seed: transfer(seed, lambda rows: 40 * hills(rows, seed, 0.02) - 7)),
    "unrelated campaign": ("alone", lambda seed: transfer(seed, lambda rows: hills(rows, seed + 1000))),
    "opposite campaign": ("alone", lambda seed: transfer(seed, lambda rows: -hills(rows, seed))),
    "front alone": (None, front),
    "front with a level": ("front alone", lambda seed: front(seed, fidelities=True)),
    "no prior": (None, reaction),
    "right prior": ("no prior", lambda seed: reaction(seed, RIGHT)),
    "wrong prior": ("no prior", lambda seed: reaction(seed, "a * hours ** n * exp(-b / T) + d * s")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--data", help="a folder with cofs.csv")
    arguments, means = parser.parse_args(), {}
    for name, least in (
        {"frameworks": defaults.LEAST_FOR_TREES, "without trees": math.inf}.items() if arguments.data else ()
    ):
        table = tables.read(arguments.data, "cofs").sample(frac=1, random_state=0, ignore_index=True)
        with mock.patch.object(defaults, "LEAST_FOR_TREES", least):
            hours = [frameworks(table, seed) for seed in range(20)]
        print(f"{name:30}{np.mean(hours):.1f} hours, and at worst {max(hours):.1f}", flush=True)
    for name in arguments.cases:
        baseline, case = CASES[name]
        costs = [case(seed) for seed in range(arguments.seeds * (2 if name.startswith("pool") else 1))]
        means[name] = np.mean(costs)
        ratio = f"{means[name] / means[baseline]:.2f} of {baseline}" if baseline in means else ""
        print(f"{name:30}cost {means[name]:5.1f} ± {np.std(costs) / np.sqrt(len(costs)):.1f}  {ratio}", flush=True)


if __name__ == "__main__":
    main()
