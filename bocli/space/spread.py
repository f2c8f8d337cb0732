"""Spreading points evenly through a region that is too small a part of its box for rejection to find many.

BoTorch's hit-and-run sampler needs linear constraints as a matrix. Ours are any expressions, on rounded values.
"""

from collections.abc import Sequence

import numpy as np

from bocli.space.moves import Moves
from bocli.space.repair import holds
from bocli.space.space import Mask, Points, SearchSpace
from bocli.spec.expression import Expression

STEPS_PER_SETTING = 40  # a random walk needs a number of steps in proportion to its dimension
MOST_STEPS = 800
LEAST_POINTS = 8  # whose differences can give a walk its directions


def spread(space: SearchSpace, rules: Sequence[Expression], moves: Moves, values: Points, movable: Mask) -> Points:
    """Repair leaves points on the region's boundary. This walks them until they are about uniform inside it.

    Each step is a multiple of the difference of two other points, and is taken if it stays inside (differential
    evolution as a Markov chain; ter Braak 2006). So steps fit the region's shape, and keep every mixture's sum.
    """
    grid, rng, (count, width) = moves.grid, moves.rng, (len(values), int(movable.sum()))
    if count < LEAST_POINTS or not width:
        return values
    unit = grid.to_unit(values)

    def attempt(wanted: Points) -> None:
        wanted = np.where(movable, wanted, unit)
        is_inside = ((wanted >= 0) & (wanted <= 1) | ~movable).all(axis=1)
        is_inside &= holds(space, rules, np.where(movable, grid.from_unit(wanted, rounded=False), values))
        unit[is_inside] = wanted[is_inside]

    attempt((unit + unit.mean(axis=0)) / 2)  # off the edges and corners, from which hardly any step stays inside
    for _ in range(min(STEPS_PER_SETTING * width, MOST_STEPS)):
        size = rng.uniform(0, 2, (count, 1)) / np.sqrt(width)
        attempt(unit + size * (unit[rng.permutation(count)] - unit[rng.permutation(count)]))
    walked = np.where(movable, moves.snap(np.where(movable, grid.from_unit(unit, rounded=False), values)), values)
    return np.where(holds(space, rules, walked)[:, None], walked, values)
