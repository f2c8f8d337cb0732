"""Recipes as the models judge them: by their predictions, or by their results without the offsets of their batches."""

import math
from dataclasses import replace

import numpy as np

from bocli.ledger import standing
from bocli.predictions import predict, rounded
from bocli.space.space import Points
from bocli.store.limits import is_a_limit
from bocli.store.record import Record
from bocli.store.trial import Trial
from bocli.surrogates.models import Models


def predicted_front(models: Models, recipes: list[Trial]) -> list[Trial]:
    """The best of those that the models find feasible, with predictions in place of their results."""
    spec, points, judged = models.data.spec, models.data.space.points(recipes), list(map(dict, recipes))
    for name in filter(models.__contains__, spec.results):
        found = predict(models, name, points)
        values = _of_an_objective(models, name, points, found) if name in spec.objectives else found["median"]
        # A constraint such as `defects == 0` could never hold for a prediction, however well that agrees.
        tolerance = -1 if name in spec.objectives else found["sd"].min() / 4
        for row, value in zip(judged, values.tolist(), strict=True):
            row[name] = row[name] if abs(row.get(name, math.inf) - value) <= tolerance else value
    return standing.front(spec, standing.satisfying(spec, judged, spec.constraints))


def _of_an_objective(models: Models, name: str, points: Points, found: dict[str, Points]) -> Points:
    """Its mean, unless some results are set apart.

    Then the slightest chance of a penalty would decide a mean, and a lone good result has yet to be confirmed. So it is
    the worse of the median and of what the search sees.
    """
    model, data = models[name], models.data
    if not model.apart:
        return found["mean"]
    latent = model.discounted.posterior(data.encode(points)).mean[:, 0]
    is_worse = model.transform.transform(data.tensor(found["median"])) < latent
    return np.where(is_worse.cpu(), found["median"], model.transform.untransform(latent).cpu())


def without_offsets(models: Models, record: Record) -> Record:
    """A copy, with the offset of its batch taken out of each measured result. A limit stays as it is."""
    data, spec, trials = models.data, record.spec, {number: dict(trial) for number, trial in record.trials.items()}
    for name in (name for name in spec.measured if name in models and not spec.results[name].is_binary):
        for level, fitted in models[name].fits.items():
            results = {
                place: trial
                for place, trial in data.results(name).items()
                if (spec.fidelity_range or trial.get("fidelity") == level) and not is_a_limit(trial[name])
            }
            offsets = data.tensor([fitted.offsets.get(batch, 0) for batch in data.batches[list(results)].tolist()])
            latent = fitted.transform.transform(data.tensor([trial[name] for trial in results.values()]))
            values = fitted.transform.untransform(latent - offsets).cpu().numpy()
            spread = np.asarray(float(fitted.data.Y.std(correction=0)))
            for trial, value in zip(results.values(), rounded(values, spread, least=4), strict=True):
                trials[trial["trial"]][name] = value
    copy = replace(record, trials=trials, as_measured=record)
    copy.derive()
    return copy
