"""The next batch: by a design while there is little to learn from, and then by the model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bocli.errors import Finished, InputError
from bocli.search.design import design, lacks_shared_values, spread_the_shared_settings, starting_level
from bocli.search.plan import Plan
from bocli.spec.schema import Level
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, Trial
from bocli.words import plural

if TYPE_CHECKING:
    from bocli.models.beliefs import Beliefs

log = logging.getLogger(__name__)

BORROWED = 2  # trials that related campaigns choose before the design, which is kept in case they mislead


@dataclass(frozen=True)
class Proposal:
    trials: list[Trial]
    beliefs: "Beliefs | None"  # if a model chose them


def propose(
    record: Record,
    count: int,
    fixed: Mapping[str, Any] | None = None,
    level: Level = None,
    *,
    device: str | None = None,
    beliefs: "Beliefs | None" = None,
) -> Proposal:
    """`beliefs` are for a caller that has already fitted them to this record."""
    plan, acquisition = Plan(record, count, fixed or {}, level), record.spec.strategy.acquisition
    if acquisition == "evolutionary":
        from bocli.search.evolution import evolve

        evolve(plan)
    elif acquisition == "random":
        design(plan, plan.missing, "random")
    else:
        beliefs = _by_model(plan, device, beliefs)
    if not plan.picks:
        plan.region.require_points()
        if (before := record.spec.before(level)) and plan.levels():
            cause = f"comes after {before}, and no point with a result at {before} is left"
            raise InputError(f"--fidelity {level} {cause}.")
        raise Finished(_shortage(plan))
    if len(plan.picks) < count:
        log.warning("The batch has %s, not %d: %s.", plural(len(plan.picks), "trial"), count, _shortage(plan))
    return Proposal(plan.picks, beliefs)


def _by_model(plan: Plan, device: str | None, beliefs: "Beliefs | None") -> "Beliefs | None":
    from bocli.models.beliefs import Beliefs
    from bocli.models.device import choose_device
    from bocli.search.batch import pick_batch
    from bocli.search.situation import Situation

    spec, method = plan.spec, plan.spec.strategy.initial_design
    done = [trial for trial in plan.trials if trial["status"] in OBSERVED]
    beliefs = beliefs or Beliefs(plan.space, plan.trials, plan.related, choose_device(device, len(done)))
    objectives = [name for name in spec.objectives if beliefs.has_lessons(name)]
    start = starting_level(plan) if plan.levels() else spec.target
    # The cheapest level gets a design of its own, even where there are results at others.
    begun = sum(trial.get("fidelity") == start or start != spec.levels[0] for trial in plan.trials)
    short = 0 if spec.before(start) else max(0, spec.strategy.initial_trials - begun)
    if any(map(beliefs.sources, objectives)) and len(plan.trials) < BORROWED:
        short = 0
    elif not objectives or (short and plan.shared):
        if done and not objectives and (short < plan.missing or len(done) == len(plan.trials)):
            level = logging.WARNING if short < plan.missing else logging.INFO
            log.log(level, "Too few different results for a model, so this batch goes on with the %s design.", method)
        short = plan.missing
    elif plan.levels() and lacks_shared_values(plan):  # the model can choose all else already
        spread_the_shared_settings(plan, method)
    if short:
        design(plan, min(short, plan.missing), method)
    if not plan.missing or not objectives:
        return None
    with beliefs.computing():
        pick_batch(plan, Situation(beliefs, objectives, plan))
    return beliefs


def _shortage(plan: Plan) -> str:
    if not plan.levels() or (len(plan.levels()) < len(plan.spec.levels) and plan.forced is None and plan.picks):
        return "the budget allows no more" + (" before the last run at the target" if plan.levels() else "")
    fixed = " with these shared or fixed values" if plan.region.fixed else ""
    what = "candidate" if plan.spec.candidates else "point" if plan.region.listed is not None else "point found"
    return f"every {what}{fixed} has been tried or is pending"
