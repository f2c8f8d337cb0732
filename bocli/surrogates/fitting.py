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
from bocli.spec.schema import Level as Fidelity
from bocli.surrogates.catalog import SurrogateBuilder
from bocli.surrogates.cokriging import CoKriging, Level, UntriedLevel, level_inputs, level_posteriors
from bocli.surrogates.dataset import SUCCESS, Dataset
from bocli.surrogates.prior import fit_prior
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import FeatureLayout, TrainingData
from bocli.surrogates.transforms import OutcomeTransform, candidate_transforms

Z90 = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class OutcomeModel:
    surrogate: Surrogate
    transform: OutcomeTransform  # at the target fidelity
    cheaper_transforms: dict[Fidelity, OutcomeTransform]  # of the named levels that have a scale of their own
    calibration: float  # a factor of the sd of a measurement at the target

    def transform_at(self, level: Fidelity) -> OutcomeTransform:
        return self.cheaper_transforms.get(level, self.transform)


def fit_outcome(data: Dataset, name: str, surrogate: str) -> OutcomeModel | None:
    """None where there is nothing to fit it to."""
    spec, outcome, related, own = data.spec, data.outcome(name), data.related(name), data.training_data(name)
    if not (len(own) or related) or (name == SUCCESS and not data.has_failures):
        return None
    rng = np.random.default_rng([spec.seed, len(own)])
    builder = SurrogateBuilder(data.problem.plugins.get(surrogate, surrogate), rng)
    fitted = [_fit_related(data, name, other, builder) for other in related]
    levels, transforms = [level for level, _ in fitted], {number: each for number, (_, each) in enumerate(fitted)}
    has_formulas = any(parameter.type == "formula" for parameter in spec.inputs.values())
    builder = replace(builder, with_trees=bool(spec.candidates) or has_formulas or len(own) > defaults.MOST_CONDITIONED)

    # A continuous fidelity is a feature of one model, and what fails at one level is taken to fail at all.
    fidelities = [spec.target] if spec.fidelity_range or name == SUCCESS else spec.levels

    def level_of(X: Tensor) -> Tensor:
        return len(related) + (X[..., -1] * (len(fidelities) - 1)).round().clamp(0, len(fidelities) - 1).long()

    numbers = level_of(own.X)
    highest = int(numbers.max()) if len(own) else 0
    prior = _fit_physical_prior(data, outcome, own.take(numbers == highest), rng)

    def features_of(X: Tensor) -> Tensor:
        features = X[..., : len(data.layout.groups)]
        return torch.cat([features, prior(X)], dim=-1) if prior else features

    calibration = 1.0
    for number in range(len(related), len(related) + len(fidelities)):
        results, sources, calibration = own.take(numbers == number), tuple(transforms), 1.0
        is_last_chance = not sources and number == highest
        if not len(results) or not (outcome.is_binary or len(results.Y.unique()) > 1 or is_last_chance):
            levels.append(Level(UntriedLevel(has_source=bool(sources)), slice(None), sources[-1:]))
            continue
        features, has_cheaper = features_of(results.X), max(sources, default=-1) >= len(related)
        X = level_inputs(slice(None), sources, features, level_posteriors(levels, features))
        layout = replace(data.layout, sources=len(sources) + bool(prior), has_cheaper_fidelity=has_cheaper)
        below = transforms[sources[-1]] if sources else None
        model, transforms[number] = builder.fit(outcome, replace(results, X=X, layout=layout), below)
        levels.append(Level(model, slice(None), sources))
        calibration = interval_calibration(model, transforms[number].transform(results.Y))

    # A level without a model of its own is on the scale of the one that it follows.
    cheaper = {
        fidelity: transforms[max(below_it)]
        for number, fidelity in enumerate(fidelities[:-1], start=len(related))
        if (below_it := [each for each in transforms if each <= number])
    }
    is_plain = len(levels) == 1 and not prior and not spec.fidelities
    whole = levels[0].model if is_plain else CoKriging(levels, lambda X: (features_of(X), level_of(X)))
    return OutcomeModel(whole, transforms[max(transforms)], cheaper, calibration)


def interval_calibration(model: Surrogate, Y: Tensor) -> float:
    """The factor under which 90% of the held-out results Y fall in their intervals. With few, it stays near 1."""
    if not (held := model.held_out):
        return 1.0
    errors = ((Y[:, None] - held.mean).abs() / (held.variance + held.noise).sqrt())[held.mean.isfinite()]
    if not (count := len(errors)):
        return 1.0
    return float((errors.quantile(0.9).clamp_min(1e-3) / Z90) ** (count / (count + defaults.CALIBRATION_PRIOR_TRIALS)))


def _fit_related(data: Dataset, name: str, other: Related, builder: SurrogateBuilder) -> tuple[Level, OutcomeTransform]:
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
    return Level(model, columns, ()), transform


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
