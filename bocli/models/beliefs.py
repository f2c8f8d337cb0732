"""All the models of a campaign, fitted to its trials when first asked for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bocli.ledger.related import Related
from bocli.models.catalog import Recipe
from bocli.models.ladder import Ladder, Rung
from bocli.models.prior import fit_prior
from bocli.models.process import MOST_EXACT
from bocli.models.surrogate import Forecast, Layout
from bocli.models.warp import Warp, warps
from bocli.space.encoder import Encoder
from bocli.space.space import Points, Space
from bocli.spec.execution import SurrogateName
from bocli.spec.outcomes import Outcome
from bocli.spec.schema import Level
from bocli.store.columns import Trial

log = logging.getLogger(__name__)

WORKS = "status"  # the outcome "the trial does not fail", under a name that no user's outcome can have
CHUNK = 512  # candidates at a time, so that the work stays in the processor's cache
SCENARIOS = 3  # of the conditions seen, to average over


class Sites(NamedTuple):
    """Points, each at a fidelity: the index of a named level, or the value of a continuous one."""

    points: Points
    levels: Points

    def take(self, rows: slice | Sequence[int] | np.ndarray) -> "Sites":
        return Sites(self.points[rows], self.levels[rows])

    @classmethod
    def join(cls, parts: Sequence["Sites"]) -> "Sites":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class OutcomeModel:
    ladder: Ladder
    warp: Warp  # of the target level
    prior: Callable[[Points], Points] | None
    targets: Tensor  # the latent values that the top rung was fitted to


class Beliefs:
    def __init__(
        self,
        space: Space,
        trials: list[Trial],
        related: list[Related],
        device: torch.device,
        surrogate: SurrogateName | None = None,
    ) -> None:
        self.space, self.spec, self.related, self.device = space, space.spec, related, device
        self.trials = [trial for trial in trials if trial["status"] in ("completed", "partial", "failed")]
        self.seen = self.sites(self.trials)
        self.encoder = Encoder(space, self.seen.points)
        self.surrogate = surrogate or self.spec.strategy.surrogate
        self._models: dict[str, OutcomeModel | None] = {}
        extra = bool(self.spec.fidelity_range)
        groups = np.concatenate([self.encoder.groups, [self.encoder.groups.max() + 1] * extra]).astype(int)
        ordered = np.concatenate([self.encoder.ordered, [True] * extra]).astype(bool)
        self._layout = Layout(torch.as_tensor(groups, device=device), torch.as_tensor(ordered, device=device))

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(np.asarray(values, dtype=float), device=self.device)

    def sites(self, rows: Sequence[Trial]) -> Sites:
        codes = [self._code(row.get("fidelity", self.spec.target)) for row in rows]
        return Sites(self.space.points(rows), np.array(codes, dtype=float))

    def at(self, points: Points, level: Level = None) -> Sites:
        """At the target level, unless another is given."""
        return Sites(points, np.full(len(points), self._code(self.spec.target if level is None else level)))

    def model(self, name: str) -> OutcomeModel | None:
        """None where there are no results to fit it to."""
        if name not in self._models:
            log.debug("Fitting a model of %s", "failures" if name == WORKS else name)
            self._models[name] = self._fit(name)
        return self._models[name]

    def has_lessons(self, name: str) -> bool:
        """Whether results that differ, at one level or in a related campaign, give a search something to go on."""
        results = {
            (trial.get("fidelity"), trial[name])
            for trial in self.trials
            if name in trial and trial["status"] != "failed"
        }
        levels = 1 if self.spec.fidelity_range else len({level for level, _ in results})
        return len(results) > levels or bool(self.sources(name))

    def fitted(self, name: str) -> OutcomeModel:
        model = self.model(name)
        assert model
        return model

    def forecast(self, names: Sequence[str], sites: Sites, anchors: Sites | None = None) -> Forecast:
        """k x N, on the latent scales. Conditions that are NaN are averaged over the values seen."""
        each = []
        for scenario in (
            self._scenarios if np.isnan(sites.points).any() else self._scenarios[len(self._scenarios) // 2 :][:1]
        ):
            theirs = self.inputs(names, sites.take(slice(0)) if anchors is None else anchors, scenario)
            chunks = []
            for start in range(0, 1 if anchors is sites else len(sites.points), CHUNK):
                ours = (
                    theirs
                    if anchors is sites
                    else self.inputs(names, sites.take(slice(start, start + CHUNK)), scenario)
                )
                ladders = (self.fitted(name).ladder for name in names)
                chunks.append(Forecast.stack([m.forecast(*xs) for m, *xs in zip(ladders, ours, theirs, strict=True)]))
            each.append(Forecast.join(chunks))
        return each[0] if len(each) == 1 else Forecast._make(part.mean(dim=0) for part in Forecast.stack(each))

    def inputs(self, names: Sequence[str], sites: Sites, scenario: Points | None = None) -> list[Tensor]:
        """What each outcome's ladder takes: the features, its physical model's prediction if any, and the rung."""
        points = sites.points if scenario is None else np.where(np.isnan(sites.points), scenario, sites.points)
        features = self._features(Sites(points, sites.levels))
        return [self._with_rung(features, points, self.fitted(name).prior, self._rungs(name, sites)) for name in names]

    def typical(self, points: Points) -> Points:
        """With a middling value of those seen for each condition that is NaN."""
        middle = self._scenarios[len(self._scenarios) // 2]
        return points if middle is None else np.where(np.isnan(points), middle, points)

    def _with_rung(
        self, features: Tensor, points: Points, prior: Callable[[Points], Points] | None, rungs: Points
    ) -> Tensor:
        return torch.column_stack([features, *([self.tensor(prior(points))] if prior else []), self.tensor(rungs)])

    def _features(self, sites: Sites) -> Tensor:
        features = self.encoder(sites.points)
        if self.spec.fidelity_range and (bounds := self.spec.fidelity_range[1].bounds):
            features = np.column_stack([features, (sites.levels - bounds[0]) / (bounds[1] - bounds[0])])
        return self.tensor(features)

    def _code(self, level: Level) -> float:
        return self.spec.levels.index(level) if isinstance(level, str) else level or 0.0

    def sources(self, name: str) -> list[Related]:
        return [other for other in self.related if len({trial[name] for trial in other.trials if name in trial}) > 1]

    def _named_levels(self, name: str) -> int:
        """A recipe that fails at one level is taken to fail at all."""
        return 1 if self.spec.fidelity_range or name == WORKS else len(self.spec.levels)

    def _rungs(self, name: str, sites: Sites) -> Points:
        return np.asarray(len(self.sources(name)) + sites.levels * (self._named_levels(name) > 1))

    @cached_property
    def _scenarios(self) -> list[Points | None]:
        """Rows that span the conditions seen: the middles of equal slices along the direction that they vary most."""
        conditions = self.seen.points[:, len(self.spec.settings) : -1]
        if not conditions.shape[1] or not len(whole := self.seen.points[np.isfinite(conditions).all(axis=1)]):
            return [None]
        conditions = whole[:, len(self.spec.settings) : -1]
        scaled = (conditions - conditions.mean(axis=0)) / conditions.std(axis=0).clip(1e-12)
        order = np.argsort(scaled @ np.linalg.svd(scaled, full_matrices=False)[2][0], kind="stable")
        return list(whole[order[((np.arange(SCENARIOS) + 0.5) / SCENARIOS * len(order)).astype(int)]])

    def _fit(self, name: str) -> OutcomeModel | None:
        spec, trials = self.spec, self.trials
        outcome = Outcome(type="binary") if name == WORKS else spec.results[name]
        if name == WORKS:
            values = np.array([trial["status"] != "failed" for trial in trials], dtype=float)
        else:
            values = np.array([np.nan if t["status"] == "failed" else t.get(name, np.nan) for t in trials], dtype=float)
        known = np.isfinite(values)
        if not (known.any() or self.sources(name)) or (name == WORKS and values.all()):
            return None
        rng = np.random.default_rng([spec.seed, int(known.sum())])
        formulas = any(parameter.type == "formula" for parameter in spec.inputs.values())
        recipe = Recipe(self.surrogate, rng, rugged=bool(spec.candidates) or formulas or known.sum() > MOST_EXACT)
        ladder = Ladder([self._source_rung(name, other, replace(recipe, rugged=False)) for other in self.sources(name)])
        errors = np.array([trial.get(f"{name}_sem", 0) for trial in trials], dtype=float)
        rungs, top = self._rungs(name, self.seen), len(ladder.rungs) + self._named_levels(name) - 1
        prior = self._fit_prior(outcome, values, known & (rungs == rungs[known].max(initial=0)), rng)
        x = self._with_rung(self._features(self.seen), self.seen.points, prior, rungs)
        targets = x[:0, 0]
        for number in range(len(ladder.rungs), top + 1):
            rows = known & (rungs == number)
            below = tuple(index for index, rung in enumerate(ladder.rungs) if rung.model)
            stand_in = Rung(None, ladder.rungs[below[-1]].warp if below else None, slice(None), below[-1:])
            enough = outcome.is_binary or len(set(values[rows])) > 1
            if not rows.any() or not (enough or (not below and number == rungs[known].max())):
                ladder.rungs.append(stand_in)
                continue
            inputs = Ladder([*ladder.rungs, replace(stand_in, hints=below)]).climb(x[self.tensor(rows) > 0])[0][-1]
            layout = replace(
                self._layout,
                hints=len(below) + bool(prior),
                vouched=any(index >= len(self.sources(name)) for index in below),
            )
            results = self.tensor(values[rows])
            model, warp = recipe.fit(outcome, inputs, results, self.tensor(errors[rows]), layout, stand_in.warp)
            ladder.rungs.append(Rung(model, warp, slice(None), below))
            targets = warp.latent(results)
        warp_of_target = ladder.rungs[-1].warp
        assert warp_of_target
        return OutcomeModel(ladder, warp_of_target, prior, targets)

    def _source_rung(self, name: str, other: Related, recipe: Recipe) -> Rung:
        trials = [trial for trial in other.trials if name in trial]
        columns = torch.as_tensor(np.flatnonzero(self.encoder.columns_within(other.inputs)), device=self.device)
        if not len(columns):
            return Rung(None, None, columns, ())
        layout = Layout(self._layout.groups[columns].unique(return_inverse=True)[1], self._layout.ordered[columns])
        x, values = self._features(self.sites(trials))[:, columns], self.tensor([trial[name] for trial in trials])
        ours, theirs = self.spec.results[name], other.results[name]
        # The other campaign's goal says which way is up, if it has one.
        outcome = theirs if type(theirs) is type(ours) else ours.model_copy(update={"type": theirs.type})
        return Rung(*recipe.fit(outcome.model_copy(update={"prior": None}), x, values, 0 * values, layout), columns, ())

    def _fit_prior(
        self, outcome: Outcome, values: Points, rows: np.ndarray, rng: np.random.Generator
    ) -> Callable[[Points], Points] | None:
        exact = (
            outcome.expression and self.spec.inputs.keys() >= set(outcome.expression.names) and not outcome.is_binary
        )
        if not (formula := outcome.expression if exact else outcome.prior) or len(set(values[rows])) < 3:
            return None
        gains = warps(outcome, self.tensor(values[rows]))[0].gain(self.tensor(values[rows])).cpu().numpy()

        def inputs(points: Points) -> dict[str, np.ndarray]:
            return self.space.values(self.typical(points), formula.names)

        predict = fit_prior(formula, inputs(self.seen.points[rows]), gains, log=outcome.scale == "log", rng=rng)
        return lambda points: predict(inputs(points)) + np.zeros(len(points))
