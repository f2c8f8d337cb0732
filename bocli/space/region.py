"""Where candidates come from. Every point that a region gives is rounded and keeps the constraints on settings."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from bocli.errors import InputError
from bocli.space.moves import Moves
from bocli.space.repair import Repair, holds
from bocli.space.space import Mask, Points, SearchSpace
from bocli.space.spread import spread
from bocli.spec.expression import Expression

MOST_GROUPS = 32  # combinations of the labels in constraints, each of which may need a repair of its own
MOST_LISTED = 20_000  # a grid this small is listed, so that it can be searched whole and used up exactly


class Region(ABC):
    """`fixed` holds values by column. Conditions that are not fixed are NaN in the points."""

    listed: Points | None = None  # every point, where they are few enough

    def __init__(
        self,
        space: SearchSpace,
        fixed: Mapping[int, float],
        rng: np.random.Generator,
        rules: Sequence[Expression] | None = None,
    ) -> None:
        self.space, self.fixed, self.rng = space, dict(fixed), rng
        self.width = len(space.spec.settings)
        self.rules = space.spec.space_constraints if rules is None else rules

    @staticmethod
    def of(space: SearchSpace, fixed: Mapping[int, float], rng: np.random.Generator) -> "Region":
        return (PoolRegion if space.pool else BoxRegion)(space, fixed, rng)

    def sharing(self, point: Points) -> "Region":
        """The part in which the shared settings are those of this point."""
        return type(self)(self.space, self.fixed | {i: float(point[i]) for i in self.space.shared}, self.rng)

    @property
    def free_shared(self) -> list[int]:
        """The columns of the shared settings whose values have yet to be chosen."""
        return [index for index in self.space.shared if index not in self.fixed]

    @abstractmethod
    def from_unit(self, unit: Points, wanted: int) -> Points:
        """Points for the rows of a design, in its order: `wanted` of them or more, where that can be done."""

    def design(self, unit: Points, wanted: int) -> Points:
        """As `from_unit`, but even: these points are run as they are, and are not the start of a search."""
        return self.from_unit(unit, wanted)

    @abstractmethod
    def allowed(self, points: Points) -> Points:
        """The given points of past trials that could be suggested as they are."""

    @abstractmethod
    def around(self, point: Points) -> Points:
        """Points of the region, among which is about the nearest to one that need not be rounded or feasible."""

    def sample(self, count: int) -> Points:
        if self.listed is not None:
            return self.listed[self.rng.choice(len(self.listed), min(count, len(self.listed)), replace=False)]
        return self.from_unit(self.rng.random((count, self.width)), count // 4)

    def require_points(self) -> None:
        """Raise an error that names the fewest constraints which nothing satisfies."""
        if len(self.sample(256)):
            return
        spec, guilty = self.space.spec, list(self.rules)
        for rule in self.rules:
            others = [other for other in guilty if other is not rule]
            if not len(type(self)(self.space, self.fixed, self.rng, others).sample(128)):
                guilty = others
        what = "candidate" if self.space.pool else "point"
        held = " with the values of --fix" if any(column < self.width for column in self.fixed) else ""
        lines = [f"\n{spec.where('constraints', spec.constraints.index(rule))}: {rule}" for rule in guilty]
        keeps = f" and keeps {'these constraints together' if lines[1:] else 'this constraint'}:" if lines else "."
        raise InputError(f"found no {what} that is within the bounds{held}{keeps}{''.join(lines)}")

    def _matching(self, points: Points) -> Points:
        kept = holds(self.space, self.rules, points)
        for name, parameter in self.space.spec.settings.items():
            column = points[:, self.space.index[name]]
            if parameter.bounds:
                kept &= (parameter.bounds[0] <= column) & (column <= parameter.bounds[1])
            elif parameter.values:
                kept &= np.isin(column, self.space.column(name, parameter.numbers or parameter.values))
        for index, value in self.fixed.items():
            kept &= (points[:, index] == value) | (index >= self.width)
        return self.under_todays_conditions(points[kept])

    def under_todays_conditions(self, points: Points) -> Points:
        """The same array, with the fixed value of each condition, or else NaN."""
        columns = range(self.width, len(self.space.names))
        points[:, columns] = [self.fixed.get(index, np.nan) for index in columns]
        return points


class PoolRegion(Region):
    @cached_property
    def listed(self) -> Points:  # type: ignore[override]
        points = self.space.pool_points
        if self.space.pool and not self.space.pool.ids:  # equal rows are one candidate
            points = points[np.sort(np.unique(points[:, : self.width], axis=0, return_index=True)[1])]
        return self._matching(points)

    def from_unit(self, unit: Points, wanted: int) -> Points:
        """The nearest candidates, by the ranks of their values so that the design follows the pool's density."""
        points = self.sample(max(5000, 4 * wanted))
        ranks = np.column_stack([np.sort(column).searchsorted(column) for column in points.T[: self.width]])
        ranks = (ranks - ranks.min(axis=0, initial=0)) / ranks.max(axis=0, initial=1)
        distance, chosen = np.zeros(len(points)), []
        for row in unit[: min(len(points), 2 * wanted + 8)]:
            chosen.append(int((distance + ((ranks - row) ** 2).sum(axis=1)).argmin()))
            distance[chosen[-1]] = np.inf
        return points[chosen]

    def allowed(self, points: Points) -> Points:
        return self.listed[np.isin(self.listed[:, -1], points[:, -1])]

    def around(self, point: Points) -> Points:  # noqa: ARG002
        return self.listed


