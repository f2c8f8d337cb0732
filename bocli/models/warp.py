"""Between an outcome in the user's units and the latent scale of its model."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from bocli.spec.outcomes import Objective, Outcome


@dataclass(frozen=True)
class Warp:
    """latent = (asinh((sign * y - origin) / width) - centre) / spread, where y is a logarithm on a log scale.

    Within `width` of the origin it is linear, and further out logarithmic. Beyond the results that it was made for it
    goes on straight, or a little doubt on the latent scale would be an enormous one in the user's units.
    """

    outcome: Outcome
    floor: float = 0.0  # stands for values of 0 or less on a log scale
    least: float = -math.inf  # the gain that stands for penalty values
    origin: float = 0.0
    width: float = 1.0
    centre: float = 0.0
    spread: float = 1.0
    ends: tuple[float, float] = (-1.0, 1.0)  # of those results, in widths from the origin

    @property
    def sign(self) -> int:
        return -1 if isinstance(self.outcome, Objective) and self.outcome.goal == "minimize" else 1

    def gain(self, values: Tensor) -> Tensor:
        """Values on their declared scale, turned so that more is better."""
        scaled = values.clamp_min(self.floor).log() if self.outcome.scale == "log" else values
        return (self.sign * scaled).clamp(self.least, 1e100)

    def latent(self, values: Tensor) -> Tensor:
        place = (self.gain(values) - self.origin) / self.width
        within = place.clamp(*self.ends)
        return (within.asinh() + (place - within) / (1 + within**2).sqrt() - self.centre) / self.spread

    def slope(self, values: Tensor) -> Tensor:
        """The size of the derivative of `latent`."""
        within = ((self.gain(values) - self.origin) / self.width).clamp(*self.ends)
        stretch = values.clamp_min(self.floor) if self.outcome.scale == "log" else 1
        return ((1 + within**2).sqrt() * self.width * self.spread * stretch).reciprocal()

    def value(self, latent: Tensor) -> Tensor:
        """In the user's units and within the physical bounds. For a binary outcome, the probability of a 1."""
        if self.outcome.is_binary:
            return torch.as_tensor(torch.special.ndtr(self.sign * latent))
        bent = self.centre + self.spread * latent
        within = bent.clamp(*map(math.asinh, self.ends))
        gain = self.origin + self.width * (within.sinh() + (bent - within) * within.cosh())
        values = (self.sign * gain).clamp_max(300).exp() if self.outcome.scale == "log" else self.sign * gain
        return values.clamp(*self.outcome.bounds) if self.outcome.bounds else values


def warps(outcome: Outcome, values: Tensor) -> list[Warp]:
    """The warps worth trying, a linear one first. All are set by the values' own spread, so units do not matter."""
    positive = values[values > 0]
    plain = Warp(outcome, floor=float(positive.min()) / 2 if len(positive) else 1.0)
    plain = replace(plain, least=_least_gain(plain.gain(values)))
    gains = plain.gain(values)
    worst, middle, best = float(gains.min()), float(gains.median()), float(gains.max())
    if worst == best:
        return [replace(plain, origin=best, width=10 * (abs(best) or 1), spread=0.01)]
    above, below = best - middle or middle - worst, middle - worst or best - middle
    shapes = [
        (middle, 1e4 * (best - worst)),
        *((best, above * width) for width in (3, 1, 0.3, 0.1)),  # a long tail of bad results, or a penalty value
        *((worst, below * width) for width in (3, 1)),  # a long tail of good ones
    ]
    found = []
    for origin, width in shapes:
        bent = torch.asinh((gains - origin) / width)
        ends = (worst - origin) / width, (best - origin) / width
        found.append(
            Warp(outcome, plain.floor, plain.least, origin, width, float(bent.mean()), float(bent.std()), ends)
        )
    return [warp for warp in found if 0 < warp.spread < math.inf]


def _least_gain(gains: Tensor) -> float:
    """Results that fall short a thousand times as far as all the rest are penalties, such as 1e30, and merely bad."""
    shortfalls = (gains.max() - gains.unique()).flip(0)[1:]
    jumps = (shortfalls[1:] > 1000 * shortfalls[:-1]).nonzero()[:, 0]
    jumps = jumps[jumps >= max(2, len(shortfalls) // 2)]
    return float(gains.max() - 3 * shortfalls[jumps[0]]) if len(jumps) else -1e100
