"""How the columns of a table bear on each other."""

from collections.abc import Sequence

import numpy as np

from bocli.scaffold.guess import Guess

_MOST_ROWS = 5000  # to judge a correlation by


def decides(causes: Sequence[Guess], effect: Guess, share: float = 0.99) -> bool:
    """Whether rows that agree in the causes agree in the effect."""
    keys = list(zip(*(cause.values for cause in causes), strict=True))
    return bool(causes) and len(set(keys)) >= share * len(set(zip(keys, effect.values, strict=True)))


def combinations_of(guesses: Sequence[Guess]) -> int:
    return len(set(zip(*(guess.values for guess in guesses), strict=True)))


def is_measured_finely(guess: Guess) -> bool:
    """Whether its numbers seldom repeat, as readings do and as levels that somebody chose do not. Zeros do repeat."""
    return not guess.is_label and len(guess.distinct) > max(3, sum(map(bool, guess.values)) / 2)


def correlation(first: Guess, second: Guess) -> float:
    """Its size, over the rows that have both. It is 0 where those are too few to tell."""
    pairs = np.array([first.values[:_MOST_ROWS], second.values[:_MOST_ROWS]], dtype=float)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if min(len(set(row)) for row in pairs) < 3 or pairs.shape[1] < 6:
        return 0.0
    return abs(float(np.corrcoef(pairs / abs(pairs).max(axis=1, keepdims=True))[0, 1]))


def is_computed_from(guess: Guess, causes: Sequence[Guess]) -> bool:
    """Whether it is a weighted sum of the causes, or a product of their powers, but for rounding."""
    table = np.array([each.values[:_MOST_ROWS] for each in (guess, *causes)], dtype=float).T
    table = table[~np.isnan(table).any(axis=1)]
    if not causes or len(np.unique(table, axis=0)) < 2 * len(causes) + 4 or len(set(table[:, 0])) < 4:
        return False
    is_positive = (table > 0).all(axis=0)
    for columns in [table, *([np.log(table[:, is_positive])] if is_positive[0] else [])]:
        centred = columns / abs(columns).max(axis=0).clip(1e-300)
        centred -= centred.mean(axis=0)
        target, others = centred[:, 0], centred[:, 1:]
        residual = target - others @ np.linalg.lstsq(others, target, rcond=None)[0]
        if residual @ residual < 1e-5 * (target @ target):
            return True
    return False
