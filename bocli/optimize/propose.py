"""The next batch: by a design while there is little to learn from, and then by the model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bocli import defaults
from bocli.errors import Finished, InputError
from bocli.optimize.batch import Batch
from bocli.optimize.design import add_design, lacks_shared_values, starting_level, with_new_shared_values
from bocli.problem import Problem
from bocli.space.region import Region
from bocli.spec.schema import Level
from bocli.store.trial import OBSERVED, Trial
from bocli.words import plural

if TYPE_CHECKING:
    from bocli.surrogates.dataset import Dataset
    from bocli.surrogates.models import Models

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposal:
    trials: list[Trial]
    models: "Models | None" = None  # if they chose any
    exploring: Sequence[Trial] = ()  # those that were chosen for their uncertainty, though predicted to do poorly


def propose(
    problem: Problem,
    size: int,
    fixed: Mapping[str, Any] | None = None,
    level: Level = None,
    *,
    device: str | None = None,
    models: "Models | None" = None,
) -> Proposal:
    """`fixed` has the values of --fix. `models` are for a caller that has already fitted some to this problem."""
    spec, fixed = problem.spec, fixed or {}
    batch = Batch(problem, size, {name: value for name, value in fixed.items() if name in spec.conditions}, level)
    region, proposal = region_of(problem, fixed), Proposal(batch.picks)
    if spec.strategy.acquisition == "evolutionary":
        from bocli.optimize.evolution import evolve

        region = evolve(batch, region)
    elif spec.strategy.acquisition == "random":
        region = add_design(batch, region, batch.remaining, "random")
    else:
        region, proposal = _by_model(batch, region, device, models)
    if not batch.picks:
        region.require_points()
        if (before := spec.before(level)) and batch.levels():
            raise InputError(
                f"--fidelity {level} comes after {before}, and no point with a result at {before} is left."
            )
        raise Finished(_shortage(batch, region))
    if len(batch.picks) < size:
        log.warning("The batch has %s, not %d: %s.", plural(len(batch.picks), "trial"), size, _shortage(batch, region))
    return proposal


def region_of(problem: Problem, fixed: Mapping[str, Any]) -> Region:
    """With the generator of all the batch's randomness, which the seed and the numbers of trials decide."""
    space, rng = problem.space, np.random.default_rng([problem.spec.seed, problem.rows, len(problem.trials)])
    return Region.of(space, {space.index[name]: float(space.column(name, [v])[0]) for name, v in fixed.items()}, rng)


def _by_model(batch: Batch, region: Region, device: str | None, models: "Models | None") -> tuple[Region, Proposal]:
    from bocli.acquisition.state import initial_state
    from bocli.optimize.greedy import pick_greedily
    from bocli.optimize.repeats import add_repeats
    from bocli.optimize.shared import with_best_shared_values
    from bocli.surrogates.dataset import SUCCESS, Dataset
    from bocli.surrogates.models import Models

    # Encode, and go on with the initial design if it is not done.
    models = models or Models(Dataset(batch.problem, device))
    objectives = models.data.objectives_to_search()
    region = _add_initial_design(batch, region, models.data, objectives)
    if not batch.remaining or not objectives:
        return region, Proposal(batch.picks)
    with models.data.computing():
        # Fit.
        models = models.fit([*objectives, *batch.spec.results_in(batch.spec.outcome_constraints), SUCCESS])
        # Gather what the acquisition is built from.
        state = initial_state(models, objectives, [*batch.problem.trials, *batch.picks], region, batch.conditions)
        # Repeat what is in doubt, and then maximise it, point by point.
        region, state = add_repeats(batch, region, state)
        if region.free_shared and batch.remaining:
            region = with_best_shared_values(batch, region, state)
        effort = defaults.LARGE_CAMPAIGN_EFFORT if len(batch.problem.trials) > defaults.LARGE_CAMPAIGN else 1
        exploring = [] if region.free_shared else pick_greedily(batch, region, state, defaults.SHORTLISTS, effort)
    return region, Proposal(batch.picks, models, [batch.picks[place] for place in exploring])


def _add_initial_design(batch: Batch, region: Region, data: "Dataset", objectives: list[str]) -> Region:
    spec, trials, method = batch.spec, batch.problem.trials, batch.spec.strategy.initial_design
    start = starting_level(batch, region) if batch.levels() else spec.target
    # The cheapest level gets a design of its own, even where there are results at others.
    begun = sum(trial.get("fidelity") == start or start != spec.levels[0] for trial in trials)
    count = 0 if spec.before(start) else max(0, spec.strategy.initial_trials - begun)
    if any(map(data.related, objectives)) and len(trials) < defaults.TRIALS_BEFORE_THE_DESIGN:
        count = 0
    elif not objectives or (count and batch.space.shared):
        done = sum(trial["status"] in OBSERVED for trial in trials)
        if done and not objectives and (count < batch.remaining or done == len(trials)):
            level = logging.WARNING if count < batch.remaining else logging.INFO
            log.log(level, "Too few different results for a model, so this batch goes on with the %s design.", method)
        count = batch.remaining
    elif batch.levels() and lacks_shared_values(batch, region):  # the model can choose all else already
        region = with_new_shared_values(batch, region, method)
    return add_design(batch, region, min(count, batch.remaining), method) if count else region


def _shortage(batch: Batch, region: Region) -> str:
    levels = batch.levels()
    if not levels or (len(levels) < len(batch.spec.levels) and batch.forced_level is None and batch.picks):
        return "the budget allows no more" + (" before the last run at the target" if levels else "")
    fixed = " with these shared or fixed values" if region.fixed else ""
    what = "candidate" if batch.spec.candidates else "point" if region.listed is not None else "point found"
    return f"every {what}{fixed} has been tried or is pending"
