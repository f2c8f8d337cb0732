"""Choosing the values of settings that a whole batch shares (the problem of Vellanki et al. 2017)."""

import math

import numpy as np

from bocli import defaults
from bocli.acquisition.catalog import build_screening, weighted_by_feasibility
from bocli.acquisition.confidence_bound import ConfidenceBoundImprovement
from bocli.acquisition.state import SearchState
from bocli.optimize.batch import Batch
from bocli.optimize.greedy import pick_greedily, turn_of
from bocli.optimize.scoring import Scorer
from bocli.optimize.shortlist import Shortlister
from bocli.space.region import Region


def with_best_shared_values(batch: Batch, region: Region, state: SearchState) -> Region:
    """Sketch a batch for each of several values, and keep the values whose batch is expected to improve most."""
    data, shared, options = state.models.data, batch.space.shared, defaults.SHARED
    screening = Scorer(build_screening(state.under_typical_conditions(), turn_of(batch), region.rng), data)
    shortlister = Shortlister(batch, region, state.tried, options.effort)
    if not len(points := shortlister.draw(screening, options.shortlist, options.chains)):
        return region
    if region.listed is None:  # where the best trials' own values may lie between those drawn
        points = np.concatenate([points, shortlister.best_tried])
    # The values of the most promising point and of the best prediction, and others from across the range.
    exploiting = Scorer(weighted_by_feasibility(ConfidenceBoundImprovement(state, 0), state), data)
    _, others = np.unique(points[:, shared], axis=0, return_index=True)
    if len(others) > options.other_values + 2:
        others = others[np.linspace(0, len(others) - 1, options.other_values + 2).round().astype(int)[1:-1]]
    places = [screening(points).argmax(), exploiting(points).argmax(), *others]
    regions = list({points[place, shared].tobytes(): region.sharing(points[place]) for place in places}.values())
    seed, values = int(region.rng.integers(2**31)), []
    for each in regions:
        sketch = batch.copy(min(batch.size, options.sketched))
        pick_greedily(sketch, each, state, shortlists=1, effort=options.sketch_effort)
        values.append(_log_expected_improvement(sketch, state, np.random.default_rng(seed)))  # the same luck for each
    return regions[int(np.argmax(values))]


def _log_expected_improvement(sketch: Batch, state: SearchState, rng: np.random.Generator) -> float:
    """Of a whole batch, in which each trial counts only if it works and is feasible."""
    if not sketch.picks:
        return -math.inf
    X = state.models.data.encode(sketch.space.points(sketch.picks))
    log_probability = state.conditioned_feasibility.log_probability(X)
    if state.seeks_feasibility:
        return float(log_probability.logsumexp(dim=0))
    merits = state.merit(state.conditioned_model.posterior(X).sample_with(rng, defaults.SHARED.samples))
    counts = merits.new_tensor(rng.random(merits.shape[:2])).log() < log_probability
    improvements = state.front.joint_improvement(merits.where(counts[:, :, None], -1e3))
    return float(state.front.log(improvements).logsumexp(dim=0))
