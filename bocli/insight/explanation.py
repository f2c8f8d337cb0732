"""Which inputs matter to the model's prediction of an outcome, and in which direction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bocli.insight.shapley import interactions, shapley
from bocli.insight.validation import rank_correlation
from bocli.predictions import median
from bocli.space.space import Points
from bocli.store.trial import Trial
from bocli.surrogates.models import Models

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
    trial: Trial | None  # if it is of one trial alone
    usual: float  # the mean prediction over past trials, to which the effects of one trial add
    effects: list[Effect]  # the largest first
    pairs: list[tuple[str, str, float]]  # the strongest interactions first

    @property
    def total(self) -> float:
        return self.usual + sum(effect.size for effect in self.effects)

    def rows(self) -> Iterator[dict[str, Any]]:
        for effect in self.effects:
            own = {"value": self.trial.get(effect.input), "shap": effect.size} if self.trial else {}
            partners = ((b if a == effect.input else a, size) for a, b, size in self.pairs if effect.input in (a, b))
            partner, strength = next(partners, (None, None))
            about = {"outcome": self.outcome, "input": effect.input, "importance": abs(effect.size)}
            yield about | own | {"direction": effect.direction, "interacts_with": partner, "interaction": strength}


def explain(models: Models, name: str, trial: Trial | None = None) -> Explanation:
    names, rng = models.data.space.names, np.random.default_rng(models.data.spec.seed)

    def function(inputs: Points) -> Points:
        return median(models, name, np.column_stack([inputs, np.full(len(inputs), -1)]))

    def size(values: Points) -> Points:
        return np.asarray(values[0] if trial else abs(values).mean(axis=0))

    past = rng.permutation(models.data.typical(models.data.points[models.data.at_target(name) or slice(None)]))[:, :-1]
    if trial:
        rows, background = models.data.typical(models.data.space.points([trial]))[:, :-1], past[-200:]
    else:
        rows, background = past[: ROWS if len(names) <= 30 else ROWS // 2], past[-BACKGROUND:]
    sizes = size(values := shapley(function, rows, background, rng))
    order, largest, effects = np.argsort(-abs(sizes), kind="stable").tolist(), abs(sizes).max(), []
    for index in order:
        if abs(sizes[index]) <= 0.02 * largest:
            direction = "hardly changes"
        elif trial:
            direction = "lowers" if sizes[index] < 0 else "raises"
        else:
            direction = _direction(models.data.space.labels.get(names[index]), rows[:, index], values[:, index])
        effects.append(Effect(names[index], float(sizes[index]), direction))
    found = interactions(function, rows[:32], background[: 64 if trial else 12], order[:INTERACTING], rng)
    pairs = [(names[a], names[b], float(size(each))) for (a, b), each in found.items()]
    strong = sorted((pair for pair in pairs if abs(pair[2]) >= 0.1 * largest), key=lambda pair: -abs(pair[2]))
    return Explanation(name, trial, float(function(background).mean()), effects, strong)


def _direction(labels: list[str] | None, inputs: Points, values: Points) -> str:
    """What the outcome does as the input grows."""
    if len(levels := np.unique(inputs[np.isfinite(inputs)])) < 2:
        return "never varied"
    if labels:
        ranked = sorted(levels, key=lambda level: values[inputs == level].mean())
        return f"highest with {labels[int(ranked[-1])]}, lowest with {labels[int(ranked[0])]}"
    trend = rank_correlation(inputs, values)
    if abs(trend) < 0.8 and len(levels) > 2:
        ranks = levels.searchsorted(inputs) / (len(levels) - 1)
        curve = np.polynomial.Polynomial.fit(ranks, values, 2).convert()
        turn = -curve.coef[1] / (2 * curve.coef[2]) if len(curve.coef) == 3 and curve.coef[2] else -1
        if 0.1 < turn < 0.9 and np.mean((curve(ranks) - values) ** 2) < values.var() / 2:
            return f"{'peaks' if curve.coef[2] < 0 else 'dips'} near {np.quantile(levels, turn, method='nearest'):.3g}"
    return "rises with it" if trend > 0.4 else "falls with it" if trend < -0.4 else "depends on the others"
