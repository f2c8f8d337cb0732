"""Making campaigns, and playing them against a function, for the tests and the benchmarks."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from bocli import Campaign, Finished

UNIT = {"type": "continuous", "bounds": [0, 1]}


def box(width):
    return {f"x{index}": dict(UNIT) for index in range(width)}


def write_campaign(folder, pool=None, **spec):
    """`pool` is a table, whose row labels become the ids."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if pool is not None:
        pool.to_csv(folder / "pool.csv", index_label="row")
        spec["candidates"] = {"file": "pool.csv", "id": "row"}
    spec.setdefault("objectives", {"y": {"goal": "maximize"}})
    (folder / "campaign.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    return Campaign.open(folder)


@contextmanager
def scratch_campaign(pool=None, **spec):
    with tempfile.TemporaryDirectory() as folder:
        yield write_campaign(folder, pool, **spec)


def bowl(rows):
    return -((rows.filter(regex=r"^x\d") - 0.3) ** 2).sum(axis=1)


def with_results(folder, measure=bowl, count=12, width=3, **spec):
    campaign = write_campaign(folder, parameters=box(width), **spec)
    rows = pd.DataFrame(np.random.default_rng(0).random((count, width)).round(3), columns=list(box(width)))
    results = measure(rows)
    campaign.observe(rows.assign(**(results if isinstance(results, dict) else {"y": results})))
    return campaign


def pool_parameters(table):
    return {
        name: {"type": "continuous" if pd.api.types.is_numeric_dtype(table[name]) else "categorical"} for name in table
    }


def play(campaign, measure, trials, batch=1, until=None):
    """`measure` takes a batch and returns its results: the column `y`, or a dict of columns."""
    done = 0
    while done < trials:
        try:
            suggested = campaign.suggest(min(batch, trials - done))
        except Finished:
            break
        results = measure(suggested)
        observed = campaign.observe(suggested.assign(**(results if isinstance(results, dict) else {"y": results})))
        done += len(suggested)
        if until and until(observed):
            break
    return campaign.trials()


def search_state(campaign):
    """What an acquisition is built from, as `suggest` would have it."""
    from bocli.acquisition.state import initial_state
    from bocli.optimize.propose import region_of
    from bocli.study import Study

    study = Study(campaign.folder)
    with study.modelling(study.read()) as models:
        problem = models.data.problem
        return initial_state(models, list(problem.spec.objectives), problem.trials, region_of(problem, {}), ())
