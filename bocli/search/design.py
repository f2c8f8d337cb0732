"""Suggestions without a model: the initial design, and random search."""

import numpy as np

from bocli.search.plan import Plan
from bocli.space.space import Points
from bocli.spec.schema import Level

SHARED_VALUES = 3  # of the shared settings, that the initial design covers


def design(plan: Plan, count: int, method: str) -> None:
    """Add up to `count` points that go on from where the earlier ones of the design left off."""
    if not plan.levels():
        return
    level = starting_level(plan)
    if plan.spec.before(level) is not None:  # a funnel takes only what has come through
        passed = plan.region.allowed(plan.points)
        passed = plan.rng.permutation(passed[plan.open_at(passed, level)])
        if plan.shared and len(passed):
            passed = plan.sharing(passed[0]).allowed(passed)
        plan.fill(passed, level, method, count)
        return
    if plan.shared and not plan.picks and not spread_the_shared_settings(plan, method):
        return
    count -= plan.fill(plan.region.design(_unit_points(plan, 8 * count + 64, method), count), level, method, count)
    for _ in range(3):
        if count:
            count -= plan.fill(_draw(plan, 8 * count + 500, "random"), level, method, count)


def spread_the_shared_settings(plan: Plan, method: str) -> bool:
    """Hold them at values unlike those tried so far. False if no point is left to take values from."""
    choices = _draw(plan, 64, method)
    if len(choices := choices[plan.open_at(choices, starting_level(plan))]):
        plan.region = plan.sharing(choices[0] if method == "random" else _least_like_the_last(plan, choices))
    return bool(len(choices))


def starting_level(plan: Plan) -> Level:
    """The cheapest that needs no other. Random search, as a baseline, goes straight for the target."""
    levels = plan.levels()
    if plan.spec.strategy.acquisition == "random":
        passed = plan.region.allowed(plan.points)
        ready = (
            level for level in reversed(levels) if plan.spec.before(level) is None or plan.open_at(passed, level).any()
        )
        return next(ready, levels[0])
    return next((level for level in levels if plan.spec.before(level) is None), levels[0])


def lacks_shared_values(plan: Plan) -> bool:
    """A model that has seen one oven temperature knows nothing about the others."""
    free = [index for index in plan.shared if index not in plan.region.fixed]
    if not free or (tried := len(np.unique(plan.points[:, free], axis=0))) >= SHARED_VALUES:
        return False
    return tried < len(np.unique(plan.region.sample(256)[:, free], axis=0))


def _draw(plan: Plan, count: int, method: str) -> Points:
    if plan.region.listed is not None:
        return plan.rng.permutation(plan.region.listed)
    return plan.region.from_unit(_unit_points(plan, count, method), count // 4)


def _unit_points(plan: Plan, count: int, method: str) -> Points:
    width, seed, done = plan.region.width, plan.spec.seed, plan.rows_so_far + len(plan.picks)
    if method == "sobol":
        import torch

        engine = torch.quasirandom.SobolEngine(width, scramble=True, seed=seed)
        return np.asarray(engine.draw(done + count, dtype=torch.float64)[done:].cpu())
    if method == "latin":
        size = max(plan.spec.strategy.initial_trials, plan.spec.batch_size)
        generators = [np.random.default_rng([seed, block]) for block in range(done // size, (done + count) // size + 1)]
        blocks = [(rng.random((size, width)).argsort(axis=0) + rng.random((size, width))) / size for rng in generators]
        return np.concatenate(blocks)[done % size :]
    return plan.rng.random((count, width))


def _least_like_the_last(plan: Plan, choices: Points) -> Points:
    """The point whose shared settings are furthest from those tried. Without any, it is the design's next."""
    if not len(plan.points):
        return np.asarray(choices[0])
    choices, tried = choices[:256], np.unique(plan.points[:, plan.shared], axis=0)
    both = np.concatenate([choices[:, plan.shared], tried])
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in both.T])
    ranks = ranks / ranks.max(axis=0).clip(1)
    gaps = np.linalg.norm(ranks[: len(choices), None] - ranks[len(choices) :], axis=2).min(axis=1)
    return np.asarray(choices[np.minimum(gaps, 0.4).argmax()])  # far enough, where the very furthest is always an edge
