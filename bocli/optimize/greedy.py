"""Picking a batch one point at a time, each given those before it."""

import logging
import math

import torch
from torch import Tensor

from bocli import defaults
from bocli.acquisition.catalog import Turn, build_acquisition, build_screening
from bocli.acquisition.feasibility import EVEN_ODDS
from bocli.acquisition.state import SearchState
from bocli.optimize.batch import Batch
from bocli.optimize.fidelity import choose_level
from bocli.optimize.scoring import Scorer
from bocli.optimize.shortlist import Shortlister
from bocli.space.region import Region
from bocli.space.space import Points
from bocli.spec.execution import is_a_function

log = logging.getLogger(__name__)

SOURCE = "model"


def pick_greedily(batch: Batch, region: Region, state: SearchState, shortlists: int, effort: float) -> list[int]:
    """Fill the batch from this many shortlists, drawn in turn. Returns the places of the picks that only explore."""
    data, name, rng = state.models.data, batch.spec.strategy.acquisition, region.rng
    shortlister, exploring = Shortlister(batch, region, state.tried, effort), list[int]()
    is_short_sweep = name == "sweep" and batch.remaining <= defaults.SHORT_SWEEP  # where each pick has its own score
    picks_from_each = (
        1 if is_short_sweep else min(math.ceil(batch.remaining / shortlists), defaults.MOST_FROM_A_SHORTLIST)
    )
    while batch.remaining:
        log.debug("Choosing trial %d of %d", len(batch.picks) + 1, batch.size)
        picks, before = min(picks_from_each, batch.remaining), len(batch.picks)
        typical = state.under_typical_conditions()  # only the shortlist is averaged over them
        screening, deciding = Scorer(build_screening(typical, turn_of(batch), rng), data), None
        if name in defaults.SCREENING_SIGMAS and region.listed is None:
            deciding = Scorer(build_acquisition(typical, turn_of(batch), rng), data)
        if len(points := shortlister.draw(screening, _shortlist_size(batch, picks), picks, deciding)):
            state = _pick_among(points, picks, batch, region, state, exploring)
        if len(batch.picks) == before:
            break
    return exploring


def turn_of(batch: Batch) -> Turn:
    return Turn(len(batch.problem.trials) + len(batch.picks), len(batch.picks), batch.size)


def _shortlist_size(batch: Batch, picks: int) -> int:
    """Longer where the function that decides is not the one that screened. All levels together cost as much as two."""
    is_rescored = batch.spec.strategy.acquisition in defaults.SCREENING_SIGMAS or bool(batch.spec.fidelities)
    for_each_of_the_first, first, for_each = defaults.SHORTLIST_PER_PICK
    size = max(defaults.LEAST_SHORTLIST[is_rescored], for_each_of_the_first * min(picks, first) + for_each * picks)
    return max(size * 2 // max(len(batch.levels()), 2), picks)


def _pick_among(
    points: Points, picks: int, batch: Batch, region: Region, start: SearchState, exploring: list[int]
) -> SearchState:
    """Add up to `picks` of the points to the batch, and return the state with them pending."""
    data, target = start.models.data, batch.spec.target
    levels = [target, *(level for level in batch.levels() if level != target)]
    X = torch.stack([data.encode(points, level) for level in levels])  # levels x N x d
    X_baseline = start.X_baseline if batch.spec.strategy.acquisition in ("ei", "ehvi") else start.X_baseline[:0]
    state = start.tabulated(X[0], torch.cat([*X[1:], X_baseline]))
    means = state.model.posterior(X[0]).mean
    for _ in range(picks):
        allowed = batch.levels()
        is_open = data.tensor([batch.is_open(points, level) & (level in allowed) for level in levels]) > 0
        # The last run at the target waits for the results of this batch's cheap ones, which it is there to confirm.
        waits = allowed == [target] and any(pick.get("fidelity") != target for pick in batch.picks)
        if not is_open.any() or (waits and batch.forced_level is None):
            break
        scores = Scorer(build_acquisition(state, turn_of(batch), region.rng), data).of_encoded(X[0])
        if batch.forced_level is None and len(batch.spec.levels) > 1:
            place, index = choose_level(batch, state, points, levels, X, scores, is_open)
        else:
            place, index = len(levels) - 1, int(scores.where(is_open[-1], -math.inf).argmax())
        is_feasible = state.conditioned_feasibility.log_probability(X[0]) > EVEN_ODDS
        if place == 0 and _only_explores(state, means, is_open[0] & is_feasible, index):
            exploring.append(len(batch.picks))
        batch.add(points[index], levels[place], SOURCE)
        state = state.with_pick(X[place, [index]], means[[index]], is_feasible=bool(is_feasible[index]))
    return state.with_models_of(start)


def _only_explores(state: SearchState, means: Tensor, is_rival: Tensor, index: int) -> bool:
    """Whether a pick is predicted well behind the front, and well behind another point that could have been picked."""
    name = state.models.data.spec.strategy.acquisition
    if state.seeks_feasibility or name == "explore" or is_a_function(name) or not is_rival.any():  # with other aims
        return False
    shortfalls = state.front.shortfall(state.merit(means)).clamp_min(0)
    return bool(
        shortfalls[index] - shortfalls[is_rival].min() > defaults.EXPLORING_SHORTFALL[not state.merit.is_latent]
    )
