"""The values that each setting can take: from the unit cube to them, and rounding to them."""

import math
from decimal import Decimal

import numpy as np

from bocli.space.space import Points, SearchSpace

DIGITS = 4  # a setting without a step is written to a ten-thousandth of its range


class Grid:
    """Works on the settings' columns alone. Mixtures are seen part by part."""

    def __init__(self, space: SearchSpace) -> None:
        parameters = list(space.spec.settings.values())
        # A list of values is spaced evenly in the unit cube, as its indices.
        self.lists = {index: np.array(p.numbers) for index, p in enumerate(parameters) if p.type == "discrete"}
        self.low, self.high = np.array([p.bounds or (0, len(p.values) - 1) for p in parameters], dtype=float).T
        self.step = np.array([p.step or float(p.type != "continuous") for p in parameters])
        self.is_label = np.array([p.is_label for p in parameters])
        self.is_log = np.array([p.scale == "log" and p.bounds is not None for p in parameters])
        self.stepless = self.step == 0
        self._stride = np.where(self.stepless, 1, self.step)
        self.levels = np.where(self.stepless, np.inf, np.floor((self.high - self.low) / self._stride + 1e-9) + 1)
        self._decimals = np.array(
            [
                max(_decimals(low), _decimals(step)) if step else DIGITS - math.floor(math.log10(high - low))
                for low, high, step in zip(self.low, self.high, self.step, strict=True)
            ]
        )
        # Each level gets an equal share of the unit interval, the two at its ends included.
        top = self.low + (np.where(self.stepless, 1, self.levels) - 1) * self.step
        start = np.where(self.is_log, np.maximum(self.low - self.step / 2, self.low / 2), self.low - self.step / 2)
        self._start = self._scaled(start)
        self._span = self._scaled(np.where(self.stepless, self.high, top + self.step / 2)) - self._start

    def to_unit(self, values: Points) -> Points:
        return np.asarray((self._scaled(self._indexed(values)) - self._start) / self._span)

    def from_unit(self, unit: Points, *, rounded: bool = True) -> Points:
        values = self._start + unit.clip(0, 1) * self._span
        values[..., self.is_log] = np.exp(values[..., self.is_log])
        return self._listed(self._round(values) if rounded else values.clip(self.low, self.high))

    def snap(self, values: Points, *, fine: bool = False) -> Points:
        """`fine` keeps the digits that an equality needs in settings without a step."""
        snapped = self._listed(self._round(self._indexed(values)))
        if fine:
            precise = _round_to(values, self._decimals + 8 + self._extra_decimals(values)).clip(self.low, self.high)
            snapped[:, self.stepless] = precise[:, self.stepless]
        return snapped

    def all_values(self, column: int) -> Points:
        if column in self.lists:
            return self.lists[column]
        return _round_to(self.low[column] + np.arange(self.levels[column]) * self.step[column], self._decimals[column])

    def _round(self, values: Points) -> Points:
        level = np.round((values - self.low) / self._stride).clip(0, self.levels - 1)
        values = np.where(self.stepless, values, self.low + level * self.step)
        return _round_to(values, self._decimals + self._extra_decimals(values)).clip(self.low, self.high)

    def _extra_decimals(self, values: Points) -> Points | int:
        """On a log scale, small values keep four significant digits too."""
        if not (logs := self.is_log & self.stepless).any():
            return 0
        needed = DIGITS - 1 - np.floor(np.log10(np.where(logs, values.clip(self.low), 1)))
        return np.where(logs, np.maximum(needed - self._decimals, 0), 0)

    def _scaled(self, values: Points) -> Points:
        return np.where(self.is_log, np.log(np.where(self.is_log, values.clip(1e-300), 1)), values)

    def _indexed(self, values: Points) -> Points:
        values = values.copy()
        for column, numbers in self.lists.items():
            values[:, column] = np.interp(values[:, column], numbers, np.arange(len(numbers)))
        return values

    def _listed(self, values: Points) -> Points:
        for column, numbers in self.lists.items():
            values[:, column] = numbers[values[:, column].round().astype(int)]
        return values


def _decimals(number: float) -> int:
    return -int(Decimal(repr(float(number))).normalize().as_tuple().exponent) if number else -300


def _round_to(values: Points, decimals: Points | int) -> Points:
    """Gives the float nearest to the decimal, which multiplying by 0.1 would not."""
    up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(np.negative(decimals), 0)
    return np.asarray(np.round(values * up / down) / up * down)
