"""Suggestions without a model: the initial design, and random search."""

import numpy as np

from bocli import defaults
from bocli.optimize.batch import Batch
from bocli.space.region import Region
from bocli.space.space import Points
from bocli.spec.schema import Level

_DRAWS_PER_POINT = 8  # since constraints and repeats take some away
_ATTEMPTS = 3


def add_design(batch: Batch, region: Region, count: int, method: str) -> Region:
    """Add up to `count` points that go on from where the earlier ones of the design left off.

    Returns the region that is left for the rest of the batch, in which the shared settings have their values.
    """
    if not batch.levels():
        return region
    level = starting_level(batch, region)
    if batch.spec.before(level) is not None:  # a funnel takes only what has come through
        passed = region.allowed(batch.tried)
        passed = region.rng.permutation(passed[batch.is_open(passed, level)])
        if region.free_shared and len(passed):
            region = region.sharing(passed[0])
        batch.fill(region.allowed(passed) if batch.space.shared else passed, level, method, count)
        return region
    if (region := with_new_shared_values(batch, region, method)).free_shared:
        return region
    unit = _unit_points(batch, region, _DRAWS_PER_POINT * count + 64, method)
    count -= batch.fill(region.design(unit, count), level, method, count)
    for _ in range(_ATTEMPTS):
        if count:
            count -= batch.fill(_draw(batch, region, _DRAWS_PER_POINT * count + 500, "random"), level, method, count)
    return region


def with_new_shared_values(batch: Batch, region: Region, method: str) -> Region:
    """Hold the shared settings at values unlike those tried so far, unless no point is left to take them from."""
    if not region.free_shared:
        return region
    choices = _draw(batch, region, 64, method)
    if not len(choices := choices[batch.is_open(choices, starting_level(batch, region))]):
        return region
    return region.sharing(choices[0] if method == "random" else _unlike_the_tried(batch, choices))


def starting_level(batch: Batch, region: Region) -> Level:
    """The cheapest that needs no other. Random search, as a baseline, goes straight for the target."""
    levels, before = batch.levels(), batch.spec.before
    if batch.spec.strategy.acquisition == "random":
        passed = region.allowed(batch.tried)
        ready = (level for level in reversed(levels) if before(level) is None or batch.is_open(passed, level).any())
        return next(ready, levels[0])
    return next((level for level in levels if before(level) is None), levels[0])


def lacks_shared_values(batch: Batch, region: Region) -> bool:
    """A model that has seen one oven temperature knows nothing about the others."""
    free = region.free_shared
    if not free or (tried := len(np.unique(batch.tried[:, free], axis=0))) >= defaults.DESIGNED_SHARED_VALUES:
        return False
    return tried < len(np.unique(region.sample(256)[:, free], axis=0))


def _draw(batch: Batch, region: Region, count: int, method: str) -> Points:
    if region.listed is not None:
        return region.rng.permutation(region.listed)
    return region.from_unit(_unit_points(batch, region, count, method), count // 4)


def _unit_points(batch: Batch, region: Region, count: int, method: str) -> Points:
    width, seed, done = region.width, batch.spec.seed, batch.problem.rows + len(batch.picks)
    if method == "sobol":  # by PyTorch, which is loaded anyway; scipy.stats would add a quarter to the time of a batch
        import torch

        engine = torch.quasirandom.SobolEngine(width, scramble=True, seed=seed)
        return np.asarray(engine.draw(done + count, dtype=torch.float64)[done:].cpu())
    if method == "latin":
        from scipy.stats.qmc import LatinHypercube

        size = max(batch.spec.strategy.initial_trials, batch.spec.batch_size)
        generators = [np.random.default_rng([seed, block]) for block in range(done // size, (done + count) // size + 1)]
        return np.concatenate([LatinHypercube(width, seed=rng).random(size) for rng in generators])[done % size :]
    return region.rng.random((count, width))


def _unlike_the_tried(batch: Batch, choices: Points) -> Points:
    """The first point whose shared settings are far from those tried, or else the furthest."""
    if not len(batch.tried):
        return np.asarray(choices[0])
    choices, tried = choices[:256], np.unique(batch.tried[:, batch.space.shared], axis=0)
    both = np.concatenate([choices[:, batch.space.shared], tried])
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in both.T])
    ranks = ranks / ranks.max(axis=0).clip(1)
    gaps = np.linalg.norm(ranks[: len(choices), None] - ranks[len(choices) :], axis=2).min(axis=1)
    return np.asarray(choices[np.minimum(gaps, defaults.FAR_SHARED_VALUE).argmax()])
