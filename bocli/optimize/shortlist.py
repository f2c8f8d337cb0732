"""Maximising an acquisition: a shortlist of allowed points that score well and differ from each other.

A pool or a small grid is scored whole. Anywhere else, random points and the best trials start a local search, and
gradient ascent finishes the best that it finds.
"""

import numpy as np

from bocli import defaults
from bocli.optimize.batch import Batch
from bocli.optimize.gradient import gradient_ascent
from bocli.optimize.local_search import local_search
from bocli.optimize.scoring import Scorer
from bocli.space.region import BoxRegion, Region
from bocli.space.space import Points


class Shortlister:
    """Lasts for one batch, so that each round of picks starts from what the last one found."""

    def __init__(self, batch: Batch, region: Region, tried: Points, effort: float = 1) -> None:
        """`effort` scales the time that is spent on the search."""
        self.batch, self.region, self.effort = batch, region, effort
        self.tried = region.allowed(tried)
        if isinstance(region, BoxRegion) and region.listed is None:  # the others, moved to where they are allowed
            self.tried = self._distinct(np.concatenate([self.tried, region.settle(tried[: defaults.MOST_MOVED])]))
        self.best_tried = self.tried
        self._kept: Points | None = None

    def draw(self, screening: Scorer, size: int, picks: int, deciding: Scorer | None = None) -> Points:
        """`size` open points, from which `picks` will be taken. The gradient is that of `deciding`, if it is given."""
        batch, region = self.batch, self.region
        if region.listed is not None:
            points = batch.open_points(region.listed if self._kept is None else self._kept)
            self._kept = points = screening.best(points, max(defaults.KEPT_OF_A_LIST, 4 * batch.size))
        else:
            assert isinstance(region, BoxRegion)
            points = self._search(region, screening, deciding or screening, size, picks)
        # A point that has been through a cheap level is a candidate for the next.
        promotable = screening.best(batch.open_points(self.tried), size // 2) if batch.spec.fidelities else points[:0]
        return self._distinct(np.concatenate([promotable, batch.open_points(points)]))[:size]

    def _search(self, region: BoxRegion, screening: Scorer, deciding: Scorer, size: int, picks: int) -> Points:
        effort = self.effort
        if self._kept is None:
            self._kept = region.sample(max(int(defaults.RAW_SAMPLES * effort), 4 * picks))
            self.best_tried = screening.best(self.tried, 2 * defaults.CHAINS)
        else:  # the search goes on from where it was
            effort *= defaults.LATER_EFFORT
        scattered = screening.best(self._kept, len(self._kept))
        starts = np.concatenate([screening.best(self.best_tried, defaults.CHAINS // 2), scattered])
        if not len(starts):
            return starts
        rounds = round(effort * _rounds(region))
        ends, visited = local_search(screening, region, starts[: max(defaults.CHAINS, 2 * picks)], rounds, picks)
        # Many starts get fewer steps each. Only the first pick is at a maximum anyway, since each moves the others.
        count = max(defaults.GRADIENT_STARTS, picks)
        steps = round(self.effort * defaults.GRADIENT_STEPS * defaults.GRADIENT_STARTS / count)
        finished = gradient_ascent(deciding, region, ends[:count], picks, steps)
        best = self._distinct(np.concatenate([finished, ends]))
        # The last rounds are all but the same points. Earlier ones are the alternatives that a batch needs.
        found = self._distinct(np.concatenate([best, region.rng.permutation(visited)]))
        found = found[: int(defaults.SEARCHED_SHARE * size)]
        self._kept = np.concatenate([found, scattered[: max(defaults.RAW_SAMPLES // 2, 4 * self.batch.size)]])
        return self._kept

    def _distinct(self, points: Points) -> Points:
        firsts = {key: index for index, key in reversed(list(enumerate(self.batch.space.keys(points))))}
        return points[sorted(firsts.values())]


def _rounds(region: BoxRegion) -> float:
    """Of the local search, which need only find the right hills if the gradient can be relied on to climb them."""
    spec = region.space.spec
    is_a_box = (
        not spec.constraints and not spec.mixtures and all(p.type == "continuous" for p in spec.parameters.values())
    )
    if is_a_box and spec.strategy.surrogate == "auto" and defaults.GRADIENT_STEPS:
        least, for_each, most = defaults.ROUNDS_BEFORE_THE_GRADIENT
        return min(max(least, for_each * region.width), most)
    for_each, most = defaults.ROUNDS_PER_SETTING
    return defaults.LOCAL_SEARCH_ROUNDS + for_each * min(region.width, most)
