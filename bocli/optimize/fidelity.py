"""Choosing the level of a run, by its knowledge gradient for its cost."""

import math
from statistics import fmean

from torch import Tensor

from bocli import defaults
from bocli.acquisition.knowledge_gradient import MultiFidelityKnowledgeGradient
from bocli.acquisition.state import SearchState
from bocli.optimize.batch import Batch
from bocli.space.space import Points
from bocli.spec.schema import Level


def choose_level(
    batch: Batch,
    state: SearchState,
    points: Points,
    levels: list[Level],
    X: Tensor,
    scores: Tensor,
    is_open: Tensor,
) -> tuple[int, int]:
    """The place in `levels`, of which the target is the first, and the place among the N `points`.

    X is `levels x N x d` and `is_open` is `levels x N`. `scores` are those of the acquisition, at the target.
    """
    link = fmean(state.models[name].link for name in state.objectives)
    account, value = batch.account, MultiFidelityKnowledgeGradient(state, state.models.data.at_level, link)
    posterior, feasible = state.conditioned_model.posterior(X[0]), state.conditioned_feasibility.log_probability(X[0])
    relative_costs = scores.new_tensor(batch.relative_costs(points)) ** defaults.RELATIVE_COST_POWER
    costs = scores.new_tensor([account.expected(level) for level in levels])[:, None] * relative_costs
    if state.seeks_feasibility:
        values = scores.softmax(dim=0)
    else:
        values = value(X.flatten(end_dim=1)[:, None]).view(costs.shape) * feasible.exp()
    values = (values / costs).where(is_open, -1)

    def best_at_target(sigmas: float) -> int:
        score = state.front.log(state.front.improvement(state.merit.upper_bound(posterior, sigmas)))
        return int((score + feasible - relative_costs.log()).where(is_open[0], -math.inf).argmax())

    is_last = account.trials_left < 2 or account.cost_left < 2 * account.needed(batch.spec.target)
    spent = _cheap_spending(batch, link)
    if is_open[1:].any():
        place, index = divmod(int(values[1:].argmax()), len(points))
        if is_last or not is_open[0].any() or (spent < 1 and values[1:].max() >= values[0].max()):
            return place + 1, index
    if is_last:  # it comes last, to confirm the best prediction
        return 0, best_at_target(0)
    best = int(scores.where(is_open[0], -math.inf).argmax())
    if link < defaults.WEAK_LINK:
        return 0, best
    if not state.seeks_feasibility:  # the exploring is left to the cheap level, as far as it can do it
        best = best_at_target(defaults.SIGMAS * (1 - link))
    # Before the target is run at a point, a cheaper level is, if it removes more of the variance there for its cost.
    removed = (value.shifts(X[:, [best]]).square().sum(dim=1) / costs[:, best]).where(is_open[:, best], -1)
    return int(removed.argmax()) if spent < defaults.SCREENING_OVERDRAFT else 0, best


def _cheap_spending(batch: Batch, link: float) -> float:
    """As a share of its allowance, which grows with the runs at the target and with what they show of the link.

    This bounds the harm of a level that has nothing to do with the target, which a few results cannot rule out.
    """
    target, account = batch.spec.target, batch.account
    runs = sum(trial.get("fidelity") == target for trial in (*batch.problem.trials, *batch.picks))
    levels = (trial.get("fidelity", target) for trial in account.charged)
    cheap = sum(account.expected(level) for level in levels if level != target)
    for_each_run = min(link**2 / max(1 - link, 1e-9), defaults.MOST_CHEAP_PER_RUN) if link >= defaults.WEAK_LINK else 0
    return float(cheap / ((defaults.CHEAP_ADVANCE + for_each_run * runs) * account.expected(target)))
