"""A batch in the making: what has been picked, and what may still be, by the budget and by what has been tried."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from bocli.problem import Problem
from bocli.space.space import Mask, Points
from bocli.spec.schema import Level
from bocli.store.trial import OBSERVED, Trial


class Batch:
    def __init__(self, problem: Problem, size: int, conditions: Mapping[str, Any], level: Level = None) -> None:
        """`conditions` are today's, and `level` is a fidelity that the user has asked for."""
        self.problem, self.space, self.spec = problem, problem.space, problem.spec
        self.account, self.conditions, self.forced_level = problem.account.copy(), dict(conditions), level
        self.size = int(min(size, self.account.trials_left))
        self.picks: list[Trial] = []
        self.tried = self.space.points(problem.trials)
        self._statuses: dict[bytes, dict[Level, str]] = {}  # of each point that was tried, at each level
        self._relative_costs: dict[bytes, float] = {}
        for key, trial in zip(self.space.keys(self.tried), problem.trials, strict=True):
            self._statuses.setdefault(key, {})[trial.get("fidelity")] = trial["status"]
            if trial.get("trial_cost"):
                self._relative_costs[key] = trial["trial_cost"] / self.account.expected(trial.get("fidelity"))

    def copy(self, size: int) -> "Batch":
        """To try picks in."""
        other = copy(self)
        other.size, other.account = size, self.account.copy()
        other.picks, other._statuses = list(self.picks), dict(self._statuses)
        return other

    @property
    def remaining(self) -> int:
        return self.size - len(self.picks) if self.levels() else 0

    def levels(self) -> list[Level]:
        """Those that the budget allows now. A cheap run must leave enough to take a point up to the target."""
        spec, account = self.spec, self.account
        if self.forced_level is not None:
            return [self.forced_level] * account.affords(self.forced_level)
        route = [spec.target]  # the levels that `after` sends a point through
        while (before := spec.before(route[0])) is not None:
            route.insert(0, before)

        def leaves_enough(level: Level) -> bool:
            rest = route[route.index(level) + 1 :] if level in route else route
            return sum(map(account.needed, [level, *rest])) <= account.cost_left and len(rest) < account.trials_left

        return [level for level in spec.levels if leaves_enough(level)]

    def is_open(self, points: Points, level: Level) -> Mask:
        """Whether each point may be run at a level: it is no repeat, and has been through what has to come first."""
        before, target, forced = self.spec.before(level), self.spec.target, self.forced_level is not None

        def is_open(done: dict[Level, str]) -> bool:
            pointless = level in done or (not forced and (target in done or "failed" in done.values()))
            return not pointless and (before is None or done.get(before) in OBSERVED)

        tried = map(self._statuses.get, self.space.keys(points))
        return np.array([before is None if done is None else is_open(done) for done in tried], dtype=bool)

    def open_points(self, points: Points) -> Points:
        """Those that are open at some level."""
        masks = [self.is_open(points, level) for level in self.levels()]
        return points[np.any(masks, axis=0)] if masks else points[:0]

    def relative_costs(self, points: Points) -> Points:
        """What each has cost at other levels, over what is usual there. A large cell is slow at every level."""
        return np.array([self._relative_costs.get(key, 1.0) for key in self.space.keys(points)])

    def add(self, point: Points, level: Level, source: str) -> None:
        pick = self.space.row(point) | self.conditions | ({} if level is None else {"fidelity": level})
        self.picks.append(pick | {"status": "pending", "proposed_by": source})
        self.account.charge(self.picks[-1])
        (key,) = self.space.keys(point[None])
        self._statuses[key] = self._statuses.get(key, {}) | {level: "pending"}

    def fill(self, points: Points, level: Level, source: str, most: int) -> int:
        """Add the first `most` of the points that are open, and say how many there were."""
        before = len(self.picks)
        for point in points[self.is_open(points, level)]:
            if len(self.picks) - before >= most or level not in self.levels():
                break
            if self.is_open(point[None], level)[0]:
                self.add(point, level, source)
        return len(self.picks) - before
