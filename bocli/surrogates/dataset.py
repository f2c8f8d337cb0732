"""A campaign's trials as tensors, and the encoding of any other points."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bocli import defaults
from bocli.device import choose_device, chunk_size, computing
from bocli.ledger.outliers import Outlier, find_outliers
from bocli.ledger.recipes import batch_numbers, has_batch_effects
from bocli.ledger.related import Related
from bocli.problem import Problem
from bocli.space.encoder import Encoder
from bocli.space.space import Points
from bocli.spec.outcomes import Objective, Outcome
from bocli.spec.schema import Level
from bocli.store.cells import Limit
from bocli.store.limits import extent
from bocli.store.trial import ENDED, OBSERVED, Trial
from bocli.surrogates.training_data import FeatureLayout, TrainingData

SUCCESS = "status"  # the outcome "the trial does not fail", under a name that no user's outcome can have


class Dataset:
    """X has the encoder's columns and, in a campaign with fidelities, a last one for the level."""

    def __init__(self, problem: Problem, device: str | None) -> None:
        self.problem, self.space, self.spec = problem, problem.space, problem.spec
        self.trials = [trial for trial in problem.trials if trial["status"] in ENDED]
        self._size = len(self.trials), len(self.space.pool or ())
        self.device = choose_device(device, *self._size)
        self.points = self.space.points(self.trials)
        self.encoder = Encoder(self.space, problem.descriptions, self.points)
        groups, ordered = self.encoder.groups, self.encoder.ordered
        if self.spec.fidelity_range:  # which is one more feature, where named levels each have a model
            groups, ordered = np.append(groups, groups.max() + 1), np.append(ordered, True)
        has_molecules = any(description.molecules for description in problem.descriptions.values())
        self.layout = FeatureLayout(
            self.tensor(groups).long(),
            self.tensor(ordered).bool(),
            views=self.encoder.weighted,
            has_molecules=has_molecules,
        )

    def computing(self) -> AbstractContextManager[None]:
        return computing(*self._size)

    @cached_property
    def chunk_size(self) -> int:
        if self.spec.strategy.surrogate == "gp" or self.problem.plugins:  # whose memory is quadratic in a chunk
            return defaults.CPU_CHUNK
        return chunk_size(self.device, len(self.trials), len(self.spec.results))

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(np.asarray(values, dtype=float), device=self.device)

    def encode(self, points: Points, level: Level = None) -> Tensor:
        """`N x d`, at the target unless another level is given. An unknown condition gets a typical value."""
        return self.at_level(self.tensor(self.encoder.encode(self.typical(points))), level)

    def encode_trials(self, rows: Sequence[Trial]) -> Tensor:
        """Each at its own level."""
        return self._at_own_levels(self.encoder.encode(self.typical(self.space.points(rows))), rows)

    def at_level(self, X: Tensor, level: Level = None) -> Tensor:
        """The same points, `... x d` with or without a level, at this one or else at the target."""
        if not self.spec.fidelities:
            return X
        return torch.cat([X[..., : len(self.encoder.ordered)], torch.full_like(X[..., :1], self._code(level))], dim=-1)

    def inputs_at(self, X: Tensor, names: Collection[str]) -> dict[str, Points]:
        """The inputs among `names` at `N x d` points, in the user's units, as expressions take them."""
        return self.space.values(self.encoder.decode(X.detach().cpu().numpy(), names), names)

    def outcome(self, name: str) -> Outcome:
        return Objective(goal="maximize", type="binary") if name == SUCCESS else self.spec.results[name]

    def training_data(self, name: str) -> TrainingData:
        """The trials that measured an outcome, at any level, but for the `outliers`."""
        if name == SUCCESS:
            return TrainingData.exact(self.X, self.tensor([t["status"] != "failed" for t in self.trials]), self.layout)
        wrong = self.outliers_of(name)
        results = {place: trial for place, trial in self.results(name).items() if place not in wrong}
        places = self.tensor(list(results)).long()
        data = self.readings(self.X[places], name, results.values())
        has_batches = has_batch_effects(self.spec, self.trials) and not self.outcome(name).is_binary
        return replace(data, places=places, batches=self.batches[places] if has_batches else data.batches)

    def readings(self, X: Tensor, name: str, trials: Iterable[Trial]) -> TrainingData:
        """The results of these trials, with their standard errors and limits."""
        is_computed = name in self.spec.computed
        rows = [_reading(trial[name], trial.get(f"{name}_sem", 0), is_computed=is_computed) for trial in trials]
        Y, errors, sides = self.tensor(rows).view(-1, 3).T
        return replace(TrainingData.exact(X, Y, self.layout), Yvar=errors**2, sides=sides)

    @cached_property
    def outliers(self) -> list[Outlier]:
        """Those that show without a model."""
        return find_outliers(self.spec, [trial for trial in self.trials if trial["status"] in OBSERVED])

    def outliers_of(self, name: str) -> dict[int, Outlier]:
        """By their places in `trials`. A computed outcome has those of what it is computed from."""
        sources = self.spec.measured_for(name)
        found = {id(outlier.trial): outlier for outlier in self.outliers if outlier.name in sources}
        return (
            {place: found[id(trial)] for place, trial in self.results(name).items() if id(trial) in found}
            if found
            else {}
        )

    @cached_property
    def batches(self) -> Tensor:
        """A number for the batch of each of `trials`."""
        return self.tensor(batch_numbers(self.spec, self.trials)).long()

    @cached_property
    def X(self) -> Tensor:
        """Of `trials`. A condition that one of them lacks gets the mean of the others."""
        return self._at_own_levels(self.encoder.encode(self.points), self.trials)

    def results(self, name: str) -> dict[int, Trial]:
        """The trials that measured an outcome, by their places in `trials`."""
        return {row: trial for row, trial in enumerate(self.trials) if name in trial and trial["status"] in OBSERVED}

    def at_target(self, name: str) -> list[int]:
        """The places of those at the target fidelity."""
        return [row for row, trial in self.results(name).items() if trial.get("fidelity") == self.spec.target]

    def sound_at_target(self, name: str) -> list[int]:
        """The same, without limits and `outliers`: the numbers that a formula or a score can go by."""
        wrong = self.outliers_of(name)
        return [
            row for row in self.at_target(name) if row not in wrong and not isinstance(self.trials[row][name], Limit)
        ]

    def related(self, name: str) -> list[Related]:
        """The related campaigns that say something about an outcome."""
        usable = (other for other in self.problem.related if self.encoder.columns_within(other.inputs).any())
        return [other for other in usable if len({trial[name] for trial in other.trials if name in trial}) > 1]

    def is_informative(self, name: str) -> bool:
        """Whether results that differ, at one level or in a related campaign, give a search something to go on."""
        trials, named = self.results(name).values(), not self.spec.fidelity_range
        results = {(named and trial.get("fidelity"), extent(trial[name])) for trial in trials}
        return len(results) > len({level for level, _ in results}) or bool(self.related(name))

    def objectives_to_search(self) -> list[str]:
        """The informative ones. If there are none, failures are still something to learn from."""
        return list(filter(self.is_informative, self.spec.objectives)) or [SUCCESS] * self.has_failures

    @cached_property
    def has_failures(self) -> bool:
        return any(trial["status"] == "failed" for trial in self.trials)

    def typical(self, points: Points) -> Points:
        """With a middling value of those seen for each condition that is NaN."""
        return np.where(np.isnan(points), self.scenarios[len(self.scenarios) // 2], points)

    @cached_property
    def scenarios(self) -> Points:
        """Trials that span the conditions seen: the middles of equal slices along the direction of most variance."""
        columns = slice(len(self.spec.settings), -1)
        whole = self.points[np.isfinite(self.points[:, columns]).all(axis=1)]
        if not (conditions := whole[:, columns]).size:
            return np.full((1, self.points.shape[1]), np.nan)
        scaled = (conditions - conditions.mean(axis=0)) / conditions.std(axis=0).clip(1e-12)
        order = np.argsort(scaled @ np.linalg.svd(scaled, full_matrices=False)[2][0], kind="stable")
        middles = (np.arange(defaults.CONDITION_SCENARIOS) + 0.5) / defaults.CONDITION_SCENARIOS
        scenarios = np.full((len(middles), whole.shape[1]), np.nan)
        scenarios[:, columns] = conditions[order[(middles * len(order)).astype(int)]]
        return scenarios

    def _at_own_levels(self, features: Points, rows: Sequence[Trial]) -> Tensor:
        levels = [[self._code(row.get("fidelity")) for row in rows]] if self.spec.fidelities else []
        return self.tensor(np.column_stack([features, *levels]))

    def _code(self, level: Level) -> float:
        """From 0 to 1."""
        level = self.spec.target if level is None else level
        if self.spec.fidelity_range and (bounds := self.spec.fidelity_range[1].bounds):
            return (float(level or 0) - bounds[0]) / (bounds[1] - bounds[0])
        return self.spec.levels.index(level) / max(len(self.spec.levels) - 1, 1)


def _reading(value: float, error: float, *, is_computed: bool) -> tuple[float, float, int]:
    """The value, its standard error and its side. What is computed from a limit may be known to a narrow interval."""
    if not isinstance(value, Limit):
        return value, error, 0
    if is_computed and math.isfinite(width := value.high - value.low):
        return value.low + width / 2, width / math.sqrt(12), 0
    return value, 0, 1 if value.side == ">" else -1
