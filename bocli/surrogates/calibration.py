"""How much wider or narrower than the model's own an interval has to be, to hold as many measurements as it claims."""

from statistics import NormalDist
from typing import NamedTuple

from torch import Tensor

from bocli import defaults
from bocli.surrogates.fitted import Fitted

Z90 = NormalDist().inv_cdf(0.95)


class Calibration(NamedTuple):
    """Factors of the two variances, and what a new batch adds to them."""

    of_the_outcome: float = 1
    of_the_noise: float = 1
    batch_variance: float = 0

    def sd(self, variance: Tensor, noise: Tensor) -> Tensor:
        """Of one measurement."""
        return (self.of_the_outcome * variance + self.of_the_noise * noise + self.batch_variance).sqrt()


def calibrate(fitted: Fitted) -> Calibration:
    """So that 90% of the held-out results fall in their intervals, and then wider, since those flatter the model.

    Noise that is known from replicates or standard errors stays as it is.
    """
    if not fitted.model.held_out or fitted.transform.outcome.is_binary:
        return Calibration()
    data, (_, errors) = fitted.data, fitted.held_out_errors()
    errors = errors[errors.isfinite() & (data.sides == 0)]
    if len(errors) < defaults.LEAST_TO_CALIBRATE:
        return Calibration(batch_variance=fitted.batch_variance)
    factor = float(errors.quantile(0.9)) / Z90 * (1 + fitted.optimism / float(data.counts[data.sides == 0].sum()))
    factor = max(factor, defaults.LEAST_CALIBRATION, 1 - len(errors) / defaults.CALIBRATED_FREELY)
    known = float(data.counts[data.Yvar > 0].sum() / data.counts.sum())
    return Calibration(factor**2, known + (1 - known) * factor**2, fitted.batch_variance)
