"""Test functions that the handling of measurements was not tuned on, each scaled to look like a result in a lab."""

from functools import cache

import numpy as np

from tests.benchmarks.problems import Function

SIGNAL = 10  # the standard deviation of each over its box
LIMITS = {"<": 0.82, ">": 0.999}  # quantiles of the function over its box, at which about a third of a campaign is lost

# name: BoTorch's test function, its options, whether it is minimised, and the share that is cut from its lower end
FUNCTIONS = {
    "branin-2": ("Branin", {}, True, 0),
    "michalewicz-2": ("Michalewicz", {"dim": 2}, True, 0),
    "hartmann-4": ("Hartmann", {"dim": 4}, True, 0),
    "cosine-8": ("Cosine8", {}, False, 0.2),
}


class Truth:
    def __init__(self, name):
        from botorch import test_functions

        kind, options, is_minimised, cut = FUNCTIONS[name]
        self.function = Function(
            getattr(test_functions, kind)(negate=is_minimised, **options), cut, noise=0, trials=0, batch=0
        )
        self.width = self.function.function.dim
        sample = self.function.exact(np.random.default_rng(0).random((200_000, self.width)))[:, 0]
        self.mean, self.sd = sample.mean(), sample.std()
        self.limits = {side: round(self.scaled(np.quantile(sample, share)), 1) for side, share in LIMITS.items()}
        known = self.function.function._optimal_value
        self.optimum = self.scaled(sample.max() if known is None else -known if is_minimised else known)

    def scaled(self, values):
        return 50 + SIGNAL * (values - self.mean) / self.sd

    def __call__(self, x):
        return self.scaled(self.function.exact(x)[:, 0])


@cache
def truth_of(name):
    return Truth(name)
