"""A physical formula, with its constants fitted to the trials."""

from collections.abc import Callable, Mapping

import numpy as np

from bocli import defaults
from bocli.spec.arithmetic import Array
from bocli.spec.expression import Expression


def fit_prior(
    formula: Expression, inputs: Mapping[str, Array], results: Array, *, log: bool, rng: np.random.Generator
) -> Callable[[Mapping[str, Array]], Array]:
    """A function of the inputs that predicts the standardised `results`.

    Only the formula's shape is fitted, with the best offset and factor for each setting of its constants. That leaves
    fewer to search for, and nobody has to say that one is near 1e13 and another near 0.02.
    """
    constants = [name for name in formula.names if name not in inputs]
    some = rng.permutation(len(results))[: defaults.PRIOR_TRIALS]
    known = {name: column[some] for name, column in inputs.items()}
    targets = (results[some] - results[some].mean()) / (results[some].std() or 1)

    def curve(values: Mapping[str, Array], setting: Array) -> Array:
        shape = formula({**values, **{name: setting[..., index, None] for index, name in enumerate(constants)}})
        return np.log(shape) if log else shape

    def line(shape: Array) -> tuple[Array, Array]:
        centre = shape.mean(axis=-1, keepdims=True)
        size = ((shape - centre) ** 2).sum(axis=-1, keepdims=True)
        size = np.where(size > 1e-24 * centre**2, size, np.nan)  # what varies less than that is round-off
        return centre, ((shape - centre) * targets).sum(axis=-1, keepdims=True) / size

    def residuals(setting: Array) -> Array:
        centre, factor = line(shape := curve(known, setting))
        return np.asarray(np.nan_to_num((shape - centre) * factor - targets, nan=10, posinf=10, neginf=10))

    with np.errstate(all="ignore"):
        best = np.zeros(0)
        if constants:
            from scipy.optimize import least_squares

            size = (defaults.PRIOR_GUESSES, len(constants))
            guesses = 10 ** rng.normal(0, rng.choice(defaults.PRIOR_DECADES, size)) * rng.choice([1, 1, 1, -1], size)
            starts = guesses[np.argsort((residuals(guesses) ** 2).sum(axis=1))[: defaults.PRIOR_STARTS]]
            fits = [
                (least_squares(lambda f, at=at: residuals(at * f), np.ones_like(at), max_nfev=defaults.PRIOR_STEPS), at)
                for at in starts
            ]
            fit, start = min(fits, key=lambda pair: pair[0].cost)
            best = start * fit.x
        centre, factor = line(curve(known, best))

    def predict(values: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(
                np.nan_to_num((curve(values, best) - centre) * factor).clip(-defaults.PRIOR_LIMIT, defaults.PRIOR_LIMIT)
            )

    return predict
