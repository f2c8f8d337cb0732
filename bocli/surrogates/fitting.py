"""Fitting the model of one outcome, from its own results at each fidelity, its prior and related campaigns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.ledger.related import Related
from bocli.spec.outcomes import Outcome
from bocli.spec.schema import Level
from bocli.surrogates.catalog import SurrogateBuilder
from bocli.surrogates.cokriging import CoKriging, Stage, UntriedLevel, level_inputs, level_posteriors
from bocli.surrogates.dataset import SUCCESS, Dataset
from bocli.surrogates.link import estimate_link
from bocli.surrogates.physical_prior import fit_prior
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import FeatureLayout, TrainingData
from bocli.surrogates.transforms import OutcomeTransform, candidate_transforms

Z90 = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class OutcomeModel:
    surrogate: Surrogate
    transform: OutcomeTransform  # at the target fidelity
    cheaper_transforms: dict[Level, OutcomeTransform]  # of the named levels that have a scale of their own
    calibration: float  # a factor of the sd of a measurement at the target
    link: float  # the share of the variance at the target that the cheapest fidelity accounts for

    def transform_at(self, level: Level) -> OutcomeTransform:
        return self.cheaper_transforms.get(level, self.transform)


def fit_outcome(data: Dataset, name: str, surrogate: str) -> OutcomeModel | None:
    """None where there is nothing to fit it to."""
    spec, outcome, related, own = data.spec, data.outcome(name), data.related(name), data.training_data(name)
    if not (len(own) or related) or (name == SUCCESS and not data.has_failures):
        return None
    rng = np.random.default_rng([spec.seed, len(own)])
    builder = SurrogateBuilder(data.problem.plugins.get(surrogate, surrogate), rng)
    fitted = [_fit_related(data, name, other, builder) for other in related]
    stages, transforms = [stage for stage, _ in fitted], {number: each for number, (_, each) in enumerate(fitted)}
    has_formulas = any(parameter.type == "formula" for parameter in spec.inputs.values())
    builder = replace(builder, with_trees=bool(spec.candidates) or has_formulas or len(own) > defaults.MOST_CONDITIONED)

    # A continuous fidelity is a feature of one model, and what fails at one level is taken to fail at all.
    levels, cheapest = [spec.target] if spec.fidelity_range or name == SUCCESS else spec.levels, len(related)

    def stage_of(X: Tensor) -> Tensor:
        return cheapest + (X[..., -1] * (len(levels) - 1)).round().clamp(0, len(levels) - 1).long()

    numbers = stage_of(own.X)
    highest = int(numbers.max()) if len(own) else 0
    prior = _fit_physical_prior(data, outcome, own.take(numbers == highest), rng)

    def split(X: Tensor) -> tuple[Tensor, Tensor]:
        features = X[..., : len(data.layout.groups)]
        return torch.cat([features, prior(X)], dim=-1) if prior else features, stage_of(X)

    def link_at(level: Level) -> float:
        """By the stages that have been fitted so far."""
        if len(spec.levels) == 1 or name == SUCCESS or cheapest not in transforms:
            return defaults.ASSUMED_LINK
        return estimate_link(data, own, level, CoKriging(stages, split), transforms[cheapest])

    calibration = 1.0
    for number, level in enumerate(levels, start=cheapest):
        results, sources, calibration = own.take(numbers == number), tuple(transforms), 1.0
        if not _can_be_fitted(outcome, results, is_last_chance=not sources and number == highest):
            stages.append(Stage(UntriedLevel(has_source=bool(sources)), slice(None), sources[-1:]))
            continue
        features, has_cheaper = split(results.X)[0], max(sources, default=-1) >= cheapest
        X = level_inputs(slice(None), sources, features, level_posteriors(stages, features))
        is_linked = has_cheaper and link_at(level) >= defaults.WEAK_LINK
        layout = FeatureLayout(
            data.layout.groups, data.layout.ordered, len(sources) + bool(prior), has_cheaper, is_linked
        )
        below = transforms[sources[-1]] if sources else None
        model, transforms[number] = builder.fit(outcome, replace(results, X=X, layout=layout), below)
        stages.append(Stage(model, slice(None), sources))
        calibration = interval_calibration(model, transforms[number].transform(results.Y))

    # A level without a model of its own is on the scale of the one that it follows.
    cheaper = {
        level: transforms[max(up_to_it)]
        for number, level in enumerate(levels[:-1], start=cheapest)
        if (up_to_it := [each for each in transforms if each <= number])
    }
    whole = stages[0].model if len(stages) == 1 and not prior and not spec.fidelities else CoKriging(stages, split)
    return OutcomeModel(whole, transforms[max(transforms)], cheaper, calibration, link_at(spec.target))


def _can_be_fitted(outcome: Outcome, results: TrainingData, *, is_last_chance: bool) -> bool:
    """One or two equal results have no spread to set a scale by. More of them do say that the outcome is flat."""
    if outcome.is_binary or is_last_chance:
        return len(results) > 0
    return len(results.Y.unique()) > 1 or len(results) > 2


def interval_calibration(model: Surrogate, Y: Tensor) -> float:
    """The factor under which 90% of the held-out results Y fall in their intervals. With few, it stays near 1."""
    if not (held := model.held_out):
        return 1.0
    errors = ((Y[:, None] - held.mean).abs() / (held.variance + held.noise).sqrt())[held.mean.isfinite()]
    if not (count := len(errors)):
        return 1.0
    return float((errors.quantile(0.9).clamp_min(1e-3) / Z90) ** (count / (count + defaults.CALIBRATION_PRIOR_TRIALS)))


def _fit_related(data: Dataset, name: str, other: Related, builder: SurrogateBuilder) -> tuple[Stage, OutcomeTransform]:
    """On the inputs that both campaigns have."""
    trials = [trial for trial in other.trials if name in trial]
    columns = torch.as_tensor(np.flatnonzero(data.encoder.columns_within(other.inputs)), device=data.device)
    layout = FeatureLayout(data.layout.groups[columns].unique(return_inverse=True)[1], data.layout.ordered[columns])
    X = data.tensor(data.encoder.encode(data.space.points(trials)))[:, columns]
    Y = data.tensor([trial[name] for trial in trials])
    ours, theirs = data.spec.results[name], other.results[name]
    # The other campaign's goal says which way is up, if it has one.
    outcome = theirs if type(theirs) is type(ours) else ours.model_copy(update={"type": theirs.type})
    model, transform = builder.fit(outcome.model_copy(update={"prior": None}), TrainingData(X, Y, 0 * Y, layout))
    return Stage(model, columns, ()), transform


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
