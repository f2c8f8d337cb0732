"""An evolutionary search for cheap evaluations: NSGA-II, or NSGA-III with many objectives.

It keeps no state. The population is whatever survives selection among all the results so far.
"""

from typing import Any

import numpy as np

from bocli import defaults
from bocli.ledger.standing import scaled_merits
from bocli.optimize.batch import Batch
from bocli.optimize.design import add_design, with_new_shared_values
from bocli.space.region import BoxRegion, Region
from bocli.space.space import Points
from bocli.spec.schema import Spec
from bocli.store.trial import OBSERVED, Trial, values_of

SOURCE = "evolutionary"
_ATTEMPTS = 4  # at breeding children that are new and keep the constraints


def evolve(batch: Batch, region: Region) -> Region:
    """Fill the batch, and return the region with its shared values."""
    spec, size, trials = batch.spec, batch.spec.strategy.population, batch.problem.trials
    done = [trial for trial in trials if trial["status"] in OBSERVED and trial.keys() >= {*spec.objectives}]
    if not batch.remaining or (region := with_new_shared_values(batch, region, "random")).free_shared:
        return region
    assert isinstance(region, BoxRegion)
    if (short := min(size - len(trials), batch.remaining)) > 0:
        _seed_from_related(batch, region, min(short, max(size // 2 - len(trials), 0)))
        method = "random" if batch.space.shared else spec.strategy.initial_design
        add_design(batch, region, short - len(batch.picks), method)
    if len(done) >= 2 and batch.remaining:
        parents = batch.space.points(_survivors(spec, done, size, region.rng))
        for _ in range(_ATTEMPTS):
            if batch.remaining:
                batch.fill(_offspring(region, parents, 2 * batch.remaining + 8), spec.target, SOURCE, batch.remaining)
    return add_design(batch, region, batch.remaining, "random") if batch.remaining else region


def _seed_from_related(batch: Batch, region: BoxRegion, count: int) -> None:
    """The best points of related campaigns, filled out at random where those lack a parameter."""
    spec, rng = batch.spec, region.rng
    for other in batch.problem.related:
        names = [name for name in spec.objectives if name in other.results]
        trials = [trial for trial in other.trials if trial.keys() >= {*names}]
        if names and trials and count and len(filler := region.sample(256)):
            fittest = _select(_costs(spec, trials, names), None, spec.strategy.population // 2, rng)
            points = batch.space.points(trials)[fittest]
            points = np.where(np.isnan(points), filler[rng.integers(len(filler), size=len(points))], points)
            count -= batch.fill(region.settle(points), spec.target, SOURCE, count)


def _costs(spec: Spec, trials: list[Trial], names: list[str]) -> Points:
    """What pymoo minimises. `weight` mixes a favoured objective into the others, so that it dominates more
    (Branke et al. 2001), and the population gathers at its end of the front."""
    goals = [spec.objectives[name] for name in names]
    costs = -np.array([scaled_merits(spec.objectives[name], [t[name] for t in trials]) for name in names]).T
    favour = np.array([goal.weight for goal in goals]) / min(goal.weight for goal in goals)
    if (favour == 1).all():
        return costs
    import moocore

    spans = np.ptp(costs[moocore.is_nondominated(costs)], axis=0)
    costs = costs / np.where(spans > 0, spans, costs.std(axis=0) + 1e-300)
    return np.asarray(costs + (costs @ (favour - 1))[:, None] / 2)


def _survivors(spec: Spec, done: list[Trial], size: int, rng: np.random.Generator) -> list[Trial]:
    """The fittest first."""
    violation = np.zeros(len(done))
    for rule in spec.constraints:
        values = values_of(spec, done, rule.names)
        short = np.nan_to_num(-rule.slack(values) + 0 * violation, nan=0).clip(0)
        violation += np.where(rule.holds(values), 0, 1e-9 + short / (short.max() or 1))
    chosen = _select(_costs(spec, done, list(spec.objectives)), violation, size, rng)
    return [done[index] for index in chosen]


def _select(costs: Points, violation: Points | None, size: int, rng: np.random.Generator) -> Any:
    import moocore
    from pymoo.algorithms.moo.nsga3 import ReferenceDirectionSurvival
    from pymoo.core.population import Population
    from pymoo.core.problem import Problem
    from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
    from pymoo.util.ref_dirs import get_reference_directions

    count, violation = costs.shape[1], np.zeros(len(costs)) if violation is None else violation
    ranks = np.full(len(costs), len(costs))
    feasible = violation == 0
    if feasible.any():
        ranks[feasible] = costs[feasible, 0].argsort().argsort() if count == 1 else moocore.pareto_rank(costs[feasible])
    order = np.lexsort([ranks, violation])
    # pymoo gets only the fronts that are in the running, as it takes a long time over each individual.
    rivals = order[feasible[order] & (ranks[order] <= ranks[order[:size][-1]])]
    if len(rivals) <= size:
        return order[:size]
    if count < defaults.MANY_OBJECTIVES:
        survival = RankAndCrowding()
    else:
        parts = max(1, round(size ** (1 / (count - 1))))
        survival = ReferenceDirectionSurvival(get_reference_directions("das-dennis", count, n_partitions=parts))
    population = Population.new(F=costs[rivals], X=rivals[:, None])
    kept = survival.do(Problem(n_var=1, n_obj=count), population, n_survive=size, random_state=rng).get("X")[:, 0]
    return kept[np.argsort(ranks[kept], kind="stable")]


def _offspring(region: BoxRegion, parents: Points, count: int) -> Points:
    """Binary tournaments, simulated binary crossover and polynomial mutation, in the unit cube."""
    from pymoo.core.population import Population
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM

    rng, grid, cube = region.rng, region.moves.grid, Problem(n_var=region.width, xl=0.0, xu=1.0)
    unit = grid.to_unit(parents[:, : region.width]).clip(0, 1)
    couples = rng.integers(len(parents), size=(count // 2, 2, 2)).min(axis=2)
    crossed = SBX(**defaults.SBX).do(cube, Population.new(X=unit), parents=couples, random_state=rng)
    children = PM(**defaults.POLYNOMIAL_MUTATION).do(cube, crossed, random_state=rng).get("X")
    # Labels have no order, so a child takes one parent's, or now and then any.
    inherited = np.take_along_axis(unit, np.tile(couples, (2, 1))[:, rng.integers(2, size=region.width)], axis=0)
    redrawn = rng.random(children.shape) < defaults.LABEL_MUTATIONS / max(region.width, 2)
    labels = np.where(redrawn, rng.random(children.shape), inherited)
    return region.settle(grid.from_unit(rng.permutation(np.where(grid.is_label, labels, children)), rounded=False))
