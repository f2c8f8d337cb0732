"""Constraints on settings: which values keep them, and moving the others until they do."""

from collections.abc import Sequence

import numpy as np

from bocli.space.moves import Moves
from bocli.space.space import Mask, Points, SearchSpace
from bocli.spec.expression import Expression


def holds(space: SearchSpace, rules: Sequence[Expression], points: Points) -> Mask:
    kept = np.ones(len(points), dtype=bool)
    for rule in rules:
        kept &= rule.holds(space.values(points, rule.names))
    return kept


class Repair:
    """Newton's method solves what is smooth, equalities above all. A random walk downhill does the rest."""

    def __init__(
        self, space: SearchSpace, rules: Sequence[Expression], moves: Moves, *, keeps_labels: bool = False
    ) -> None:
        self.space, self.rules, self.moves, self.grid = space, rules, moves, moves.grid
        self.involved = moves.free & np.isin(list(space.spec.settings), [n for rule in rules for n in rule.names])
        self.involved &= ~(self.grid.is_label & keeps_labels)
        for simplex in moves.simplices:
            self.involved[simplex.columns] = self.involved[simplex.columns].any()
        self.smooth = self.involved & ~self.grid.is_label
        self.smooth[list(self.grid.lists)] = False
        self.is_equality = np.array([rule.is_equality for rule in rules] + [True] * len(moves.simplices))
        sample = moves.from_unit(moves.rng.random((64, len(moves.free))))
        spread = np.subtract(*np.quantile(np.nan_to_num(self._residuals(sample)), [0.75, 0.25], axis=0))
        self.scale = np.where((spread > 1e-200) & (np.arange(len(spread)) < len(rules)), spread, 1)

    def __call__(self, values: Points, patience: int) -> Points:
        """The rows that keep the constraints, after up to `patience` attempts at those that did not."""
        values = values.copy()
        for attempt in range(patience if self.involved.any() else 0):
            for stage in (self.solve, self._walk, self.solve)[: 3 if attempt == patience - 1 else 2]:
                broken = ~holds(self.space, self.rules, values)
                if broken.any():
                    values[broken] = stage(values[broken])
            if broken.mean() < 0.5:
                break
        return values[holds(self.space, self.rules, values)]

    def solve(self, values: Points) -> Points:
        """Each row, moved to where the constraints hold if Newton's method gets there."""
        snapped = self.moves.snap(self._newton(values, self.smooth))
        snapped = np.where(self.involved, snapped, values)
        if self.is_equality[: len(self.rules)].any() and (loose := self.smooth & self.grid.stepless).any():
            # Rounding has broken the equalities again. Settings without a step can take up the difference.
            broken = ~holds(self.space, self.rules, snapped)
            exact = np.where(loose, self.grid.snap(self._newton(snapped[broken], loose), fine=True), snapped[broken])
            sums = abs(self._residuals(exact)[:, len(self.rules) :]) < 1e-10
            snapped[broken] = np.where(sums.all(axis=1, keepdims=True), exact, snapped[broken])
        return np.where((self._violation(snapped) <= self._violation(values))[:, None], snapped, values)

    def _newton(self, values: Points, movable: Mask) -> Points:
        """Least-norm steps in the unit cube. A setting at zero stays there, so that counts are not disturbed."""
        columns, values = np.flatnonzero(movable), values.copy()
        span = np.where(self.grid.is_log, abs(values), self.grid.high - self.grid.low)[:, columns]
        low, high = self.grid.low[columns], self.grid.high[columns]
        stuck = values[:, columns] == 0
        for _ in range(8 if len(columns) and len(values) else 0):
            residuals = np.nan_to_num(self._residuals(values), posinf=0, neginf=0)
            active = self.is_equality | (residuals < 0)
            if abs(residuals / self.scale * active).max() < 1e-13:
                break
            nudged = values[None].repeat(len(columns), axis=0)
            nudged[np.arange(len(columns)), :, columns] += 1e-6 * span.T
            moved = self._residuals(nudged.reshape(-1, values.shape[1])).reshape(len(columns), *residuals.shape)
            slopes = np.nan_to_num((moved - residuals).transpose(1, 2, 0) / 1e-6, posinf=0, neginf=0)
            slopes = slopes * active[:, :, None] * ~stuck[:, None] / self.scale[:, None]
            step = np.linalg.pinv(slopes, rcond=1e-7) @ (residuals / self.scale * active)[:, :, None]
            wanted = values[:, columns] - step[:, :, 0] * span * ~stuck
            values[:, columns] = wanted.clip(low, high)
            stuck |= wanted != values[:, columns]
        return values

    def _walk(self, values: Points) -> Points:
        violation = self._violation(values)
        for _ in range(25):
            rows = np.flatnonzero(violation > 0)
            if not len(rows):
                break
            tried = self.moves.mutate(values[rows], self.involved)
            now = self._violation(tried)
            better = now <= violation[rows]
            values[rows[better]], violation[rows[better]] = tried[better], now[better]
        return values

    def _violation(self, values: Points) -> Points:
        total = np.zeros(len(values))
        for rule, scale in zip(self.rules, self.scale, strict=False):
            columns = self.space.values(values, rule.names)
            short = np.nan_to_num(-rule.slack(columns) / scale, nan=1e30).clip(0, 1e30)
            total += np.where(rule.holds(columns), 0, short + 1e-12)
        return total

    def _residuals(self, values: Points) -> Points:
        """Signed for equalities, and otherwise the slack: for each constraint, then for each mixture's sum."""
        rules = [rule.residual(self.space.values(values, rule.names)) + np.zeros(len(values)) for rule in self.rules]
        sums = [
            values[:, s.columns].sum(axis=1) / s.total - 1 if s.total else 0 * values[:, 0]
            for s in self.moves.simplices
        ]
        return np.column_stack([*rules, *sums])
