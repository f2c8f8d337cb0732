"""Parallel coordinates out of ordinary lines. plotly's own need WebGL, and cannot be saved as SVG."""

from typing import Any, NamedTuple

import numpy as np

from bocli.insight.report.figure import Figure, Part, Section, colour_bar, column, plain, scatter
from bocli.spec.schema import Spec
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, Trial

MOST_LINES = 600
_VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e8d800")


class Lines(NamedTuple):
    label: str
    trials: list[Trial]
    colour: str
    width: float


def landscape_section(record: Record, inputs: list[str]) -> Section:
    """`inputs` are in order of importance."""
    spec, name, title = record.spec, next(iter(record.spec.objectives)), "Trials across the parameters"
    names = [n for n in inputs if not spec.inputs[n].is_label or len({t.get(n) for t in record.trials.values()}) <= 20]
    names = [*names[:10], name]
    trials = [t for t in record.results(*OBSERVED) if t.get("fidelity") == spec.target and t.keys() >= {*names}]
    if len(trials) < 2 or len(names) < 2:
        return Section(title)
    values, keys = colour_bar(spec, name, np.array(column(trials, name), dtype=float))
    numbers = np.array(values, dtype=float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    shares = np.nan_to_num((numbers - low) / (high - low or 1))
    groups = [Lines("", [], colour, 1.2) for colour in _VIRIDIS]
    for trial, share in zip(trials, 1 - shares if keys["reversescale"] else shares, strict=True):
        groups[int(share * 7.999)].trials.append(trial)
    figure = parallel("Each trial is a line, coloured by its result", spec, names, groups)
    scale = {"color": [low], "cmin": low, "cmax": high, "showscale": True, **keys}
    figure.data.append(scatter("", [None], [None], marker=scale, showlegend=False))
    return Section(title, figures=[figure])


def parallel(title: str, spec: Spec, names: list[str], groups: list[Lines]) -> Figure:
    everything, places = [trial for group in groups for trial in group.trials], list(range(len(names)))
    heights = {name: _heights(spec, name, sorted(set(column(everything, name)))) for name in names}
    data = []
    for label, trials, colour, width in groups:
        some = trials[:: len(trials) * len(groups) // (2 * MOST_LINES) + 1]
        y = [height for trial in some for height in (*(heights[name][trial[name]] for name in names), None)]
        is_crowded = len(everything) > 150 and len(some) > 20
        style: Part = {"line": {"color": colour, "width": width}, "opacity": 0.4 if is_crowded else 0.85}
        style |= {"hoverinfo": "skip", "showlegend": bool(label)}
        data.append(scatter(label, [*places, None] * len(some), y, "lines", **style))
    ticks = {"tickvals": places, "ticktext": [plain(spec.title(name)) for name in names], "gridcolor": "#555"}
    layout = {
        "xaxis": ticks | {"range": [-0.35, len(names) - 0.65], "showline": False},
        "yaxis": {"visible": False, "range": [-0.1, 1.1]},
        "annotations": [note for place, name in enumerate(names) for note in _notes(place, heights[name])],
    }
    return Figure(title, data, layout, "whole")


def _heights(spec: Spec, name: str, values: list[Any]) -> dict[Any, float]:
    """From 0 to 1, for values in order."""
    spots = np.arange(len(values)) if isinstance(values[0], str) else np.array(values)
    if spec.declared(name).scale == "log" and values[0] > 0:
        spots = np.log(spots)
    return dict(zip(values, (spots - spots[0]) / (np.ptp(spots) or 1), strict=True))


def _notes(place: int, heights: dict[Any, float]) -> list[Part]:
    """Every label, or the two ends of a range of numbers."""
    if isinstance(low := min(heights), str):
        marks = {label: (label[:16], 0) for label in heights}
    else:
        marks = {value: (f"{value:.3g}", shift) for value, shift in ((low, -11), (max(heights), 11))}
    style = {"x": place, "showarrow": False, "bgcolor": "#ffffffcc"}
    return [style | {"y": heights[key], "text": plain(text), "yshift": shift} for key, (text, shift) in marks.items()]
