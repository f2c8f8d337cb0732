"""Which inputs matter to the model's prediction of an outcome, and in which direction."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bocli.insight.shapley import Function, interactions, shapley
from bocli.insight.validation import rank_correlation
from bocli.predictions import median
from bocli.space.labels import Description
from bocli.space.space import Points
from bocli.spec.inputs import Parameter
from bocli.store.trial import Trial
from bocli.surrogates.models import Models
from bocli.words import significant

ROWS, BACKGROUND = 48, 16  # trials to explain, and to compare them with
INTERACTING = 5  # the most important inputs, whose pairs are looked at
LEAST_MOLECULES = 6  # that were tried, to speak of descriptors
DESCRIPTOR_SIGMAS = (2.1, 3.0)  # of a chance correlation, that it takes for a plain descriptor and for any other
LEAST_TREND = 0.4
GRID = 41  # values of an input, at which its curve is taken
NOTABLE = 0.04  # the share of a curve's height by which it has to turn back, for that to be a peak or a dip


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
        elif len(np.unique(tried := past[np.isfinite(past[:, index]), index])) < 2:
            direction = "never varied"
        elif labels := models.data.space.labels.get(names[index]):
            direction = _ranking(labels, rows[:, index], values[:, index])
            direction += _descriptors(models.data.problem.descriptions[names[index]], rows[:, index], values[:, index])
        else:
            direction = _curve(function, background, index, _grid(models.data.spec.inputs[names[index]], tried))
        effects.append(Effect(names[index], float(sizes[index]), direction))
    found = interactions(function, rows[:32], background[: 64 if trial else 12], order[:INTERACTING], rng)
    pairs = [(names[a], names[b], float(size(each))) for (a, b), each in found.items()]
    strong = sorted((pair for pair in pairs if abs(pair[2]) >= 0.1 * largest), key=lambda pair: -abs(pair[2]))
    return Explanation(name, trial, float(function(background).mean()), effects, strong)


def _ranking(labels: list[str], inputs: Points, values: Points) -> str:
    """By their mean Shapley values."""
    ranked = sorted(np.unique(inputs[np.isfinite(inputs)]), key=lambda level: values[inputs == level].mean())
    return f"highest with {labels[int(ranked[-1])]}, lowest with {labels[int(ranked[0])]}"


def _descriptors(description: Description, inputs: Points, values: Points) -> str:
    """Those whose ranks best follow the molecules' mean Shapley values. One that chemists know is preferred."""
    if not description.molecules or len(codes := np.unique(inputs[np.isfinite(inputs)]).astype(int)) < LEAST_MOLECULES:
        return ""
    effects = np.array([values[inputs == code].mean() for code in codes])
    trends = np.array([rank_correlation(column, effects) for column in description.descriptors[codes].T])
    # Among a hundred descriptors, one will follow a few molecules by chance.
    needed = np.where(np.arange(len(trends)) < description.leading, *DESCRIPTOR_SIGMAS) / math.sqrt(len(codes) - 1)
    leads = abs(trends) - np.maximum(needed, LEAST_TREND * needed / needed.min(initial=math.inf))
    leading = [place for place in np.argsort(-leads)[:2].tolist() if leads[place] > 0]
    said = [f"{'rises' if trends[place] > 0 else 'falls'} with {description.names[place]}" for place in leading]
    return f"; {' and '.join(said)}" if said else ""


def _curve(function: Function, rows: Points, column: int, grid: Points) -> str:
    """What the prediction does as one input goes through the grid, averaged over the rows (its partial dependence)."""
    points = rows[:, None].repeat(len(grid), axis=1)
    points[:, :, column] = grid
    curves = function(points.reshape(-1, rows.shape[1])).reshape(len(rows), len(grid))
    curve = curves.mean(axis=0)
    if np.ptp(curve) <= np.ptp(curves, axis=1).mean() / 2:
        return "depends on the others"
    turns = _turns(curve, NOTABLE * np.ptp(curve))
    if len(turns) > 3:
        return f"goes up and down, and is highest near {_place(grid, int(curve.argmax()))}"
    described = (f"{'peaks' if is_peak else 'dips'} near {_place(grid, place)}" for place, is_peak in turns)
    return ", then ".join(described) or f"{'rises' if curve[-1] > curve[0] else 'falls'} with it"


def _turns(curve: Points, notable: float) -> list[tuple[int, bool]]:
    """The places of the peaks and dips that stand out on both sides, and whether each is a peak."""
    turns, lowest, highest, is_rising = [], 0, 0, None
    for place, value in enumerate(curve):
        lowest, highest = place if value < curve[lowest] else lowest, place if value > curve[highest] else highest
        if is_rising is not False and curve[highest] - value > notable:
            turns += [(highest, True)] * (is_rising is True)
            is_rising, lowest = False, place
        elif is_rising is not True and value - curve[lowest] > notable:
            turns += [(lowest, False)] * (is_rising is False)
            is_rising, highest = True, place
    return turns


def _grid(parameter: Parameter, tried: Points) -> Points:
    """Over the range that the trials cover."""
    if len(levels := np.unique(tried)) <= GRID and parameter.type != "continuous":
        return levels
    is_logged = parameter.scale == "log" and levels[0] > 0
    return (np.geomspace if is_logged else np.linspace)(levels[0], levels[-1], GRID)


def _place(grid: Points, index: int) -> str:
    """With no more digits than the grid resolves."""
    step = np.ptp(grid[max(index - 1, 0) : index + 2]) / 2
    digits = math.floor(math.log10(max(abs(grid[index]), step))) - math.floor(math.log10(step)) + 1
    return f"{significant(grid[index], max(digits, 3)):.12g}"
