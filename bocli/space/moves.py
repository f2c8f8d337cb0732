"""Drawing and varying settings within their bounds, steps and mixtures. Constraints are not looked at here."""

import math
from collections.abc import Mapping

import numpy as np

from bocli import defaults
from bocli.space.grid import Grid
from bocli.space.simplex import Simplex
from bocli.space.space import Mask, Points, SearchSpace


class Moves:
    """Works on the settings' columns alone. Those in `fixed` never change."""

    def __init__(self, space: SearchSpace, fixed: Mapping[int, float], rng: np.random.Generator) -> None:
        self.grid, self.fixed, self.rng = Grid(space), dict(fixed), rng
        simplices = [Simplex(space, name, fixed) for name in space.spec.mixtures]
        self.simplices = [simplex for simplex in simplices if simplex.columns]
        self.free = np.array([column not in fixed for column in range(len(space.spec.settings))])
        self.alone = self.free & (np.arange(len(self.free)) < len(space.spec.parameters))  # free, and in no mixture
        self.size = math.prod([*self.grid.levels[self.alone].tolist(), *(min(s.size, 1e30) for s in self.simplices)])

    def from_unit(self, unit: Points) -> Points:
        values = self.grid.from_unit(unit)
        for simplex in self.simplices:
            values[:, simplex.columns] = simplex.from_unit(unit[:, simplex.columns], self.rng)
        return self._pinned(values)

    def snap(self, values: Points) -> Points:
        snapped = self.grid.snap(values)
        for simplex in self.simplices:
            snapped[:, simplex.columns] = simplex.snap(values[:, simplex.columns], self.rng)
        return self._pinned(snapped)

    def all_values(self) -> Points:
        factors = [([int(column)], self.grid.all_values(int(column))[:, None]) for column in np.flatnonzero(self.alone)]
        values = np.zeros((1, len(self.free)))
        for columns, choices in [*factors, *((simplex.columns, simplex.all_values()) for simplex in self.simplices)]:
            values = values.repeat(len(choices), axis=0)
            values[:, columns] = np.tile(choices, (len(values) // len(choices), 1))
        return self._pinned(values)

    def mutate(self, values: Points, among: Mask | None = None) -> Points:
        """Neighbours at every distance: from one setting moved by a hair to all of them drawn afresh."""
        rng, grid, count = self.rng, self.grid, len(values)
        movable = self.free if among is None else self.free & among
        luck = np.where(movable, rng.random(values.shape), np.inf)
        share = np.where(
            rng.random((count, 1)) < defaults.WIDE_MUTATIONS, rng.random((count, 1)), 1 / max(movable.sum(), 1)
        )
        chosen = movable & ((luck < share) | (luck == luck.min(axis=1, keepdims=True)))
        size = 10 ** rng.uniform(*defaults.MUTATION_DECADES, (count, 1))
        shift = size * rng.standard_normal(values.shape)
        unit = grid.to_unit(values) + np.sign(shift) * np.maximum(abs(shift), 1 / grid.levels)
        kind = rng.random((count, 1))
        redrawn, zeroed = kind < defaults.REDRAWN_MUTATIONS, kind > 1 - defaults.ZEROING_MUTATIONS
        unit = np.where(redrawn | grid.is_label, rng.random(values.shape), unit)
        moved = grid.from_unit(unit)
        # Zero, or the bound nearest to it, is what switches an ingredient off.
        moved = np.where(zeroed & ~grid.is_label, grid.snap(np.zeros((1, len(movable)))), moved)
        moved = np.where(chosen & self.alone, moved, values)
        for simplex in self.simplices:
            amounts, touched = values[:, simplex.columns], chosen[:, simplex.columns].sum(axis=1)
            for turn in range(2):
                again = simplex.transfer(amounts, np.where(redrawn, rng.random((count, 1)), size)[:, 0], rng)
                amounts = np.where(touched[:, None] > turn, again, amounts)
            moved[:, simplex.columns] = simplex.snap(amounts, rng)
        return moved

    def _pinned(self, values: Points) -> Points:
        values[:, list(self.fixed)] = list(self.fixed.values())
        return values