class BoxRegion(Region):
    @cached_property
    def moves(self) -> Moves:
        return Moves(self.space, {index: value for index, value in self.fixed.items() if index < self.width}, self.rng)

    @cached_property
    def listed(self) -> Points | None:  # type: ignore[override]
        return self._points(self.moves.all_values()) if self.moves.size <= MOST_LISTED else None

    @cached_property
    def _repair(self) -> Repair:
        return Repair(self.space, self.rules, self.moves)

    def from_unit(self, unit: Points, wanted: int) -> Points:
        """Rejection keeps a design uniform, so repair is only for what it leaves short."""
        values = self.moves.from_unit(unit)
        points = self._points(values)
        if len(points) >= max(wanted, 1) or not self.rules:
            return points
        broken = values[~holds(self.space, self.rules, values)][: max(2 * wanted, 128)]
        return np.concatenate([points, self._points(self._repair(broken, patience=12))])

    def design(self, unit: Points, wanted: int) -> Points:
        """Labels keep their equal shares, however little room the constraints leave for the numbers beside one."""
        if not self.rules:
            return self.from_unit(unit, wanted)
        values = self.moves.from_unit(unit)
        labels = self._repair.involved & self.moves.grid.is_label
        groups = np.unique(values[:, labels], axis=0, return_inverse=True)[1].ravel()
        if groups.max() >= MOST_GROUPS:
            return self.from_unit(unit, wanted)
        filled = np.full_like(values, np.nan)
        for places in (np.flatnonzero(groups == group) for group in range(groups.max() + 1)):
            found = self._within_labels(values[places], math.ceil(wanted * len(places) / len(values)))
            filled[places[: len(found)]] = found[: len(places)]
        points = self._points(filled[~np.isnan(filled[:, 0])])
        return points if len(points) else self.from_unit(unit, wanted)

    def _within_labels(self, values: Points, wanted: int) -> Points:
        """Those that keep the constraints, and if they are too few, others with the same labels that are made to."""
        kept = holds(self.space, self.rules, values)
        if kept.sum() >= wanted:
            return np.asarray(values[kept])
        repair = Repair(self.space, self.rules, self.moves, keeps_labels=True)
        repaired = repair(values[~kept][: max(2 * wanted, 128)], patience=12)
        if not any(rule.is_equality for rule in self.rules):  # which no step of a walk would keep after rounding
            repaired = spread(self.space, self.rules, self.moves, repaired, repair.smooth)
        return np.concatenate([values[kept], repaired])

    def allowed(self, points: Points) -> Points:
        kept = self._matching(points)
        mixed = np.ones(len(kept), dtype=bool)
        for mixture in self.space.spec.mixtures.values():
            amounts = kept[:, [self.space.index[part] for part in mixture.parts]]
            mixed &= np.array([mixture.admits(row) for row in amounts.tolist()], dtype=bool)
        return kept[mixed]

    def around(self, point: Points) -> Points:
        if len(rounded := self._points(self.moves.snap(point[None, : self.width]))):
            return rounded
        if self.listed is not None:
            return self.listed
        return np.concatenate([self.settle(point[None].repeat(32, axis=0)), self.sample(256)])

    def settle(self, values: Points) -> Points:
        """Points near the given settings, which need not be rounded or feasible. Some may be lost."""
        values = self.moves.snap(values[:, : self.width])
        return self._points(self._repair(values, patience=1) if self.rules else values)

    def vary(self, values: Points, still: Mask) -> Points:
        """A neighbour for each row, or NaN where none was found. The `still` rows are only rounded."""
        moved = self.moves.mutate(values[:, : self.width])
        moved[still] = self.moves.snap(values[still, : self.width])
        if any(rule.is_equality for rule in self.rules):  # which hardly any move keeps
            moved = self._repair.solve(moved)
        points = np.full((len(values), len(self.space.names) + 1), np.nan)
        kept = holds(self.space, self.rules, moved)
        points[kept] = self._points(moved[kept])
        return points

    def _points(self, values: Points) -> Points:
        values = values[holds(self.space, self.rules, values)]
        rest = np.full((len(values), len(self.space.spec.conditions) + 1), -1)
        return self.under_todays_conditions(np.column_stack([values, rest]))
