"""The compositions of one mixture, as whole numbers of steps so that they sum exactly."""

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from bocli.errors import InputError
from bocli.space.space import Points, SearchSpace

STEPS = 10_000  # in a mixture that declares none


class Simplex:
    """Takes and returns the columns of the parts that are not fixed."""

    def __init__(self, space: SearchSpace, name: str, fixed: Mapping[int, float]) -> None:
        mixture = space.spec.mixtures[name]
        parts = [space.index[part] for part in mixture.parts]
        held = [fixed[column] for column in parts if column in fixed]
        self.columns = [column for column in parts if column not in fixed]
        self.total = round(mixture.total - sum(held), 12 - math.floor(math.log10(mixture.total)))
        self.most = min((mixture.max_parts or len(parts)) - sum(amount != 0 for amount in held), len(self.columns))
        self.stepless = mixture.step is None
        self.steps = max(round(self.total / (mixture.step or mixture.total / STEPS)), int(self.total > 0))
        on_steps = self.stepless or math.isclose(self.steps * (mixture.step or 0), self.total)
        if self.total < 0 or self.most < (self.total > 0) or not on_steps:
            cause = "with the parts that are fixed, the rest cannot keep to its total, step and max_parts"
            raise InputError(f"{space.spec.where('mixtures', name)}: {cause}.")
        self._ways = [
            math.comb(len(self.columns), used) * math.comb(self.steps - 1, used - 1) if self.steps else 0
            for used in range(1, self.most + 1)
        ]
        self.size = math.inf if self.stepless and self.most > 1 and self.steps else sum(self._ways) or 1

    def from_unit(self, unit: Points, rng: np.random.Generator) -> Points:
        """Uniform over the allowed compositions, given uniform `unit`."""
        if not self.steps:
            return np.zeros_like(unit)
        sizes = [ways / sum(self._ways) for ways in self._ways]
        used = rng.choice(len(sizes), size=(len(unit), 1), p=sizes) + 1
        present = rng.random(unit.shape).argsort(axis=1) < used
        # A multinomial whose shares are a flat Dirichlet is uniform over whole-number compositions.
        shares = -np.log(unit.clip(1e-12, 1 - 1e-12)) * present
        order = shares.argsort(axis=1)  # the multinomial gives its round-off to the last share, so that is the largest
        drawn = rng.multinomial(self.steps - used[:, 0], np.sort(shares / shares.sum(1, keepdims=True), axis=1))
        return self._amounts(present + np.take_along_axis(drawn, order.argsort(axis=1), axis=1))

    def snap(self, amounts: Points, rng: np.random.Generator) -> Points:
        """The largest parts, scaled to the total, with the steps left over going to the largest remainders."""
        noise = 1e-9 * rng.random(amounts.shape)  # so that ties favour no part
        shares = amounts.clip(0) + noise * (amounts.clip(0).sum(axis=1, keepdims=True) == 0)
        shares = shares * ((-shares * (1 + noise)).argsort(axis=1).argsort(axis=1) < self.most)
        exact = shares / shares.sum(axis=1, keepdims=True).clip(1e-300) * self.steps
        counts = np.floor(exact + 1e-7)
        turn = np.where(shares > 0, counts - exact + noise, 1).argsort(axis=1).argsort(axis=1)
        return self._amounts(counts + (turn < self.steps - counts.sum(axis=1, keepdims=True)))

    def transfer(self, amounts: Points, share: Points, rng: np.random.Generator) -> Points:
        """Move a share of the total, and at least a step, from one part that is present to another part."""
        rows, amounts = np.arange(len(amounts)), amounts.copy()
        giver = (rng.random(amounts.shape) * (amounts > 0)).argmax(axis=1)
        appeal = rng.random(amounts.shape) + (amounts > 0) * (rng.random((len(rows), 1)) < 0.5)
        appeal[rows, giver] = -1
        taker = appeal.argmax(axis=1)
        full = ((amounts > 0).sum(axis=1) >= self.most) & (amounts[rows, taker] == 0)
        moved = np.ceil(np.where(full, 1, share) * self.steps) * self.total / max(self.steps, 1)
        moved = np.minimum(moved, amounts[rows, giver])
        amounts[rows, giver] -= moved
        amounts[rows, taker] += moved
        return amounts

    def all_values(self) -> Points:
        counts = np.zeros((int(self.size), len(self.columns)))
        choices = (
            (parts, np.diff([0, *cuts, self.steps]))
            for used in range(1, min(self.most, self.steps) + 1)
            for parts in combinations(range(len(self.columns)), used)
            for cuts in combinations(range(1, self.steps), used - 1)
        )
        for row, (parts, steps) in enumerate(choices):
            counts[row, list(parts)] = steps
        return self._amounts(counts)

    def _amounts(self, counts: Points) -> Points:
        decimals = 12 - math.floor(math.log10(self.total or 1))
        return np.round(counts * self.total / max(self.steps, 1), decimals)
