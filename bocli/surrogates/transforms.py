"""Between an outcome in the user's units and the latent scale of its model.

BoTorch's outcome transforms are fixed before a fit. These are chosen during it, by their evidence, for which they need
a Jacobian.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from bocli import defaults
from bocli.spec.outcomes import Outcome

LARGEST = 1e100  # whose square is still a number


@dataclass(frozen=True)
class OutcomeTransform:
    """latent = (asinh((oriented(y) - origin) / width) - mean) / sd

    Within `width` of the origin it is linear, and further out logarithmic. Beyond the results that it was made for it
    goes on straight, or a small variance on the latent scale would be an enormous one in the user's units.
    """

    outcome: Outcome
    floor: float = 0.0  # stands for values of 0 or less on a log scale
    origin: float = 0.0
    width: float = 1.0
    mean: float = 0.0
    sd: float = 1.0
    ends: tuple[float, float] = (-1.0, 1.0)  # of those results, in widths from the origin

    def oriented(self, Y: Tensor) -> Tensor:
        """On the declared scale, and negated if less is better."""
        scaled: Tensor = self.outcome.scaled(Y.clamp_min(self.floor)) if self.outcome.scale == "log" else Y
        return (self.outcome.sign * scaled).clamp(-LARGEST, LARGEST)

    def transform(self, Y: Tensor) -> Tensor:
        place = (self.oriented(Y) - self.origin) / self.width
        within = place.clamp(*self.ends)
        return (within.asinh() + (place - within) / (1 + within**2).sqrt() - self.mean) / self.sd

    def jacobian(self, Y: Tensor) -> Tensor:
        """The size of the derivative of `transform`."""
        within = ((self.oriented(Y) - self.origin) / self.width).clamp(*self.ends)
        of_the_log = Y.clamp_min(self.floor) if self.outcome.scale == "log" else 1
        return ((1 + within**2).sqrt() * self.width * self.sd * of_the_log).reciprocal()

    def variance(self, Y: Tensor, Yvar: Tensor, jacobian: Tensor | None = None) -> Tensor:
        """On the latent scale, of errors that are small beside the transform's bend."""
        return (Yvar.sqrt() * (self.jacobian(Y) if jacobian is None else jacobian)).square().clamp_max(1e6)

    def untransform(self, latent: Tensor) -> Tensor:
        """In the user's units and within the physical bounds. For a binary outcome, the probability of a 1."""
        if self.outcome.is_binary:
            return torch.special.ndtr(self.outcome.sign * latent)
        warped = self.mean + self.sd * latent
        within = warped.clamp(*map(math.asinh, self.ends))
        scaled = self.outcome.sign * (self.origin + self.width * (within.sinh() + (warped - within) * within.cosh()))
        Y = scaled.clamp_max(math.log(LARGEST)).exp() if self.outcome.scale == "log" else scaled
        return Y.clamp(*self.outcome.bounds) if self.outcome.bounds else Y

    def standardising(self, Y: Tensor) -> "OutcomeTransform | None":
        """The same shape for other results, with their mean and sd. None if it cannot tell them apart."""
        latent = self.transform(Y)
        if len(Y) < 2 or not float(latent.std()) > 1e-6:
            return None
        return replace(self, mean=self.mean + self.sd * float(latent.mean()), sd=self.sd * float(latent.std()))


def candidate_transforms(outcome: Outcome, Y: Tensor, *, has_limits: bool = False) -> list[OutcomeTransform]:
    """Those worth trying, a linear one first. All are set by the results' own spread, so units do not matter."""
    positive = Y[Y > 0]
    plain = OutcomeTransform(outcome, floor=float(positive.min()) / 2 if len(positive) else 1.0)
    values = plain.oriented(Y)
    worst, middle, best = float(values.min()), float(values.median()), float(values.max())
    if worst == best:  # with no spread to go by, one unit of the latent scale is a tenth of the value, or half a limit
        return [replace(plain, origin=best, width=10 * (abs(best) or 1), sd=0.05 if has_limits else 0.01)]
    above, below = best - middle or middle - worst, middle - worst or best - middle
    shapes = [
        (middle, 1e4 * (best - worst)),  # so wide that it is linear
        *((best, above * width) for width in defaults.BAD_TAIL_WIDTHS),
        *((worst, below * width) for width in defaults.GOOD_TAIL_WIDTHS),
    ]
    found = []
    for origin, width in shapes:
        warped, ends = torch.asinh((values - origin) / width), ((worst - origin) / width, (best - origin) / width)
        found.append(
            replace(plain, origin=origin, width=width, mean=float(warped.mean()), sd=float(warped.std()), ends=ends)
        )
    return [transform for transform in found if 0 < transform.sd < math.inf]
