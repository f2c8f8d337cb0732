"""Formulas evolved by genetic programming, with Operon (Burlacu et al. 2020)."""

import warnings
from typing import Any

import numpy as np

from bocli import defaults
from bocli.extras import require
from bocli.spec.arithmetic import Array
from bocli.surrogates.ensemble import Learner, Member


def evolve(x: Array, y: Array, seed: int, *, symbols: str, length: int, effort: int) -> Any:
    """A fitted regressor, whose `pareto_front_` trades error against length. One thread keeps it repeatable."""
    require("symbolic")
    from pyoperon.sklearn import SymbolicRegressor

    regressor = SymbolicRegressor(
        allowed_symbols=f"add,sub,mul,constant,variable,{symbols}",
        objectives=["r2", "length"],
        max_length=length,
        generations=10**6,
        max_evaluations=effort,
        epsilon=1e-6,
        model_selection_criterion="bayesian_information_criterion",
        random_state=seed,
        n_threads=1,
        **defaults.OPERON,
    )
    rows = slice(defaults.MOST_FOR_A_SLOW_FIT)
    with warnings.catch_warnings(action="ignore"):
        return regressor.fit(np.asfortranarray(x[rows], dtype=float), np.asarray(y[rows], dtype=float))


def learner(x: Array, y: Array) -> Learner:
    """With no poles, and held near the range of the results, since a search goes straight for a formula's excesses."""
    low, high = y.min() - np.ptp(y), y.max() + np.ptp(y)

    def learn(bag: Array, targets: Array, seed: int) -> Member:
        if np.ptp(targets) == 0:
            return lambda x: np.full(len(x), targets[0])
        shortest, longest = defaults.FORMULA_LENGTHS
        length = min(longest, shortest + len(x) // 2)
        fitted = evolve(bag, targets, seed, symbols="aq,square,tanh", length=length, effort=defaults.FORMULA_EFFORT)
        return lambda x: np.nan_to_num(fitted.predict(x.astype(float))).clip(low, high)

    return learn
