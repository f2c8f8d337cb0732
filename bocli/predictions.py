"""The models' answers in the user's units: means, uncertainties and probabilities."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.acquisition.feasibility import constrained_outcomes, log_probability_of_rules, log_probability_of_yes
from bocli.acquisition.quadrature import marginal_samples
from bocli.space.space import Points
from bocli.spec.schema import Level
from bocli.store.trial import Trial
from bocli.surrogates.dataset import SUCCESS
from bocli.surrogates.fitting import Z90
from bocli.surrogates.models import Models
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.transforms import OutcomeTransform
from bocli.words import significant


def predictions(models: Models, rows: list[Trial], names: Sequence[str] | None = None) -> list[Trial]:
    """For each row, at its own fidelity: `<name>_mean` and `<name>_sd`, and any `p_failed` and `p_feasible`."""
    spec, points = models.data.spec, models.data.space.points(rows)
    levels, columns = [row.get("fidelity", spec.target) for row in rows], dict[str, Points]()
    for level in dict.fromkeys(levels):
        places = [index for index, its in enumerate(levels) if its == level]
        for key, values in _columns(models, names or list(spec.results), points[places], level).items():
            columns.setdefault(key, np.zeros(len(rows)))[places] = values
    rounded = {}
    for key, column in columns.items():
        sd = columns[f"{key.removesuffix('_mean')}_sd"] if key.endswith("_mean") else column
        rounded[key] = list(map(significant, column.tolist(), _digits(column, sd).tolist()))
    return [{key: column[index] for key, column in rounded.items()} for index in range(len(rows))]


def predict(models: Models, name: str, points: Points, level: Level = None) -> dict[str, Points]:
    """Of one new measurement at each point: `mean`, `sd`, `median`, the 90% interval from `low` to `high`, and the
    same as `latent` and `latent_sd`. For a binary outcome, all but `sd` are of the probability of a 1.
    """
    model, found = models[name], dict[str, Points]()
    is_cheaper = level in model.cheaper_transforms
    for rows, posterior in _posteriors(models, [name], points, level):
        summary = _summary(posterior, model.transform_at(level), 1 if is_cheaper else model.calibration)
        for key, values in summary.items():
            found.setdefault(key, np.zeros(len(points)))[rows] = values[:, 0].cpu().numpy()
    return found


def median(models: Models, name: str, points: Points) -> Points:
    """At the target fidelity and under typical conditions, and several times as fast as `predict`."""
    chunks = models.data.encode(points).split(models.data.chunk_size)
    latent = torch.cat([models[name].surrogate.posterior(X).mean[:, 0] for X in chunks])
    return models[name].transform.untransform(latent).cpu().numpy()


def _digits(values: Points, sd: Points) -> Points:
    """Eight, or as many as resolve a ten-thousandth of the sd: a total energy may vary only in its tenth digit."""
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(np.ceil(np.log10(abs(values) / sd)) + 4).clip(8, 17), dtype=int)


def _columns(models: Models, names: Sequence[str], points: Points, level: Level) -> dict[str, Points]:
    columns: dict[str, Points] = {}
    for name in filter(models.__contains__, names):
        found = predict(models, name, points, level)
        columns |= {f"{name}_mean": found["mean"], f"{name}_sd": found["sd"]}
    if SUCCESS in models:
        columns["p_failed"] = np.zeros(len(points))
        for rows, posterior in _posteriors(models, [SUCCESS], points, level):
            columns["p_failed"][rows] = 1 - log_probability_of_yes(posterior)[:, 0].exp().cpu().numpy()
    if models.outcome_constraints:
        columns["p_feasible"] = _probability_of_feasibility(models, points).round(2)
    return columns


def _probability_of_feasibility(models: Models, points: Points) -> Points:
    """That a measurement at the target keeps all the constraints."""
    data, names = models.data, constrained_outcomes(models)
    rules, found = [*models.outcome_constraints, *data.spec.space_constraints], np.zeros(len(points))

    def probability(rows: Points, mean: Tensor, sd: Tensor) -> Points:
        inputs = data.space.values(data.typical(points[rows]), [name for rule in rules for name in rule.names])
        return log_probability_of_rules(models, rules, inputs, mean, sd).exp().cpu().numpy()

    if not names:
        return probability(np.arange(len(points)), *[data.tensor(points[:, :0])] * 2)
    for rows, posterior in _posteriors(models, names, points, None):
        found[rows] = probability(rows, posterior.mean, (posterior.variance + posterior.noise).sqrt())
    return found


def _posteriors(
    models: Models, names: Sequence[str], points: Points, level: Level
) -> Iterator[tuple[Points, GaussianPosterior]]:
    """For some of the rows at a time. A condition that a row lacks is averaged over."""
    data = models.data
    conditions = np.array([name for name in data.spec.conditions if name in data.encoder.columns], dtype=object)
    is_unknown = np.isnan(points[:, [data.space.index[name] for name in conditions]])
    for pattern in np.unique(is_unknown, axis=0) if len(conditions) else is_unknown[:1]:
        model, alike = (
            models.joint(names, list(conditions[pattern])),
            np.flatnonzero((is_unknown == pattern).all(axis=1)),
        )
        for start in range(0, len(alike), data.chunk_size):
            rows = alike[start : start + data.chunk_size]
            yield rows, model.posterior(data.encode(points[rows], level))


def _summary(posterior: GaussianPosterior, transform: OutcomeTransform, calibration: float) -> dict[str, Tensor]:
    mean = posterior.mean
    if transform.outcome.is_binary:
        sd, probability = posterior.sd, transform.untransform(mean / (posterior.variance + posterior.noise).sqrt())
        moments = {"mean": probability, "sd": (probability * (1 - probability)).sqrt(), "median": probability}
    else:
        sd = calibration * (posterior.variance + posterior.noise).sqrt()
        Y = transform.untransform(marginal_samples(mean, sd, defaults.QUANTILE_SAMPLES))
        moments = {"mean": Y.mean(dim=0), "sd": Y.std(dim=0, correction=0), "median": transform.untransform(mean)}
    ends = torch.stack([mean - Z90 * sd, mean + Z90 * sd]) / (
        posterior.noise.sqrt() if transform.outcome.is_binary else 1
    )
    low, high = transform.untransform(ends).aminmax(dim=0)
    return moments | {"low": low, "high": high, "latent": mean, "latent_sd": sd}
