"""Figures as plain data for plotly.js, in one style."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bocli.ledger.display import describe
from bocli.spec.schema import Spec
from bocli.store.trial import Trial
from bocli.words import significant

# Okabe and Ito's colours, and Viridis, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#9AA0A6"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
SCALE = "Viridis"

Part = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    title: str
    data: list[Part]
    layout: Part
    size: str = "half"  # of the page's width: third, half or whole


@dataclass(frozen=True)
class Section:
    """One with neither a figure nor a table is left out."""

    title: str
    text: str = ""
    figures: list[Figure] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # with its header
    drawings: list[tuple[str, str]] = field(default_factory=list)  # captions, and the images' addresses


def plain(text: object) -> str:
    """plotly.js reads tags in any text."""
    return html.escape(str(text), quote=False)


def axis(spec: Spec, name: str, prefix: str = "") -> Part:
    declared = spec.declared(name)
    is_label = name in spec.inputs and spec.inputs[name].is_label
    kind = "category" if is_label else "log" if declared.scale == "log" else "linear"
    decades = {"dtick": 1} if declared.bounds and declared.bounds[1] >= 100 * declared.bounds[0] else {}
    ticks = {"minorloglabels": "complete", "exponentformat": "e", **decades} if kind == "log" else {}
    return titled(prefix + spec.title(name), type=kind, **ticks)


def titled(title: str, **more: Any) -> Part:
    return {"title": {"text": plain(title)}, **more}


def axes(spec: Spec, x: str, y: str) -> Part:
    return {"xaxis": axis(spec, x), "yaxis": axis(spec, y)}


def hidden_axis(low: float, high: float) -> Part:
    """For traces with `yaxis="y2"`, which share a plot but not its scale."""
    return {"yaxis2": {"overlaying": "y", "range": [low, high], "visible": False}}


def error_bars(found: Mapping[str, Any], **style: Any) -> Part:
    """Of predictions, from their medians to the ends of their intervals."""
    return {
        "array": listed(found["high"] - found["median"]),
        "arrayminus": listed(found["median"] - found["low"]),
        **style,
    }


def scatter(name: str, x: Iterable[Any], y: Iterable[Any], mode: str = "markers", **style: Any) -> Part:
    return {"type": "scatter", "name": plain(name), "mode": mode, "x": listed(x), "y": listed(y), **style}


def band(x: Sequence[Any], low: Iterable[float], high: Iterable[float], colour: str) -> Part:
    outline = scatter(
        "90% interval", [*x, *x[::-1]], [*low, *list(high)[::-1]], "lines", fill="toself", hoverinfo="skip"
    )
    return outline | {"line": {"width": 0}, "fillcolor": f"{colour}30"}


def of_trials(spec: Spec, name: str, trials: list[Trial], x: Iterable[Any], y: Iterable[Any], **marker: Any) -> Part:
    """Markers that show their trials when hovered over."""

    def hover(trial: Trial) -> str:
        names = (name for name in (*spec.identity[:8], *spec.objectives) if name in trial)
        return f"trial {trial['trial']}<br>" + "<br>".join(plain(describe(trial, [name], spec)) for name in names)

    marker = ({"size": 7, "opacity": 0.85} if len(trials) < 300 else {"size": 4, "opacity": 0.5}) | marker
    return scatter(name, x, y, marker=marker, text=list(map(hover, trials)), hoverinfo="text")


def column(trials: list[Trial], name: str) -> list[Any]:
    return [trial[name] for trial in trials]


def colour_bar(spec: Spec, name: str, values: Any) -> tuple[list[Any], Part]:
    """The values to colour by, and the keys that show their scale. The bright end is the good one."""
    logged = spec.results[name].scale == "log"
    goal = spec.objectives[name].goal if name in spec.objectives else "maximize"
    title = {"text": plain(("log₁₀ " if logged else "") + spec.title(name)), "side": "right"}
    with np.errstate(all="ignore"):
        shown = listed(np.log10(values) if logged else values)
    return shown, {
        "colorscale": SCALE,
        "reversescale": goal == "minimize",
        "colorbar": {"title": title, "thickness": 12},
    }


def listed(values: Iterable[Any]) -> list[Any]:
    def one(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return listed(value)
        if value is None or isinstance(value, str):
            return value and plain(value)
        return significant(value, 7) if np.isfinite(value) else None

    return list(map(one, values))
