"""The share of fresh measurements that the 90% intervals hold, from 10, 30 and 100 results at random points.

python -m tests.benchmarks.coverage [--tables FOLDER] [--seeds N] [--jobs N]
"""

from contextlib import contextmanager

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bocli.predictions import predict
from bocli.study import Study
from tests.benchmarks import problems, race, truths
from tests.campaigns import box, scratch_campaign

COUNTS = (10, 30, 100)
NOISES = (0, 0.1, 0.5)  # in standard deviations of the function
FRESH = 200


def of_a_function(name, noise, count, seed):
    """The campaign's keys, and rows with their results: `count` to learn from, and then the fresh ones."""
    truth, rng = truths.truth_of(name), np.random.default_rng([seed, count])
    x = rng.random((count + FRESH, truth.width))
    y = truth(x) + noise * truths.SIGNAL * rng.standard_normal(len(x))
    return {"parameters": box(truth.width)}, pd.DataFrame(x, columns=list(box(truth.width))).assign(y=y)


def of_a_table(name, folder, count, seed):
    table = problems.load(name, folder)
    rows = np.random.default_rng([seed, count]).permutation(len(table.y))[: count + FRESH]
    return table.spec, table.inputs.iloc[rows].assign(candidate=list(map(str, rows)), y=table.y[rows, 0])


@contextmanager
def fitted(spec, rows, count):
    with scratch_campaign(**spec) as campaign:
        campaign.observe(rows[:count])
        study = Study(campaign.folder)
        with study.modelling(study.read()) as models:
            yield models, models.data.space.points(rows[count:].to_dict("records")), rows["y"][count:].to_numpy()


def coverage(source, name, option, count, seed):
    with fitted(*source(name, option, count, seed), count) as (models, points, y):
        found = predict(models, "y", points)
    return np.mean((found["low"] <= y) & (y <= found["high"]))


def main():
    options = race.parser(__doc__, seeds=20).parse_args()
    cases = {f"noise {noise}": (of_a_function, truths.FUNCTIONS, noise, options.seeds) for noise in NOISES}
    tables = [
        name for group, names in problems.suites(options.tables).items() if group != "functions" for name in names
    ]
    cases |= {"tables": (of_a_table, tables, options.tables, options.seeds // 2)} if tables else {}
    for title, (source, names, option, seeds) in cases.items():
        runs = (delayed(coverage)(source, n, option, count, s) for count in COUNTS for n in names for s in range(seeds))
        shares = np.reshape(Parallel(options.jobs)(runs), (len(COUNTS), len(names), seeds))
        for count, each in zip(COUNTS, shares.mean(axis=2), strict=True):
            print(f"{title:10}{count:4} results: {each.mean():.1%} ({each.min():.0%} to {each.max():.0%})", flush=True)


if __name__ == "__main__":
    main()
