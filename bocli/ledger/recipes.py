"""Recipes: the trials that are one experiment, and what they say together."""

import math
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean, geometric_mean, median_low
from typing import Any

from bocli.spec.schema import Spec
from bocli.store.cells import Limit
from bocli.store.limits import evaluated, extent
from bocli.store.trial import REPLICATE, Trial
from bocli.words import significant

REPLICATES = "replicates"  # of a recipe: how many trials it stands for


def identity(spec: Spec, trial: Trial) -> tuple[Any, ...]:
    """Two trials with the same identity are the same experiment."""
    if "candidate" in trial and "candidate" in spec.identity:
        return trial["candidate"], trial.get("fidelity")
    return tuple(map(trial.get, spec.identity))


def replicates(spec: Spec, trials: Iterable[Trial]) -> list[list[Trial]]:
    """The trials by recipe. Under other conditions it is another one, unless the trial was run as a replicate."""
    groups: dict[Any, list[Trial]] = {}
    first_conditions: dict[Any, tuple[Any, ...]] = {}
    for trial in trials:
        key: Any = identity(spec, trial)
        if spec.conditions:
            conditions = tuple(map(trial.get, spec.conditions))
            first = first_conditions.setdefault(key, conditions)
            key = (
                key,
                first if trial.get("proposed_by") == REPLICATE and (key, conditions) not in groups else conditions,
            )
        groups.setdefault(key, []).append(trial)
    return list(groups.values())


def batch_numbers(spec: Spec, trials: list[Trial]) -> list[int]:
    """From 0. Trials without a `batch` form one with those that were recorded with them."""
    beside = {(identity(spec, t), t.get("observed_at")): t["batch"] for t in trials if "batch" in t}  # for a replicate
    stamps = ((trial, trial.get("observed_at")) for trial in trials)
    keys = [trial.get("batch", beside.get((identity(spec, trial), stamp), stamp)) for trial, stamp in stamps]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return [numbers[key] for key in keys]


def combined(spec: Spec, trials: list[Trial], left_out: Collection[tuple[int, str]] = ()) -> Trial:
    """A recipe's first sound trial, with the means of all results but those `left_out`, by trial and name."""
    if len(trials) == 1:
        return trials[0]
    sound = (trial for trial in trials if not any((trial.get("trial"), name) in left_out for name in spec.measured))
    recipe = next(sound, trials[0]) | {spec.unused_name(REPLICATES): len(trials)}
    for name, outcome in spec.results.items():
        sources = spec.measured_for(name)
        kept = [t for t in trials if name in t and not any((t.get("trial"), source) in left_out for source in sources)]
        values, errors = [trial[name] for trial in kept], [trial.get(f"{name}_sem", 0) for trial in kept]
        for key in (name, f"{name}_sem"):
            recipe.pop(key, None)
        if values:
            recipe[name] = _mean(values, is_geometric=outcome.scale == "log")
        elif outcome.expression:  # from what different trials measured
            value = evaluated(spec, [recipe], outcome.expression)[0]
            recipe |= {name: value} if math.isfinite(value) else {}
        if values and not outcome.is_binary and not any(isinstance(value, Limit) for value in values):
            mean, count = sum(value / len(values) for value in values), len(values)
            scatter = math.hypot(*(value - mean for value in values)) * (len({*values}) > 1)
            if error := max(scatter / math.sqrt(max(count - 1, 1)), fmean(errors)) / math.sqrt(count):
                recipe[f"{name}_sem"] = significant(error, 3)
    return recipe


def _mean(values: list[float], *, is_geometric: bool) -> float:
    """With limits among the values it is a limit too. Limits on both sides leave only the median."""
    if len(sides := {value.side for value in values if isinstance(value, Limit)}) > 1:
        return median_low(values)

    def mean(numbers: Sequence[float]) -> float:
        if min(numbers) == max(numbers):
            return numbers[0]
        is_positive = min(numbers) > 0 and max(numbers) < math.inf
        found = geometric_mean(numbers) if is_geometric and is_positive else sum(n / len(numbers) for n in numbers)
        return significant(found, 13)

    lows, highs = zip(*map(extent, values), strict=True)
    return Limit(mean(values), sides.pop(), mean(lows), mean(highs)) if sides else mean(values)
