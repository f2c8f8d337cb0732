"""The sections that show the trials themselves."""

from itertools import accumulate, combinations
from typing import Any

import numpy as np

from bocli.insight.report.figure import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    Figure,
    Part,
    Section,
    axis,
    colour_bar,
    of_trials,
    plain,
    scatter,
    titled,
)
from bocli.ledger.budget import Account
from bocli.ledger.standing import ranked
from bocli.ledger.summary import Hypervolume, Summary, progress, shown
from bocli.spec.schema import Spec
from bocli.store.columns import Trial
from bocli.store.record import Record

MOST_LINES = 600
_VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e8d800")


def table(spec: Spec, header: list[str], trials: list[Trial]) -> list[list[str]]:
    names = [name for name in header if any(name in trial for trial in trials)]
    return [list(map(spec.title, names)), *([shown(name, trial.get(name), spec) for name in names] for trial in trials)]


def best_section(summary: Summary) -> Section | None:
    spec, several = summary.spec, len(summary.spec.objectives) > 1
    best = (
        [summary.knee, *(t for t in summary.best if t is not summary.knee)]
        if summary.knee
        else ranked(spec, summary.contenders)[:5]
    )
    text = f"The Pareto front has {len(summary.best)} trials, of which the knee is listed first." if several else ""
    return (
        Section("Best trials", text, table=table(spec, ["trial", *spec.identity, *spec.results], best[:10]))
        if best
        else None
    )


