"""Evolving formulas on most of the trials, and keeping those that are worth their size."""

import logging
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np
import sympy

from bocli import defaults
from bocli.errors import InputError
from bocli.insight.formulas.algebra import tidy, to_sympy
from bocli.insight.formulas.formula import Formula
from bocli.insight.validation import folds_of
from bocli.parallel import cores
from bocli.space.space import Points
from bocli.spec.expression import Expression, quote
from bocli.surrogates.dataset import Dataset
from bocli.surrogates.symbolic import evolve

log = logging.getLogger(__name__)

LEAST_POINTS = 8
MOST_LABELS = 8  # of a parameter, for each to become a term

# Short searches with few operations find the simple laws. min and max are what joins two regimes.
_SEARCHES = (("div,log,sqrt,square", 8, 0.3), ("div,exp,log,pow,sqrt,square", 14, 1), ("div,square,fmin,fmax", 18, 1))


def fit_formulas(data: Dataset, name: str, effort: float = 1) -> list[Formula]:
    """The front of accuracy against size, the shortest first. A quarter of the points is held out."""
    spec, rows = data.spec, data.sound_at_target(name)
    if spec.results[name].is_binary:
        raise InputError(f"{name} is binary, and a formula gives a quantity. Use `bo explain`.")
    fold, points = folds_of(data, rows, 4)
    if points < LEAST_POINTS:
        raise InputError(f"a formula needs results of {name} at {LEAST_POINTS} points or more, and there are {points}.")
    values = data.space.values(data.typical(data.points[rows]), spec.inputs)
    y, held = np.array([data.trials[row][name] for row in rows]), fold[rows] == 0
    fitting = np.random.default_rng(spec.seed).permutation(np.flatnonzero(~held))
    terms = {term: Expression.parse(term)(values).astype(float)[fitting] for term in _terms(data, values)}
    ways = (False, True) if (y > 0).all() else (False,)
    log.debug("Evolving formulas for %s", name)
    trees = _evolve(terms, y[fitting], ways, spec.seed, effort)
    each_way = [[*filter(None, (Formula.judged(t, values, y, held, on_logs=way) for t in trees))] for way in ways]

    def unlikeliness(formulas: list[Formula]) -> float:
        """Whether the noise is a fixed amount or a share of the value decides which errors count."""
        typical = float(np.exp(np.log(y[~held]).mean())) if formulas and formulas[0].on_logs else 1
        return min((formula.error * typical for formula in formulas), default=np.inf)

    judged = each_way[-1] if spec.results[name].scale == "log" else min(each_way, key=unlikeliness)
    front: list[Formula] = []
    for formula in sorted(judged, key=lambda formula: (formula.size, formula.error)):
        if not front or formula.error < 0.97 * front[-1].error:
            front.append(formula)
    if not front:
        raise InputError(f"found no formula for {name}. Does it vary?")
    return front


def choose(front: list[Formula], size: int | None) -> Formula:
    """The best up to a size, or else the shortest that does about as well as any on the held-out trials."""
    if size:
        return [front[0], *(formula for formula in front if formula.size <= size)][-1]
    least = min(formula.held_out_error for formula in front)
    return next(formula for formula in front if formula.held_out_error <= 1.25 * least)


def _evolve(terms: dict[str, Points], y: Points, ways: tuple[bool, ...], seed: int, effort: float) -> list[Any]:
    """The trees of each search, run on `y` itself or on its logarithm as `ways` says."""
    x, size = np.column_stack(list(terms.values())), float(abs(y).mean()) or 1
    # Operon draws its first constants near 1, so it gets quantities of about that size.
    units = 10 ** np.round(np.log10(abs(x).mean(axis=0).clip(1e-300)))
    symbols = [
        sympy.Symbol(term, positive=bool((column > 0).all()) or None, real=True) / unit
        for (term, column), unit in zip(terms.items(), units, strict=True)
    ]

    def search(logged: bool, number: int) -> list[Any]:
        (operations, length, share), targets = _SEARCHES[number], np.log(y) if logged else y / size
        steps = int(200_000 * share * effort)
        found = evolve(x / units, targets, seed % 2**31 + number, symbols=operations, length=length, effort=steps)
        named = dict(zip(found.variables_, symbols, strict=True))
        trees = (to_sympy(model["tree"], named) for model in found.pareto_front_)
        return [tidy(sympy.exp(tree) if logged else size * tree) for tree in trees if tree is not None]

    with ThreadPoolExecutor(min(cores(), defaults.MOST_THREADS)) as threads:
        searches = threads.map(lambda job: search(*job), product(ways, range(len(_SEARCHES))))
        return [tree for trees in searches for tree in trees]


def _terms(data: Dataset, values: dict[str, Any]) -> list[str]:
    terms = []
    for name in data.spec.inputs:
        if name not in data.space.labels:
            terms += [quote(name)] * bool(np.isfinite(values[name]).all() and np.ptp(values[name]))
        elif len(labels := sorted(set(values[name]))) <= MOST_LABELS:
            terms += [f'({quote(name)} == "{label}")' for label in labels[len(labels) <= 2 :] if '"' not in label]
    if not terms:
        raise InputError("a formula needs an input that is a number, or a category with few labels, and that varies.")
    return terms
