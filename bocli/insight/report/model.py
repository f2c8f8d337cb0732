"""The sections that show what the model believes, and how far to trust it."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from bocli.insight.explanation import Explanation
from bocli.insight.report.figure import (
    BLUE,
    GREEN,
    GREY,
    RED,
    Figure,
    Part,
    Section,
    axis,
    band,
    colour_bar,
    listed,
    of_trials,
    plain,
    scatter,
    titled,
)
from bocli.insight.validation import HeldOut, results_of
from bocli.models.beliefs import Beliefs
from bocli.models.prediction import median, predict
from bocli.space.space import Points
from bocli.store.columns import Trial

MOST_SLICES = 6
MOST_LABELS = 24
_NEXT = {"color": RED, "symbol": "triangle-up", "size": 11, "line": {"color": "white", "width": 1}}


class Cuts:
    """Lines and planes through one trial, the best so far."""

    def __init__(
        self, beliefs: Beliefs, centre: Trial, upcoming: list[Trial], worth: Callable[[Points], Points] | None
    ) -> None:
        self.beliefs, self.spec, self.space = beliefs, beliefs.spec, beliefs.space
        self.trial, self.centre, self.upcoming, self.worth = centre, beliefs.space.points([centre]), upcoming, worth
        self.mixed = {part: mixture for mixture in self.spec.mixtures.values() for part in mixture.parts}

    def along(self, explanation: Explanation) -> Section | None:
        name = explanation.outcome
        inputs = [
            effect.input for effect in explanation.effects if 1 < len(self._range(effect.input, 2)) <= MOST_LABELS
        ]
        text = f"One input changes and the others stay as in trial {self.trial['trial']}."
        text += " The other parts of a mixture keep their proportions." * bool(self.mixed)
        text += " The acquisition, scaled to each plot, is how much a trial there would be worth." * bool(self.worth)
        figures = [self._slice(name, each) for each in inputs[:MOST_SLICES]]
        return Section(f"The model of {name}", text, figures + self._maps(explanation)) if figures else None

    def _slice(self, name: str, varied: str) -> Figure:
        values = self._range(varied, 60)
        points = self._through({varied: values})
        found, labels = predict(self.beliefs, name, self.beliefs.at(points)), self.space.labels.get(varied)
        x: list[Any] = [labels[int(code)] for code in values] if labels else list(values)
        mean, low, high = found["median"], found["low"], found["high"]
        if labels:
            errors = {"array": listed(high - mean), "arrayminus": listed(mean - low), "color": BLUE}
            data = [scatter("prediction, 90% interval", x, mean, marker={"color": BLUE, "size": 8}, error_y=errors)]
        else:
            data = [band(x, low, high, BLUE), scatter("prediction", x, mean, "lines", line={"color": BLUE})]
        if self.worth and varied in self.spec.settings:
            scores = self.worth(points)
            style = {
                "line": {"color": GREEN, "dash": "dot"},
                "marker": {"color": GREEN, "symbol": "square-open"},
                "yaxis": "y2",
            }
            data.append(
                scatter("acquisition", x, np.exp(scores - scores.max()), "markers" if labels else "lines", **style)
            )
        if upcoming := [trial for trial in self.upcoming if varied in trial]:
            data.append(
                of_trials(self.spec, "next", upcoming, [t[varied] for t in upcoming], [0] * len(upcoming), **_NEXT)
                | {"yaxis": "y2"}
            )
        layout = {
            "xaxis": axis(self.spec, varied),
            "yaxis": axis(self.spec, name, "chance of " * self.spec.results[name].is_binary),
        }
        return Figure(
            f"Along {varied}",
            data,
            layout | {"yaxis2": {"overlaying": "y", "range": [-0.1, 2.5], "visible": False}},
            "third",
        )

    def _maps(self, explanation: Explanation) -> list[Figure]:
        name, order = explanation.outcome, [effect.input for effect in explanation.effects]
        trials = [self.beliefs.trials[row] for row in results_of(self.beliefs, name)][-400:]
        numbers = [
            each
            for each in order
            if each in self.spec.parameters and each not in self.space.labels and len(self._range(each, 2)) > 1
        ]
        figures = [self._contour(name, *numbers[:2], trials=trials)] if len(numbers) > 1 else []
        triples = ([part for part in order if part in mixture.parts][:3] for mixture in self.spec.mixtures.values())
        return figures + [self._ternary(name, parts, trials) for parts in triples if len(parts) == 3]

    def _contour(self, name: str, x: str, y: str, *, trials: list[Trial]) -> Figure:
        across, up = self._range(x, 36), self._range(y, 36)
        points = self._through(dict(zip((x, y), (grid.ravel() for grid in np.meshgrid(across, up)), strict=True)))
        heights, keys = colour_bar(
            self.spec, name, median(self.beliefs, name, self.beliefs.at(points)).reshape(len(up), -1)
        )
        data = [
            {
                "type": "contour",
                "name": "prediction",
                "x": listed(across),
                "y": listed(up),
                "z": heights,
                "line": {"width": 0},
                **keys,
            }
        ]
        for label, group, style in self._overlays(trials):
            data.append(of_trials(self.spec, label, group, [t[x] for t in group], [t[y] for t in group], **style))
        return Figure(f"Over {x} and {y}", data, {"xaxis": axis(self.spec, x), "yaxis": axis(self.spec, y)})

    def _ternary(self, name: str, parts: list[str], trials: list[Trial]) -> Figure:
        mixture, steps = self.mixed[parts[0]], 40
        shares = np.array([(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]) / steps
        amounts = dict.fromkeys(mixture.parts, 0 * shares[:, 0]) | dict(
            zip(parts, shares.T * mixture.total, strict=True)
        )
        heights, keys = colour_bar(self.spec, name, median(self.beliefs, name, self.beliefs.at(self._through(amounts))))
        marker = {"color": heights, "size": 11, "symbol": "hexagon", "showscale": True, **keys}
        data: list[Part] = [
            {
                "name": "prediction",
                "marker": marker,
                "showlegend": False,
                **dict(zip("abc", map(listed, shares.T), strict=True)),
            }
        ]
        for label, group, style in self._overlays(trials):
            if near := [trial for trial in group if sum(trial[part] for part in parts) >= 0.8 * mixture.total]:
                corners = {corner: [trial[part] for trial in near] for corner, part in zip("abc", parts, strict=True)}
                data.append(of_trials(self.spec, label, near, [], [], **style) | corners)
        axes = {f"{corner}axis": titled(self.spec.title(part)) for corner, part in zip("abc", parts, strict=True)}
        data = [trace | {"type": "scatterternary", "mode": "markers"} for trace in data]
        title = f"Mixtures of {', '.join(parts)}" + " alone" * (len(mixture.parts) > 3)
        return Figure(
            title, data, {"ternary": {"sum": mixture.total, **axes}, "margin": {"t": 60, "b": 50, "l": 50, "r": 20}}
        )

    def _overlays(self, trials: list[Trial]) -> list[tuple[str, list[Trial], Part]]:
        tried: Part = {"color": "white", "size": 5, "line": {"color": "#222", "width": 1}}
        return [
            (label, group, style)
            for label, group, style in (("trials", trials, tried), ("next", self.upcoming, _NEXT))
            if group
        ]

    def _range(self, name: str, count: int) -> Points:
        parameter, column = self.spec.inputs[name], self.space.index[name]
        if name in self.space.labels:
            return np.arange(len(self.space.labels[name]), dtype=float)
        pooled: Any = self.space.pool_points[:, column] if self.space.pool else []
        known = np.array(parameter.bounds or parameter.numbers or [*pooled, *self.beliefs.seen.points[:, column]])
        known = known[known > 0 if parameter.scale == "log" else np.isfinite(known)]
        spacing = np.geomspace if parameter.scale == "log" else np.linspace
        values = spacing(known.min(), known.max(), count) if len(known) else known
        return np.unique(values.round() if parameter.type == "integer" else values)

    def _through(self, changes: dict[str, Points]) -> Points:
        points = self.centre.repeat(len(next(iter(changes.values()))), axis=0)
        for name, values in changes.items():
            points[:, self.space.index[name]] = values
            if (
                others := [self.space.index[part] for part in self.mixed[name].parts if part not in changes]
                if name in self.mixed
                else []
            ):
                shares = self.centre[0, others] + 1e-12
                points[:, others] = (self.mixed[name].total - values)[:, None] * shares / shares.sum()
        return points


def trust_section(checks: list[HeldOut]) -> Section | None:
    figures, sentences = [], []
    for check in checks:
        spec, name, scores, found = check.spec, check.name, check.scores(), check.predicted
        figures_of = (
            f"accuracy {scores['accuracy']:.0%}"
            if "accuracy" in scores
            else f"RMSE {scores['rmse']:.3g}, R² {scores['r2']:.2f}"
        )
        sentences.append(f"The model of {name} {check.verdict()} ({figures_of}).")
        ideal: Part = {"line": {"color": GREY, "dash": "dash"}, "hoverinfo": "skip"}
        if spec.results[name].is_binary:
            slices = np.array_split(found["mean"].argsort(), min(8, len(check.trials) // 2))
            claimed, seen = ([column[rows].mean() for rows in slices] for column in (found["mean"], check.measured))
            titles = f"predicted chance of {name}", "share of trials with it"
        else:
            ends, few = [check.measured.min(), check.measured.max()], len(check.trials) <= 100
            errors = {
                "array": listed(found["high"] - found["median"]),
                "arrayminus": listed(found["median"] - found["low"]),
                "color": f"{BLUE}40",
                "width": 0,
            }
            marks = of_trials(
                spec,
                "trials",
                [{"trial": number} for number in check.trials],
                check.measured,
                found["median"],
                color=BLUE,
            )
            data = [scatter("ideal", ends, ends, "lines", **ideal), marks | ({"error_y": errors} if few else {})]
            figures.append(
                Figure(
                    f"{name}: held-out predictions",
                    data,
                    {"xaxis": axis(spec, name, "measured "), "yaxis": axis(spec, name, "predicted ")},
                )
            )
            claimed = np.linspace(0.05, 0.95, 19).tolist()
            seen = [np.mean(abs(found["z"]) <= NormalDist().inv_cdf((1 + level) / 2)) for level in claimed]
            titles = "width of the interval", "share of trials inside it"
        data = [
            scatter("ideal", [0, 1], [0, 1], "lines", **ideal),
            scatter("found", claimed, seen, "lines+markers", line={"color": BLUE}),
        ]
        figures.append(
            Figure(
                f"{name}: calibration",
                data,
                {"xaxis": titled(titles[0], tickformat=".0%"), "yaxis": titled(titles[1], tickformat=".0%")},
            )
        )
    text = " ".join(["Each trial is predicted by a model that has not seen its point.", *sentences])
    return Section("How far to trust the model", text, figures) if figures else None


def importance_section(beliefs: Beliefs, explanations: list[Explanation], poor: set[str]) -> Section | None:
    figures, sentences = [], []
    for each in explanations:
        effects = each.effects[:12][::-1]
        bars: Part = {
            "type": "bar",
            "orientation": "h",
            "name": "effect",
            "marker": {"color": GREY if each.outcome in poor else BLUE},
        }
        bars |= {"x": listed(e.size for e in effects), "y": [plain(e.input) for e in effects]}
        bars |= {
            "text": [plain(e.direction[:48]) for e in effects],
            "textposition": "auto",
            "textangle": 0,
            "width": 0.6,
        }
        layout = {
            "xaxis": titled(f"mean effect on {beliefs.spec.title(each.outcome)}"),
            "yaxis": {"type": "category"},
            "showlegend": False,
        }
        figures.append(Figure(f"What {each.outcome} depends on", [bars], layout))
        if each.outcome in poor:
            sentences.append(
                f"The model of {each.outcome} is too poor, or has too few trials, for this to be believed yet."
            )
        elif each.pairs:
            sentences.append(
                f"For {each.outcome}, the strongest interaction is between {each.pairs[0][0]} and {each.pairs[0][1]}."
            )
    return (
        Section("What matters", " ".join(["Mean sizes of Shapley values.", *sentences]), figures) if figures else None
    )
