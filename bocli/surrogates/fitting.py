"""Fitting the model of one outcome, from its own results at each fidelity, its prior and related campaigns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.ledger.outliers import Outlier
from bocli.ledger.related import Related
from bocli.spec.inputs import MATERIALS
from bocli.spec.outcomes import Outcome
from bocli.spec.schema import Level
from bocli.surrogates.calibration import Calibration, calibrate
from bocli.surrogates.catalog import SurrogateBuilder
from bocli.surrogates.cliffs import SetApart, beyond_cliffs, discounted
from bocli.surrogates.cokriging import CoKriging, Stage, UntriedLevel, level_inputs, level_posteriors
from bocli.surrogates.dataset import SUCCESS, Dataset
from bocli.surrogates.fitted import Fitted
from bocli.surrogates.link import estimate_link
from bocli.surrogates.physical_prior import fit_prior
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import FeatureLayout, TrainingData
from bocli.surrogates.transforms import OutcomeTransform, candidate_transforms


@dataclass(frozen=True)
class OutcomeModel:
    surrogate: Surrogate
    transform: OutcomeTransform  # at the target fidelity
    cheaper_transforms: dict[Level, OutcomeTransform]  # of the named levels that have a scale of their own
    calibration: Calibration  # at the target
    link: float  # the share of the variance at the target that the cheapest fidelity accounts for
    fits: dict[Level, Fitted]  # of the levels that have a model of their own
    outliers: dict[int, Outlier] = field(default_factory=dict)  # that it lacks, by their places in the dataset
    apart: SetApart | None = None  # the results that it lacks, and that predictions have to follow

    def transform_at(self, level: Level) -> OutcomeTransform:
        return self.cheaper_transforms.get(level, self.transform)

    @cached_property
    def unseen(self) -> dict[float, float]:
        """For each physical bound that a detection limit hides: the width of the gap between the two."""
        data = [fitted.data for fitted in self.fits.values()][-1:]
        ends = zip((-1, 1), self.transform.outcome.bounds or (), strict=False)
        return {b: float((d.Y[d.sides == s] - b).abs().min()) for s, b in ends for d in data if (d.sides == s).any()}

    @property
    def discounted(self) -> Surrogate:
        """Of an objective, for the search."""
        if not self.apart:
            return self.surrogate
        return discounted(self.surrogate, self.apart, self.transform, self.discounted_range)

    @property
    def discounted_range(self) -> tuple[float, float]:
        """On the latent scale: a little wider than that of the results which are not set apart."""
        if not self.apart or not self.fits:
            return -math.inf, math.inf
        low, high = list(self.fits.values())[-1].targets.aminmax()
        return float(low) - defaults.DISCOUNTED_SHORTFALL, float(high) + defaults.DISCOUNTED_SHORTFALL


def fit_outcome(data: Dataset, name: str, surrogate: str) -> OutcomeModel | None:
    """None where there is nothing to fit it to."""
    outcome, own = data.outcome(name), data.training_data(name)
    if not (len(own) or data.related(name)) or (name == SUCCESS and not data.has_failures):
        return None
    rng, levels = np.random.default_rng([data.spec.seed, len(own)]), _levels(data, name)
    is_beyond, numbers = torch.zeros_like(own.Y, dtype=torch.bool), _level_numbers(own.X, levels)
    for number in range(len(levels)):
        is_beyond[numbers == number] = beyond_cliffs(outcome, own.take(numbers == number))
    main = own.take(~is_beyond)
    has_materials = any(parameter.type in MATERIALS for parameter in data.spec.inputs.values())
    builder = SurrogateBuilder(data.problem.plugins.get(surrogate, surrogate), rng, has_materials=has_materials)
    model = _fit_levels(data, name, main, builder)
    outliers = data.outliers_of(name) | {
        place: Outlier(data.trials[place], name, "neighbours" if is_surrounded else "trend", expected)
        for fitted in model.fits.values()
        for place, expected, is_surrounded in fitted.surprises
    }
    places = [place for place, outlier in outliers.items() if outlier.may_be_true]
    lone = data.readings(data.X[places], name, (data.trials[place] for place in places))
    main = main.take(~torch.isin(main.places, main.places.new_tensor(list(outliers))))
    return replace(model, outliers=outliers, apart=SetApart.of(outcome, main, own.take(is_beyond), lone, rng))


def _levels(data: Dataset, name: str) -> list[Level]:
    """A continuous fidelity is a feature of one model, and what fails at one level is taken to fail at all."""
    return [data.spec.target] if data.spec.fidelity_range or name == SUCCESS else data.spec.levels


def _level_numbers(X: Tensor, levels: list[Level]) -> Tensor:
    return (X[..., -1] * (len(levels) - 1)).round().clamp(0, len(levels) - 1).long()


def _fit_levels(data: Dataset, name: str, own: TrainingData, builder: SurrogateBuilder) -> OutcomeModel:
    """The related campaigns, and then the levels from the cheapest up, each given those before it."""
    spec, outcome, related, levels = data.spec, data.outcome(name), data.related(name), _levels(data, name)
    fitted = [_fit_related(data, name, other, builder) for other in related]
    stages, transforms = [stage for stage, _ in fitted], {number: each for number, (_, each) in enumerate(fitted)}
    builder = replace(
        builder, with_trees=bool(spec.candidates) or builder.has_materials or len(own) > defaults.MOST_CONDITIONED
    )

    cheapest = len(related)
    numbers = cheapest + _level_numbers(own.X, levels)
    highest = int(numbers.max()) if len(own) else 0
    prior = _fit_physical_prior(data, outcome, own.take(numbers == highest), builder.rng)

    def split(X: Tensor) -> tuple[Tensor, Tensor]:
        features = X[..., : len(data.layout.groups)]
        return torch.cat([features, prior(X)], dim=-1) if prior else features, cheapest + _level_numbers(X, levels)

    def link_at(level: Level) -> float:
        """By the stages that have been fitted so far."""
        if len(spec.levels) == 1 or name == SUCCESS or cheapest not in transforms:
            return defaults.ASSUMED_LINK
        return estimate_link(data, own, level, CoKriging(stages, split), transforms[cheapest])

    fits: dict[Level, Fitted] = {}
    for number, level in enumerate(levels, start=cheapest):
        results, sources = own.take(numbers == number), tuple(transforms)
        if not _can_be_fitted(outcome, results, is_last_chance=not sources and number == highest):
            stages.append(Stage(UntriedLevel(has_source=bool(sources)), slice(None), sources[-1:]))
            continue
        features, has_cheaper = split(results.X)[0], max(sources, default=-1) >= cheapest
        X = level_inputs(slice(None), sources, features, level_posteriors(stages, features))
        is_linked = has_cheaper and link_at(level) >= defaults.WEAK_LINK
        count = len(sources) + bool(prior)
        layout = replace(data.layout, sources=count, has_cheaper_fidelity=has_cheaper, is_linked=is_linked)
        below = transforms[sources[-1]] if sources else None
        fits[level] = builder.fit(outcome, replace(results, X=X, layout=layout), below)
        stages.append(Stage(fits[level].model, slice(None), sources))
        transforms[number] = fits[level].transform

    # A level without a model of its own is on the scale of the one that it follows.
    cheaper = {
        level: transforms[max(up_to_it)]
        for number, level in enumerate(levels[:-1], start=cheapest)
        if (up_to_it := [each for each in transforms if each <= number])
    }
    whole = stages[0].model if len(stages) == 1 and not prior and not spec.fidelities else CoKriging(stages, split)
    calibration = calibrate(fits[spec.target]) if spec.target in fits else Calibration()
    return OutcomeModel(whole, transforms[max(transforms)], cheaper, calibration, link_at(spec.target), fits)


def _can_be_fitted(outcome: Outcome, results: TrainingData, *, is_last_chance: bool) -> bool:
    """One or two equal results have no spread to set a scale by. More of them do say that the outcome is flat."""
    if outcome.is_binary or is_last_chance:
        return len(results) > 0
    return len(results.Y.unique()) > 1 or len(results) > 2


def _fit_related(data: Dataset, name: str, other: Related, builder: SurrogateBuilder) -> tuple[Stage, OutcomeTransform]:
    """On the inputs that both campaigns have. It is only a guide, so a result beyond a cliff counts as the edge."""
    trials = [trial for trial in other.trials if name in trial]
    columns = torch.as_tensor(np.flatnonzero(data.encoder.columns_within(other.inputs)), device=data.device)
    layout = FeatureLayout(data.layout.groups[columns].unique(return_inverse=True)[1], data.layout.ordered[columns])
    results = data.readings(data.tensor(data.encoder.encode(data.space.points(trials)))[:, columns], name, trials)
    ours, theirs = data.spec.results[name], other.results[name]
    # The other campaign's goal says which way is up, if it has one.
    outcome = theirs if type(theirs) is type(ours) else ours.model_copy(update={"type": theirs.type})
    Y = results.Y.clamp(*results.Y[~beyond_cliffs(outcome, results)].aminmax())
    fitted = builder.fit(outcome.model_copy(update={"prior": None}), replace(results, Y=Y, layout=layout))
    return Stage(fitted.model, columns, ()), fitted.transform


def _fit_physical_prior(
    data: Dataset, outcome: Outcome, results: TrainingData, rng: np.random.Generator
) -> Callable[[Tensor], Tensor] | None:
    """From X to the prior's prediction, `... x q x 1`. An outcome that is computed from the inputs is its own prior."""
    exact = outcome.expression and data.spec.inputs.keys() >= {*outcome.expression.names} and not outcome.is_binary
    if not (formula := outcome.expression if exact else outcome.prior) or len(results.Y.unique()) < 3:
        return None
    values = candidate_transforms(outcome, results.Y)[0].oriented(results.Y).cpu().numpy()
    fitted = fit_prior(formula, data.inputs_at(results.X, formula.names), values, log=outcome.scale == "log", rng=rng)
    numeric = [data.encoder.columns[n].start for n in formula.names if n in data.space.index.keys() - data.space.labels]

    def evaluate(X: Tensor) -> Tensor:
        rows = X.flatten(end_dim=-2)
        return data.tensor(fitted(data.inputs_at(rows, formula.names)) + np.zeros(len(rows))).view(*X.shape[:-1], 1)

    def differentiable(X: Tensor) -> Tensor:
        """Expressions are evaluated in NumPy, so the gradient is by finite differences."""
        found = value = evaluate(X)
        for column in numeric if X.requires_grad else ():
            stepped = X.detach().clone()
            stepped[..., column] += 1e-6
            found = found + (evaluate(stepped) - value) / 1e-6 * (X - X.detach())[..., [column]]
        return found

    return differentiable
