"""The results in the order that they came, and the best so far."""

from itertools import accumulate, cycle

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
    column,
    hidden_axis,
    of_trials,
    scatter,
    titled,
)
from bocli.ledger.budget import Account
from bocli.ledger.progress import measure_of_progress, progress
from bocli.ledger.recipes import identity
from bocli.ledger.summary import Summary
from bocli.spec.schema import Spec
from bocli.store.record import Record
from bocli.store.trial import ENDED, OBSERVED, Trial


def progress_section(record: Record, summary: Summary) -> Section:
    spec, trials = record.spec, record.results(*ENDED)
    scales = {"trial": column(trials, "trial")} if trials else {}
    if trials and (spec.fidelities or any("trial_cost" in trial for trial in trials)):
        scales["cost so far"] = list(accumulate(map(Account(record).cost_of, trials)))
    curve, (name, *others), figures = progress(spec, summary.contenders), spec.objectives, []
    for title, scale in scales.items():
        place = dict(zip(scales["trial"], scale, strict=True))
        data = [] if others else _results(summary, trials, place)
        if curve:
            x = [*(place[trial["trial"]] for trial in summary.contenders), max(scale)]
            label, line = "hypervolume" if others else "best so far", {"shape": "hv", "color": "#222"}
            data.append(scatter(label, x, [*curve, curve[-1]], "lines", line=line))
        ticks = {"dtick": 1} if title == "trial" and len(trials) < 10 else {}
        y = titled(measure_of_progress(spec)) if others else axis(spec, name)
        layout = {"xaxis": titled(title, **ticks), "yaxis": y} | hidden_axis(0, 1)
        size = "half" if len(scales) > 1 else "whole"
        figures.append(Figure(f"By {title.split()[0]}", data + _without_a_height(spec, trials, place), layout, size))
    return Section("Progress", figures=figures)


def _results(summary: Summary, trials: list[Trial], place: dict[int, float]) -> list[Part]:
    """Of a lone objective: a trace for those that count, one for each cheap level, and one for the infeasible."""
    spec, counted = summary.spec, {identity(summary.spec, recipe) for recipe in summary.contenders}
    (name,) = spec.objectives
    groups: dict[str, list[Trial]] = {}
    for trial in (trial for trial in trials if name in trial and trial["status"] in OBSERVED):
        if (level := trial.get("fidelity")) != spec.target:
            label = "lower fidelity" if spec.fidelity_range else str(level)
        else:
            label = str(level or "result") if identity(spec, trial) in counted else "not feasible"
        groups.setdefault(label, []).append(trial)
    data, colours = [], cycle(PALETTE[1:])
    for label, group in groups.items():
        if group[0].get("fidelity") != spec.target:
            style = {"color": next(colours), "symbol": "diamond"}
        else:
            style = {"color": BLUE} if identity(spec, group[0]) in counted else {"color": GREY, "symbol": "circle-open"}
        data.append(of_trials(spec, label, group, [place[t["trial"]] for t in group], column(group, name), **style))
    return data


def _without_a_height(spec: Spec, trials: list[Trial], place: dict[int, float]) -> list[Part]:
    """Marks along the foot of the plot."""
    failed = [trial for trial in trials if trial["status"] == "failed"]
    cheap = [trial for trial in trials if len(spec.objectives) > 1 and trial.get("fidelity") != spec.target]
    data = []
    for label, group, colour, symbol in (("failed", failed, RED, "x"), ("lower fidelity", cheap, ORANGE, "diamond")):
        if x := [place[trial["trial"]] for trial in group]:
            marks = of_trials(spec, label, group, x, [0.03] * len(x), color=colour, symbol=symbol)
            data.append(marks | {"yaxis": "y2"})
    return data
