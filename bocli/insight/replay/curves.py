"""How the replays of one strategy progressed."""

import math
from dataclasses import dataclass

import numpy as np

from bocli.ledger import standing
from bocli.ledger.progress import Hypervolume
from bocli.ledger.recipes import identity
from bocli.space.space import Points
from bocli.store.record import Record
from bocli.store.trial import Trial

TOP = 0.05


@dataclass(frozen=True)
class Curves:
    """Seeds x trials, for one strategy."""

    best: Points  # the best value so far, or with several objectives the hypervolume; NaN before the first
    regret: Points
    top_found: Points | None  # the share of the pool's best 5%
    candidates: int  # in the pool

    @classmethod
    def of(cls, runs: list[Record], trials: int, everything: list[Trial], pool: Record | None) -> "Curves":
        """`everything` is what regret is measured against: the feasible rows of the pool, or of all the replays."""
        spec, shape = runs[0].spec, (len(runs), trials)
        name, goal = next(iter(spec.objectives.items()))
        volume = Hypervolume(spec, everything) if len(spec.objectives) > 1 else None
        leaders = standing.ranked(spec, everything)[: math.ceil(TOP * len(everything))] if pool else []
        top = {identity(spec, trial) for trial in leaders}
        best, found = np.full(shape, 0.0 if volume else np.nan), np.zeros(shape)
        for row, run in enumerate(runs):
            so_far: list[Trial] = []
            for trial in standing.Standing(run).contenders:
                so_far = standing.front(spec, [*so_far, trial])
                best[row, trial["trial"] - 1 :] = volume(so_far) if volume else so_far[0][name]
                found[row, trial["trial"] - 1 :] += identity(spec, trial) in top
        if volume:
            regret = volume(everything) - best
        else:
            # Regret is in the objective's own unit, unless it is the distance from a target on a log scale.
            merit = (goal if goal.target else goal.model_copy(update={"scale": "linear"})).merit
            merits = [merit(trial[name]) for trial in everything]
            regret = max(merits) - np.where(np.isnan(best), min(merits), np.vectorize(merit)(np.nan_to_num(best)))
        return cls(best, regret, found / len(top) if top else None, len(pool.trials) if pool else 0)
