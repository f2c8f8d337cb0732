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
from bocli.surrogates.calibration import Z90
from bocli.surrogates.dataset import SUCCESS
from bocli.surrogates.fitting import OutcomeModel
from bocli.surrogates.models import Models
from bocli.surrogates.posterior import GaussianPosterior
from bocli.words import significant


def predictions(models: Models, rows: list[Trial], names: Sequence[str] | None = None) -> list[Trial]:
    """For each row, at its own fidelity: `<name>_mean` and `<name>_sd`, and any `p_failed` and `p_feasible`."""
    spec, points = models.data.spec, models.data.space.points(rows)
    levels, columns = [row.get("fidelity", spec.target) for row in rows], dict[str, Points]()
    for level in dict.fromkeys(levels):
        places = [index for index, its in enumerate(levels) if its == level]
        for key, values in _columns(models, names or list(spec.results), points[places], level).items():
            columns.setdefault(key, np.zeros(len(rows)))[places] = values
    found = {}
    for key, column in columns.items():
        sd = columns[f"{key.removesuffix('_mean')}_sd"] if key.endswith("_mean") else column
        found[key] = rounded(column, sd)
    return [{key: column[index] for key, column in found.items()} for index in range(len(rows))]


def predict(models: Models, name: str, points: Points, level: Level = None) -> dict[str, Points]:
    """Of one new measurement at each point: `mean`, `sd`, `median`, the 90% interval from `low` to `high`, and the
    same as `latent` and `latent_sd`. For a binary outcome, all but `sd` are of the probability of a 1.
    """
    found = dict[str, Points]()
    for rows, posterior in _posteriors(models, [name], points, level):
        for key, values in _summary(posterior, models[name], level).items():
            found.setdefault(key, np.zeros(len(points)))[rows] = values[:, 0].cpu().numpy()
    return found


def median(models: Models, name: str, points: Points) -> Points:
    """At the target fidelity and under typical conditions, and several times as fast as `predict`."""
    model, X = models[name], models.data.encode(points)
    latent = torch.cat([model.surrogate.posterior(chunk).mean[:, 0] for chunk in X.split(models.data.chunk_size)])
    found = model.transform.untransform(latent)
    return (model.apart.mixed_into(found[None], X)[0] if model.apart else found).cpu().numpy()


def rounded(values: Points, sd: Points, least: int = 8) -> list[float]:
    """To `least` digits, or as many as resolve a ten-thousandth of the sd: an energy may vary only in its tenth."""
    with np.errstate(all="ignore"):
        digits = np.nan_to_num(np.ceil(np.log10(abs(values) / sd)) + 4).clip(least, 17).astype(int)
    return list(map(significant, values.tolist(), digits.tolist()))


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
        return log_probability_of_rules(models, rules, inputs, data.encode(points[rows]), mean, sd).exp().cpu().numpy()

    if not names:
        return probability(np.arange(len(points)), *[data.tensor(points[:, :0])] * 2)
    for rows, posterior in _posteriors(models, names, points, None):
        each = zip(names, posterior.variance.T, posterior.noise.T, strict=True)
        sds = [models[name].calibration.sd(variance, noise) for name, variance, noise in each]
        found[rows] = probability(rows, posterior.mean, torch.stack(sds, dim=1))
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


def _summary(posterior: GaussianPosterior, model: OutcomeModel, level: Level) -> dict[str, Tensor]:
    """Each is `N x 1`."""
    mean, transform, spread = posterior.mean, model.transform_at(level), (posterior.variance + posterior.noise).sqrt()
    if transform.outcome.is_binary:
        sd, probability = posterior.sd, transform.untransform(mean / spread)
        found = {"mean": probability, "sd": (probability * (1 - probability)).sqrt(), "median": probability}
        ends = transform.untransform(torch.stack([mean - Z90 * sd, mean + Z90 * sd]) / posterior.noise.sqrt())
    else:
        sd = spread if level in model.cheaper_transforms else model.calibration.sd(posterior.variance, posterior.noise)
        Y = transform.untransform(marginal_samples(mean, sd, defaults.QUANTILE_SAMPLES))
        found = {"mean": Y.mean(dim=0), "sd": Y.std(dim=0, correction=0), "median": transform.untransform(mean)}
        for bound, width in model.unseen.items():  # a value at this bound is only known to be beyond the limit
            found["sd"] = found["sd"].hypot(width * (Y.eq(bound).to(Y).mean(dim=0) / 12).sqrt())
        ends = transform.untransform(torch.stack([mean - Z90 * sd, mean + Z90 * sd]))
    found["low"], found["high"] = ends.aminmax(dim=0)
    if model.apart:
        found = _mixed(found, *model.apart.at(posterior.X[:, None]))
    return found | {"latent": mean, "latent_sd": sd}


def _mixed(found: dict[str, Tensor], chances: Tensor, values: Tensor, sds: Tensor) -> dict[str, Tensor]:
    """With those chances of a result that lies apart from what the model was fitted to."""
    least = defaults.NEGLIGIBLE_CHANCE
    chances, gaps = chances.where(chances > least, 0).where(chances < 1 - least, 1), values - found["mean"]
    sds = sds.hypot(found["sd"])
    ends = {"low": values - Z90 * sds, "high": values + Z90 * sds}
    return {
        "mean": found["mean"].lerp(values, chances),
        "sd": ((1 - chances) * (found["sd"] ** 2 + chances * gaps**2) + chances * sds**2).sqrt(),
        "median": values.where(chances > 0.5, found["median"]),
    } | {
        key: ends[key].where(chances == 1, outer(found[key], ends[key]).where(chances > 0, found[key]))
        for key, outer in (("low", torch.minimum), ("high", torch.maximum))
    }
