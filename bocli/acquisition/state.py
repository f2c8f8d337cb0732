"""What every acquisition is built from: the models, the best so far, and the trials under way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.acquisition.feasibility import EVEN_ODDS, Feasibility, constrained_outcomes
from bocli.acquisition.hypervolume import ParetoFront
from bocli.acquisition.objective import Merit
from bocli.ledger.recipes import combined, replicates
from bocli.ledger.standing import ranked, satisfying
from bocli.space.region import Region
from bocli.space.space import Mask, Points
from bocli.spec.outcomes import Objective
from bocli.spec.schema import Spec
from bocli.store.limits import evaluated
from bocli.store.trial import OBSERVED, Trial
from bocli.surrogates.dataset import SUCCESS
from bocli.surrogates.models import Models
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.tabulated import Tabulated


@dataclass(frozen=True)
class Pending:
    """The points without results, and the one way in which any model is conditioned on them."""

    X: Tensor  # p x d: the pending trials, and the picks so far
    X_exhausted: Tensor  # finished trials where the model is still unsure, though going there again would not help
    noise_share: float

    @cached_property
    def X_all(self) -> Tensor:
        return torch.cat([self.X_exhausted, self.X])[-defaults.MOST_PENDING :]

    def condition(self, model: Surrogate) -> Surrogate:
        return model.condition_on_pending(self.X_all, self.noise_share)

    def condition_constraints(self, feasibility: Feasibility) -> Feasibility:
        return replace(feasibility, outcomes=feasibility.outcomes and self.condition(feasibility.outcomes))


@dataclass(frozen=True)
class SearchState:
    models: Models
    objectives: Sequence[str]  # the outputs of `model`
    model: Surrogate
    feasibility: Feasibility
    pending: Pending
    merit: Merit
    front: ParetoFront  # of the predictions at X_baseline
    predicted_front: ParetoFront  # of those at all feasible points that were tried, at any fidelity
    X_baseline: Tensor  # n x d: the feasible points that were run at the target, or soon will be
    tried: Points  # the most promising of all that were tried, from which a local search can start
    seeks_feasibility: bool  # whether nothing feasible is known, so that the objectives have to wait
    X_shortlist: Tensor | None = None

    @cached_property
    def conditioned_model(self) -> Surrogate:
        return self.pending.condition(self.model)

    @cached_property
    def conditioned_feasibility(self) -> Feasibility:
        return self.pending.condition_constraints(self.feasibility)

    def with_pick(self, X: Tensor, mean: Tensor, *, is_feasible: bool) -> "SearchState":
        """One more pending point, `1 x d`. The fronts count on its `mean`, `1 x m`, so the next has to add more."""
        at_target, merit = torch.equal(X, self.models.data.at_level(X)), self.merit(mean)
        return replace(
            self,
            pending=replace(self.pending, X=torch.cat([self.pending.X, X])),
            front=self.front.including(merit) if is_feasible and at_target else self.front,
            predicted_front=self.predicted_front.including(merit) if is_feasible else self.predicted_front,
            X_baseline=torch.cat([self.X_baseline, X]) if is_feasible and at_target else self.X_baseline,
        )

    def tabulated(self, X_shortlist: Tensor, X_others: Tensor) -> "SearchState":
        """The same, much faster, but only at these points and the pending ones."""
        X = torch.cat([self.pending.X_all, X_shortlist, X_others])
        outcomes, success = (m and Tabulated(m, X) for m in (self.feasibility.outcomes, self.feasibility.success))
        feasibility = replace(self.feasibility, outcomes=outcomes, success=success)
        return replace(self, model=Tabulated(self.model, X), feasibility=feasibility, X_shortlist=X_shortlist)

    def under_typical_conditions(self) -> "SearchState":
        """Without the average over unknown conditions, which takes several times as long."""
        return replace(
            self, model=self.models.joint(self.objectives, discounted=True), feasibility=_feasibility(self.models, ())
        )

    def with_models_of(self, other: "SearchState") -> "SearchState":
        """Undoes `tabulated`."""
        return replace(self, model=other.model, feasibility=other.feasibility, X_shortlist=None)


def initial_state(
    models: Models, objectives: Sequence[str], trials: list[Trial], region: Region, conditions: Collection[str]
) -> SearchState:
    """Before the first pick. `trials` include the pending ones, and `conditions` are those whose values are known."""
    data, spec = models.data, models.data.spec
    unknown = [name for name in spec.conditions if name not in conditions and name in data.encoder.columns]
    model, feasibility = models.joint(objectives, unknown, discounted=True), _feasibility(models, unknown)
    running = [trial for trial in trials if trial["status"] == "pending"]
    noise_share = 1 if spec.candidates else defaults.PENDING_NOISE_SHARE
    pending = Pending(data.encode_trials(running), data.encode_trials(_exhausted(models, objectives)), noise_share)

    known = [*_most_promising(spec, [trial for trial in trials if trial["status"] in OBSERVED]), *running]
    tried = region.under_todays_conditions(data.space.points(known))
    means, feasible = data.tensor(np.zeros((0, len(objectives)))), np.zeros(0, dtype=bool)
    X = data.encode(tried)
    if known:
        means = model.posterior(X).mean
        feasible = _are_feasible(known, X, pending.condition_constraints(feasibility))
        # A result from outside today's bounds is nothing that a suggestion could be asked to beat.
        whole_region = Region.of(data.space, {}, region.rng) if region.fixed else region
        inside = set(data.space.keys(whole_region.allowed(tried)))
        reachable = np.array([key in inside for key in data.space.keys(tried)])
        feasible &= reachable | ~reachable.any()
    confirmed = feasible & np.array([trial.get("fidelity") == spec.target for trial in known], dtype=bool)
    is_feasible, is_confirmed = data.tensor(feasible) > 0, data.tensor(confirmed) > 0

    goals = [goal for goal in map(data.outcome, objectives) if isinstance(goal, Objective)]
    merit = Merit(goals, [models[name].transform for name in objectives], means, is_feasible)
    empty = ParetoFront.empty([goal.weight for goal in goals], merits := merit(means))
    return SearchState(
        models=models,
        objectives=objectives,
        model=model,
        feasibility=feasibility,
        pending=pending,
        merit=merit,
        front=empty.including(merits[is_confirmed]),
        predicted_front=empty.including(merits[is_feasible]),
        X_baseline=X[is_confirmed],
        tried=tried,
        seeks_feasibility=SUCCESS in objectives or bool(models.outcome_constraints and not feasible.any()),
    )


def _feasibility(models: Models, unknown: Collection[str]) -> Feasibility:
    constrained, success = constrained_outcomes(models), models.joint([SUCCESS], unknown) if SUCCESS in models else None
    return Feasibility(models, models.joint(constrained, unknown) if constrained else None, success)


def _are_feasible(trials: list[Trial], X: Tensor, feasibility: Feasibility) -> Mask:
    """As a recipe was measured at the target, or as it is predicted where that leaves it open."""
    models, spec, rules = feasibility.models, feasibility.models.data.spec, feasibility.models.outcome_constraints
    feasible: Mask = (feasibility.log_probability(X) > EVEN_ODDS).cpu().numpy()
    measured = [t for t in trials if t["status"] != "pending" and t.get("fidelity") == spec.target]
    groups, left_out = replicates(spec, measured), {each.key for each in models.outliers if not each.may_be_true}
    recipes = [combined(spec, group, left_out) for group in groups]
    passing, names = {recipe["trial"] for recipe in satisfying(spec, recipes, rules)}, constrained_outcomes(models)
    is_open = np.isnan([evaluated(spec, recipes, rule) for rule in rules]).reshape(len(rules), len(recipes))
    places = {id(trial): place for place, trial in enumerate(trials)}
    for group, recipe, unsettled in zip(groups, recipes, is_open.T, strict=True):
        is_doubted = len(group) == 1 and any((recipe["trial"], name) in left_out for name in names)
        if not (unsettled.any() or is_doubted):
            feasible[[places[id(trial)] for trial in group]] = recipe["trial"] in passing
    return feasible


def _exhausted(models: Models, objectives: Sequence[str]) -> list[Trial]:
    """Trials that lack some objective or whose result is in doubt, and those at a level that has levels below it.

    The lower level's variance is added to the prediction even at points that were run at the higher one. Treating those
    as pending keeps their neighbourhood from being chosen again.
    """
    spec, trials, has_related = models.data.spec, models.data.trials, bool(models.data.problem.related)
    incomplete = [trial for trial in trials if trial["status"] == "failed" or not trial.keys() >= {*objectives}]
    incomplete += [each.trial for name in objectives for each in models[name].outliers.values() if each.may_be_true]
    higher = [
        trial
        for trial in trials
        if trial["status"] in OBSERVED and not spec.fidelity_range
        if has_related or trial.get("fidelity") != spec.levels[0]
    ]
    return [*higher[-defaults.MOST_EXHAUSTED :], *incomplete[-defaults.MOST_EXHAUSTED :]]


def _most_promising(spec: Spec, trials: list[Trial]) -> list[Trial]:
    """In a large campaign, those that could be on the front."""
    if len(trials) <= defaults.MOST_IN_THE_BASELINE:
        return trials
    feasible = {trial["trial"] for trial in satisfying(spec, trials, spec.constraints)}
    order = sorted(
        ranked(spec, trials), key=lambda t: (t["trial"] not in feasible) + (t.get("fidelity") != spec.target)
    )
    return order[: defaults.MOST_IN_THE_BASELINE]