def progress_section(record: Record, summary: Summary) -> Section | None:
    spec, account, trials = record.spec, Account(record), record.rows("completed", "partial", "failed")
    if not trials:
        return None
    scales = {"trial": {trial["trial"]: trial["trial"] for trial in trials}}
    if spec.fidelities or any("trial_cost" in trial for trial in trials):
        scales["cost so far"] = dict(zip(scales["trial"], accumulate(map(account.cost_of, trials)), strict=True))
    curve, (name, *others) = progress(spec, summary.contenders), spec.objectives
    counted, figures = {trial["trial"] for trial in summary.contenders}, []
    for title, place in scales.items():
        groups: dict[str, list[Trial]] = {}
        for trial in (trial for trial in trials if name in trial and trial["status"] != "failed" and not others):
            level = shown("fidelity", trial.get("fidelity"), spec) if not spec.fidelity_range else "lower fidelity"
            cheap = trial.get("fidelity") != spec.target
            groups.setdefault(
                level if cheap else str(spec.target or "result") if trial["trial"] in counted else "not feasible", []
            ).append(trial)
        data, cheap_colours = [], iter(PALETTE[1:] * len(groups))
        for label, group in groups.items():
            style = (
                {"color": BLUE}
                if group[0]["trial"] in counted
                else {"color": GREY, "symbol": "circle-open"}
                if label == "not feasible"
                else {"color": next(cheap_colours), "symbol": "diamond"}
            )
            data.append(
                of_trials(spec, label, group, [place[t["trial"]] for t in group], [t[name] for t in group], **style)
            )
        if curve:
            ends = [*(place[trial["trial"]] for trial in summary.contenders), max(place.values())]
            data.append(
                scatter(
                    "hypervolume" if others else "best so far",
                    ends,
                    [*curve, curve[-1]],
                    "lines",
                    line={"shape": "hv", "color": "#222"},
                )
            )
        marks = {
            "failed": [t for t in trials if t["status"] == "failed"],
            "lower fidelity": [t for t in trials if others and t.get("fidelity") != spec.target],
        }
        for (label, group), colour, symbol in zip(marks.items(), (RED, ORANGE), ("x", "diamond"), strict=True):
            if group:
                data.append(
                    of_trials(
                        spec,
                        label,
                        group,
                        [place[t["trial"]] for t in group],
                        [0.03] * len(group),
                        color=colour,
                        symbol=symbol,
                    )
                    | {"yaxis": "y2"}
                )
        whole = {"dtick": 1} if title == "trial" and len(trials) < 10 else {}
        layout = {
            "xaxis": titled(title, **whole),
            "yaxis": titled("share of today's hypervolume") if others else axis(spec, name),
        }
        figures.append(
            Figure(
                f"By {title.split()[0]}",
                data,
                layout | {"yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False}},
                "half" if len(scales) > 1 else "whole",
            )
        )
    return Section("Progress", figures=figures)


def front_section(summary: Summary) -> Section | None:
    spec, knee = summary.spec, summary.knee
    if not knee:
        return None
    on_front = {trial["trial"] for trial in summary.best}
    rest = [trial for trial in summary.contenders if trial["trial"] not in on_front]
    volume = Hypervolume(spec, summary.contenders)(summary.best)
    text = (
        f"No other trial beats these {len(on_front)} in every objective. Their hypervolume is {volume:.3f}, with each "
        "objective scaled from its worst result (0) to its best (1), and measured from its threshold or else from -0.1."
    )
    if len(spec.objectives) > 3:
        lines = [
            ("other trials", rest, GREY, 0.7),
            ("front", summary.best, BLUE, 1.2),
            (f"knee: trial {knee['trial']}", [knee], RED, 3),
        ]
        return Section("Pareto front", text, [_parallel("Each trial is a line", spec, list(spec.objectives), lines)])
    groups: list[tuple[str, list[Trial], Part]] = [
        ("other trials", rest, {"color": GREY}),
        ("front", summary.best, {"color": BLUE, "size": 8}),
        (f"knee: trial {knee['trial']}", [knee], {"color": RED, "size": 15, "symbol": "star"}),
    ]
    figures = [
        Figure(
            f"{y} against {x}",
            [
                of_trials(spec, label, group, [t[x] for t in group], [t[y] for t in group], **style)
                for label, group, style in groups
                if group
            ],
            {"xaxis": axis(spec, x), "yaxis": axis(spec, y)},
            "half" if len(spec.objectives) == 2 else "third",
        )
        for x, y in combinations(spec.objectives, 2)
    ]
    return Section("Pareto front", text, figures)


def landscape_section(record: Record, inputs: list[str]) -> Section | None:
    """`inputs` are in order of importance."""
    spec, name = record.spec, next(iter(record.spec.objectives))
    names = [n for n in inputs if not spec.inputs[n].is_label or len({t.get(n) for t in record.trials.values()}) <= 20][
        :10
    ]
    trials = [
        t
        for t in record.rows("completed", "partial")
        if t.get("fidelity") == spec.target and t.keys() >= {name, *names}
    ]
    if len(trials) < 2 or not names:
        return None
    values, keys = colour_bar(spec, name, np.array([trial[name] for trial in trials], dtype=float))
    numbers = np.array(values, dtype=float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    shares = np.nan_to_num((numbers - low) / (high - low or 1))
    bins = ((1 - shares if keys["reversescale"] else shares) * 7.999).astype(int)
    lines = [
        ("", [t for t, its in zip(trials, bins, strict=True) if its == number], colour, 1.2)
        for number, colour in enumerate(_VIRIDIS)
    ]
    figure = _parallel("Each trial is a line, coloured by its result", spec, [*names, name], lines)
    figure.data.append(
        scatter(
            "",
            [None],
            [None],
            marker={"color": [low], "cmin": low, "cmax": high, "showscale": True, **keys},
            showlegend=False,
        )
    )
    return Section("Trials across the parameters", figures=[figure])


def _parallel(title: str, spec: Spec, names: list[str], groups: list[tuple[str, list[Trial], str, float]]) -> Figure:
    """Parallel coordinates out of ordinary lines. plotly's own need WebGL, and cannot be saved as SVG."""
    trials = [trial for _, group, _, _ in groups for trial in group]
    heights, notes = [], []
    for place, name in enumerate(names):
        distinct = sorted({trial[name] for trial in trials})
        declared, is_label = spec.declared(name), isinstance(distinct[0], str)
        spots = (
            np.arange(len(distinct))
            if is_label
            else np.log(distinct)
            if declared.scale == "log" and distinct[0] > 0
            else np.array(distinct)
        )
        heights.append(dict(zip(distinct, (spots - spots[0]) / (np.ptp(spots) or 1), strict=True)))
        for value in distinct if is_label else {distinct[0], distinct[-1]}:
            text = plain(value[:16] if is_label else f"{value:.3g}")
            shift = 0 if is_label else 11 if value == distinct[-1] else -11
            notes.append(
                {
                    "x": place,
                    "y": heights[-1][value],
                    "text": text,
                    "showarrow": False,
                    "yshift": shift,
                    "bgcolor": "#ffffffcc",
                }
            )
    data, faint = [], len(trials) > 150
    for label, group, colour, width in groups:
        some = group[:: len(group) * len(groups) // (2 * MOST_LINES) + 1]
        y: list[Any] = [
            height for trial in some for height in (*(h[trial[n]] for n, h in zip(names, heights, strict=True)), None)
        ]
        style = {"line": {"color": colour, "width": width}, "opacity": 0.4 if faint and len(some) > 20 else 0.85}
        data.append(
            scatter(
                label,
                [*range(len(names)), None] * len(some),
                y,
                "lines",
                hoverinfo="skip",
                showlegend=bool(label),
                **style,
            )
        )
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [plain(spec.title(name)) for name in names],
        "gridcolor": "#555",
    }
    layout = {
        "xaxis": ticks | {"range": [-0.35, len(names) - 0.65], "showline": False},
        "yaxis": {"visible": False, "range": [-0.1, 1.1]},
    }
    return Figure(title, data, layout | {"annotations": notes}, "whole")
