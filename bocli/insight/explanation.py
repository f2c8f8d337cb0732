"""Which inputs matter to the model's prediction of an outcome, and in which direction."""

from dataclasses import dataclass, replace

import numpy as np

from bocli.insight.shapley import interactions, shapley
from bocli.insight.validation import rank_correlation, results_of
from bocli.models.beliefs import Beliefs
from bocli.models.prediction import median
from bocli.space.space import Points
from bocli.store.columns import Trial

ROWS, BACKGROUND = 48, 16  # trials to explain, and to compare them with
INTERACTING = 5  # the most important inputs, whose pairs are looked at


@dataclass(frozen=True)
class Effect:
    input: str
    size: float  # in the outcome's unit: the mean size of the Shapley values, or one trial's with its sign
    direction: str


@dataclass(frozen=True)
class Explanation:
    outcome: str
    usual: float  # the mean prediction over past trials, to which the effects of one trial add
    effects: list[Effect]  # the largest first
    pairs: list[tuple[str, str, float]]  # the strongest interactions first


def explain(beliefs: Beliefs, name: str, trial: Trial | None = None, *, pairs: bool = True) -> Explanation:
    names, rng = beliefs.space.names, np.random.default_rng(beliefs.spec.seed)

    def function(inputs: Points) -> Points:
        return median(beliefs, name, beliefs.at(np.column_stack([inputs, np.full(len(inputs), -1)])))

    past = rng.permutation(beliefs.typical(beliefs.seen.points[results_of(beliefs, name) or slice(None)]))[:, :-1]
    rows = (
        beliefs.typical(beliefs.space.points([trial]))[:, :-1]
        if trial
        else past[: ROWS if len(names) <= 30 else ROWS // 2]
    )
    background = past[-(200 if trial else BACKGROUND) :]
    values = shapley(function, rows, background, rng)
    sizes = values[0] if trial else abs(values).mean(axis=0)
    order = np.argsort(-abs(sizes), kind="stable").tolist()
    effects = [
        Effect(
            names[i],
            float(sizes[i]),
            ("raises", "lowers")[int(sizes[i] < 0)]
            if trial
            else _direction(beliefs, names[i], rows[:, i], values[:, i]),
        )
        for i in order
    ]
    effects = [e if abs(e.size) > 0.02 * abs(sizes).max() else replace(e, direction="hardly changes") for e in effects]
    found = interactions(function, rows[:32], background[: 64 if trial else 12], order[:INTERACTING] * pairs, rng)
    strengths = [(names[a], names[b], float(each[0] if trial else abs(each).mean())) for (a, b), each in found.items()]
    strong = [pair for pair in strengths if abs(pair[2]) >= 0.1 * abs(sizes).max()]
    return Explanation(
        name, float(function(background).mean()), effects, sorted(strong, key=lambda pair: -abs(pair[2]))
    )


def _direction(beliefs: Beliefs, name: str, inputs: Points, values: Points) -> str:
    """What the outcome does as the input grows."""
    if len(levels := np.unique(inputs[np.isfinite(inputs)])) < 2:
        return "never varied"
    if labels := beliefs.space.labels.get(name):
        means = [values[inputs == level].mean() for level in levels]
        return (
            f"highest with {labels[int(levels[np.argmax(means)])]}, lowest with {labels[int(levels[np.argmin(means)])]}"
        )
    trend = rank_correlation(inputs, values)
    if abs(trend) < 0.8 and len(levels) > 2:
        ranks = levels.searchsorted(inputs) / (len(levels) - 1)
        curve = np.polynomial.Polynomial.fit(ranks, values, 2).convert()
        turn = -curve.coef[1] / (2 * curve.coef[2]) if len(curve.coef) == 3 and curve.coef[2] else -1
        if 0.1 < turn < 0.9 and np.mean((curve(ranks) - values) ** 2) < values.var() / 2:
            return f"{'peaks' if curve.coef[2] < 0 else 'dips'} near {np.quantile(levels, turn, method='nearest'):.3g}"
    return "rises with it" if trend > 0.4 else "falls with it" if trend < -0.4 else "depends on the others"
