"""Results beyond a detection limit, and what follows from them.

The record keeps one as its text, such as `<0.1`, which nothing can take for a measured number. Whatever computes with
results asks for them `as_numbers`.
"""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from bocli.spec.expression import Expression
from bocli.spec.schema import Spec
from bocli.store import cells
from bocli.store.cells import Limit
from bocli.store.trial import Trial, values_of
from bocli.words import significant

_AS_RECORDED = re.compile(r"[<>]-?\d+(\.\d+)?(e[-+]\d+)?")
_JUST_BEYOND = 3e-13  # of a limit: more than the round-off of a comparison, and less than a computed cell shows


def is_a_limit(value: Any) -> bool:
    return isinstance(value, Limit) or (isinstance(value, str) and bool(_AS_RECORDED.fullmatch(value)))


def column_for_sides(name: str) -> str:
    return f"{name}_censored"


def as_numbers(spec: Spec, rows: Iterable[Any]) -> list[Trial]:
    """With a `Limit` for each such text. Trials that have none are not copied."""
    trials = list(rows)
    for name in spec.results:
        trials = [
            trial | {name: _limit(spec, trial, name)}
            if type(text := trial.get(name)) is str and is_a_limit(text)
            else trial
            for trial in trials
        ]
    return trials


def extent(value: float) -> tuple[float, float]:
    """The least and the greatest that a result could be."""
    return (value.low, value.high) if isinstance(value, Limit) else (value, value)


def with_sides(header: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> tuple[list[str], list[Mapping[str, Any]]]:
    """For JSON and pandas: each limit as a plain number, with its side in `<name>_censored`."""
    names, plain = [], list(rows)
    for name in header:
        names.append(name)
        if any(isinstance(row.get(name), Limit) for row in plain):
            names.append(sides := column_for_sides(name))
            plain = [
                {**row, name: float(value), sides: value.side} if isinstance(value := row.get(name), Limit) else row
                for row in plain
            ]
    return list(dict.fromkeys(names)), plain


def evaluated(spec: Spec, trials: list[Trial], expression: Expression) -> list[Any]:
    """For each trial. NaN where it lacks a value that decides, and a `Limit` where a limit leaves one side open."""
    columns, censored = values_of(spec, trials, expression.names), set[int]()
    for name in (name for name in columns if name in spec.results and {*map(type, columns[name])} & {str, Limit}):
        columns[name] = [
            _limit(spec, trial, name) if isinstance(value, str) else value
            for trial, value in zip(trials, columns[name], strict=True)
        ]
        censored |= {row for row, value in enumerate(columns[name]) if isinstance(value, Limit)}
    values = expression(columns)
    found = list(values.tolist()) if values.ndim else [values.item()] * len(trials)
    for row in censored:
        found[row] = _settled(expression, found[row], tuple(extent(column[row]) for column in columns.values()))
    return found


def as_a_cell(value: float) -> float | str:
    """A computed value, without the digits that are only round-off."""
    number = significant(value, 12)
    return value.side + cells.text(number) if isinstance(value, Limit) else number


@lru_cache(maxsize=4096)
def _settled(expression: Expression, at_the_limits: float, extents: tuple[tuple[Any, Any], ...]) -> float:
    low, high = expression.interval(dict(zip(expression.names, extents, strict=True)))
    if math.isclose(low, high, rel_tol=1e-11):
        return float(low)
    for side, end in (("<", high), (">", low)) if not expression.is_rule else ():
        if math.isfinite(end) and math.isclose(end, at_the_limits, abs_tol=1e-9 * min(high - low, 1)):
            return Limit(at_the_limits, side, low, high)
    return math.nan


def _limit(spec: Spec, trial: Trial, name: str) -> float:
    text, outcome = trial[name], spec.results[name]
    if not is_a_limit(text):  # the column was plain text once, and its cell waits for `bo restore`
        return math.nan
    if outcome.expression and isinstance(computed := evaluated(spec, [trial], outcome.expression)[0], Limit):
        return Limit(float(text[1:]), text[0], computed.low, computed.high)
    number, (least, most) = float(text[1:]), outcome.bounds or (0 if outcome.scale == "log" else -math.inf, math.inf)
    margin = max(_JUST_BEYOND * abs(number), 1e-300)
    if text[0] == "<":
        return Limit(number, "<", min(least, number - margin), number - margin)
    return Limit(number, ">", number + margin, max(most, number + margin))
