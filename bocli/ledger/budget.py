"""What has been spent, and what is left."""

import math
from collections import defaultdict
from copy import copy
from functools import cache
from statistics import fmean

from bocli.spec.schema import Level
from bocli.store.record import Record
from bocli.store.trial import ENDED, IMPORTED, REPLICATE, Trial


class Account:
    def __init__(self, record: Record) -> None:
        self.spec = spec = record.spec
        self._declared = cache(lambda level: spec.cost(spec.target if level is None else level))
        self._overruns: dict[Level, list[float]] = defaultdict(list)  # recorded over declared costs
        for trial in record.rows(*ENDED):
            if "trial_cost" in trial:
                level = trial.get("fidelity")
                self._overruns[level].append(trial["trial_cost"] / self._declared(level))
        self._overrun = fmean([fmean(ratios) for ratios in self._overruns.values()] or [1])
        self.charged = [trial for trial in record.rows() if is_charged(trial)]
        self.spent = math.fsum(map(self.cost_of, self.charged))

    def copy(self) -> "Account":
        other = copy(self)
        other.charged = list(self.charged)
        return other

    def cost_of(self, trial: Trial) -> float:
        """Its recorded cost, or else the declared one. Without fidelities, that is the mean of those recorded."""
        reserved = self._declared(trial.get("fidelity")) if self.spec.fidelities else self._overrun
        return float(trial.get("trial_cost", reserved))

    def expected(self, level: Level) -> float:
        """The declared cost, refined by recorded ones. A level with none borrows from the others."""
        return self._declared(level) * max(fmean([self._overrun, *self._overruns.get(level, ())]), 1e-9)

    def needed(self, level: Level) -> float:
        """What has to be left for a trial to be suggested."""
        return max(self.expected(level), self.cost_of({"fidelity": level}))

    @property
    def trials_left(self) -> float:
        return math.inf if self.spec.budget.trials is None else max(0, self.spec.budget.trials - len(self.charged))

    @property
    def cost_left(self) -> float:
        return math.inf if self.spec.budget.cost is None else self.spec.budget.cost * (1 + 1e-12) - self.spent

    def charge(self, trial: Trial) -> None:
        self.charged.append(trial)
        self.spent += self.needed(trial.get("fidelity"))

    def is_spent(self, level: Level = None) -> str | None:
        """Why no further trial can be run at this level, or else at the target."""
        budget = self.spec.budget
        if not self.trials_left:
            return f"the budget of {budget.trials} trials is spent"
        if not self.affords(self.spec.target if level is None else level):
            return f"the cost budget is spent: {self.spent:g} of {budget.cost:g}, and another result would pass it"
        return None

    def affords(self, level: Level) -> bool:
        return self.trials_left > 0 and self.needed(level) <= self.cost_left


def is_charged(trial: Trial) -> bool:
    """Whether bo asked for it, as it may for a replicate too."""
    source = trial.get("proposed_by", IMPORTED)
    return trial["status"] != "cancelled" and source != IMPORTED and (source != REPLICATE or "suggested_at" in trial)
