"""Recipes: the trials that are one experiment, and what they say together."""

import math
from collections.abc import Collection, Iterable, Sequence
from operator import mul
from statistics import median_low
from typing import Any

from bocli import defaults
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
        if trial.get("proposed_by") == REPLICATE and key not in first_conditions:  # a setting came out a little off
            key = next((other for other in first_conditions if _is_near(spec, key, other)), key)
        conditions = tuple(map(trial.get, spec.conditions)) if spec.conditions else ()
        first = first_conditions.setdefault(key, conditions)
        joins_the_first = trial.get("proposed_by") == REPLICATE and (key, conditions) not in groups
        groups.setdefault((key, first if joins_the_first else conditions), []).append(trial)
    return list(groups.values())


def _is_near(spec: Spec, first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    """Of two identities."""

    def is_near(name: str, a: Any, b: Any) -> bool:
        parameter = spec.settings.get(name)
        if a == b or not parameter or parameter.type != "continuous" or None in (a, b):
            return bool(a == b)
        low, high = parameter.bounds if parameter.bounds and parameter.scale == "linear" else (0, abs(a))
        return bool(abs(a - b) <= defaults.AS_GOOD_AS_THE_SAME * (high - low))

    return "candidate" not in spec.identity and all(map(is_near, spec.identity, first, second))


def has_batch_effects(spec: Spec, trials: list[Trial]) -> bool:
    """Whether they are asked for, and could be told from the mean and from noise."""
    return spec.batch_effects and 1 < len({*batch_numbers(spec, trials)}) < len(trials)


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
        if outcome.expression and not values:  # from what different trials measured
            value = evaluated(spec, [recipe], outcome.expression)[0]
            recipe |= {name: value} if math.isfinite(value) else {}
        elif values and (outcome.is_binary or any(isinstance(value, Limit) for value in values)):
            recipe[name] = _mean_of_limits(values, is_geometric=outcome.scale == "log")
        elif values:
            recipe[name], error = _mean_and_error(values, errors, is_geometric=outcome.scale == "log")
            recipe |= {f"{name}_sem": significant(error, 3)} if error else {}
    return recipe


def _mean_and_error(values: list[float], errors: list[float], *, is_geometric: bool) -> tuple[float, float]:
    """If all have standard errors, the more precise ones count for more."""
    weights = [(min(errors) / error) ** 2 for error in errors] if all(errors) else [1.0] * len(values)
    total = sum(weights)
    shares, mean = [weight / total for weight in weights], _mean(values, weights, is_geometric=is_geometric)
    scatter = math.hypot(*(math.sqrt(share) * (value - mean) for share, value in zip(shares, values, strict=True)))
    reported = math.hypot(*map(mul, shares, errors))
    return mean, max(scatter / math.sqrt(max(len(values) - 1, 1)), reported)


def _mean_of_limits(values: list[float], *, is_geometric: bool) -> float:
    """With limits among the values it is a limit too. Limits on both sides leave only the median."""
    if len(sides := {value.side for value in values if isinstance(value, Limit)}) > 1:
        return median_low(values)
    columns = (values, *zip(*map(extent, values), strict=True))
    mean, low, high = (_mean(column, [1] * len(values), is_geometric=is_geometric) for column in columns)
    return Limit(mean, sides.pop(), low, high) if sides else mean


def _mean(values: Sequence[float], weights: Sequence[float], *, is_geometric: bool) -> float:
    if min(values) == max(values):
        return values[0]
    is_geometric &= min(values) > 0 and max(values) < math.inf
    total = sum(weights)
    mean = sum(w / total * (math.log(v) if is_geometric else v) for w, v in zip(weights, values, strict=True))
    return significant(math.exp(mean) if is_geometric else mean, 13)
