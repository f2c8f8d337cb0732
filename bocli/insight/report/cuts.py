"""What the model believes, along lines and over planes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bocli.insight.explanation import Explanation
from bocli.insight.report.figure import (
    BLUE,
    GREEN,
    RED,
    Figure,
    Part,
    Section,
    axes,
    axis,
    band,
    colour_bar,
    column,
    error_bars,
    hidden_axis,
    listed,
    of_trials,
    scatter,
    titled,
)
from bocli.predictions import median, predict
from bocli.space.space import Points
from bocli.store.trial import Trial
from bocli.surrogates.models import Models

MOST_SLICES = 6
MOST_LABELS = 24
_ACQUISITION: Part = {"line": {"color": GREEN, "dash": "dot"}, "marker": {"color": GREEN, "symbol": "square-open"}}
_TRIED: Part = {"color": "white", "size": 5, "line": {"color": "#222", "width": 1}}
_NEXT: Part = {"color": RED, "symbol": "triangle-up", "size": 11, "line": {"color": "white", "width": 1}}


class Cuts:
    """Lines and planes through one trial, the best so far."""

    def __init__(
        self, models: Models, centre: Trial, upcoming: list[Trial], worth: Callable[[Points], Points] | None
    ) -> None:
        self.models, self.spec, self.space = models, models.data.spec, models.data.space
        self.trial, self.centre, self.upcoming, self.worth = centre, models.data.space.points([centre]), upcoming, worth
        self.mixed = {part: mixture for mixture in self.spec.mixtures.values() for part in mixture.parts}

    def along(self, explanation: Explanation) -> Section:
        name, order = explanation.outcome, [effect.input for effect in explanation.effects]
        varied = [each for each in order if 1 < len(self._range(each, 2)) <= MOST_LABELS]
        text = f"One input changes and the others stay as in trial {self.trial['trial']}."
        text += " The other parts of a mixture keep their proportions." * bool(self.mixed)
        text += " The acquisition, scaled to each plot, is how much a trial there would be worth." * bool(self.worth)
        figures = [self._slice(name, each) for each in varied[:MOST_SLICES]]
        numbers = [each for each in varied if each in self.spec.parameters and each not in self.space.labels]
        figures += [self._contour(name, *numbers[:2])] if len(numbers) > 1 else []
        triples = ([part for part in order if part in mixture.parts][:3] for mixture in self.spec.mixtures.values())
        figures += [self._ternary(name, parts) for parts in triples if len(parts) == 3]
        return Section(f"The model of {name}", text, figures)

    def _slice(self, name: str, varied: str) -> Figure:
        points = self._through({varied: (values := self._range(varied, 60))})
        found, labels = predict(self.models, name, points), self.space.labels.get(varied)
        x: list[Any] = labels or list(values)
        if labels:
            marker, bars = {"color": BLUE, "size": 8}, error_bars(found, color=BLUE)
            data = [scatter("prediction, 90% interval", x, found["median"], marker=marker, error_y=bars)]
        else:
            line = scatter("prediction", x, found["median"], "lines", line={"color": BLUE})
            data = [band(x, found["low"], found["high"], BLUE), line]
        if self.worth and varied in self.spec.settings:
            scores, mode = self.worth(points), "markers" if labels else "lines"
            data.append(scatter("acquisition", x, np.exp(scores - scores.max()), mode, yaxis="y2", **_ACQUISITION))
        if upcoming := [trial for trial in self.upcoming if varied in trial]:
            marks = of_trials(self.spec, "next", upcoming, column(upcoming, varied), [0] * len(upcoming), **_NEXT)
            data.append(marks | {"yaxis": "y2"})
        prefix = "chance of " if self.spec.results[name].is_binary else ""
        layout = {"xaxis": axis(self.spec, varied), "yaxis": axis(self.spec, name, prefix)} | hidden_axis(-0.1, 2.5)
        return Figure(f"Along {varied}", data, layout, "third")

    def _contour(self, name: str, x: str, y: str) -> Figure:
        across, up = self._range(x, 36), self._range(y, 36)
        found = self._median(name, {x: np.tile(across, len(up)), y: up.repeat(len(across))})
        heights, keys = colour_bar(self.spec, name, found.reshape(len(up), -1))
        grid = {"x": listed(across), "y": listed(up), "z": heights}
        data = [{"type": "contour", "name": "prediction", "line": {"width": 0}, **grid, **keys}]
        for label, group, style in self._overlays(name):
            data.append(of_trials(self.spec, label, group, column(group, x), column(group, y), **style))
        return Figure(f"Over {x} and {y}", data, axes(self.spec, x, y))

    def _ternary(self, name: str, parts: list[str]) -> Figure:
        mixture, corners, steps = self.mixed[parts[0]], dict(zip("abc", parts, strict=True)), 40
        shares = np.array([(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]).T / steps
        amounts = dict.fromkeys(mixture.parts, 0 * shares[0]) | dict(zip(parts, shares * mixture.total, strict=True))
        heights, keys = colour_bar(self.spec, name, self._median(name, amounts))
        marker = {"color": heights, "size": 11, "symbol": "hexagon", "showscale": True, **keys}
        grid = dict(zip(corners, map(listed, shares), strict=True))
        data: list[Part] = [{"name": "prediction", "marker": marker, "showlegend": False, **grid}]
        for label, group, style in self._overlays(name):
            if near := [trial for trial in group if sum(trial[part] for part in parts) >= 0.8 * mixture.total]:
                places = {corner: column(near, part) for corner, part in corners.items()}
                data.append(of_trials(self.spec, label, near, [], [], **style) | places)
        titles = {f"{corner}axis": titled(self.spec.title(part)) for corner, part in corners.items()}
        layout = {"ternary": {"sum": mixture.total, **titles}, "margin": {"t": 60, "b": 50, "l": 50, "r": 20}}
        title = f"Mixtures of {', '.join(parts)}" + " alone" * (len(mixture.parts) > 3)
        return Figure(title, [trace | {"type": "scatterternary", "mode": "markers"} for trace in data], layout)

    def _overlays(self, name: str) -> list[tuple[str, list[Trial], Part]]:
        tried = [self.models.data.trials[row] for row in self.models.data.at_target(name)[-400:]]
        return [overlay for overlay in (("trials", tried, _TRIED), ("next", self.upcoming, _NEXT)) if overlay[1]]

    def _median(self, name: str, changes: dict[str, Points]) -> Points:
        return median(self.models, name, self._through(changes))

    def _range(self, name: str, count: int) -> Points:
        parameter, index = self.spec.inputs[name], self.space.index[name]
        if name in self.space.labels:
            return np.arange(len(self.space.labels[name]), dtype=float)
        pooled: Any = self.space.pool_points[:, index] if self.space.pool else []
        known = np.array(parameter.bounds or parameter.numbers or [*pooled, *self.models.data.points[:, index]])
        known = known[known > 0 if parameter.scale == "log" else np.isfinite(known)]
        spacing = np.geomspace if parameter.scale == "log" else np.linspace
        values = spacing(known.min(), known.max(), count) if len(known) else known
        return np.unique(values.round() if parameter.type == "integer" else values)

    def _through(self, changes: dict[str, Points]) -> Points:
        points = self.centre.repeat(len(next(iter(changes.values()))), axis=0)
        for name, values in changes.items():
            points[:, self.space.index[name]] = values
            parts = self.mixed[name].parts if name in self.mixed else ()
            if others := [self.space.index[part] for part in parts if part not in changes]:
                shares = self.centre[0, others] + 1e-12
                points[:, others] = (self.mixed[name].total - values)[:, None] * shares / shares.sum()
        return points
