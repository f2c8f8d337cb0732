"""Where the campaign stands: its feasible trials, the best of them, and whether it is finished."""

import math
from collections.abc import Iterable
from itertools import compress

from bocli.ledger.budget import Account
from bocli.spec.expression import Expression
from bocli.spec.outcomes import Objective
from bocli.spec.schema import Level, Spec
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, Trial, evaluated


def satisfying(spec: Spec, trials: list[Trial], rules: Iterable[Expression]) -> list[Trial]:
    for rule in rules:
        trials = [trial for trial, truth in zip(trials, evaluated(spec, trials, rule), strict=True) if abs(truth) > 0]
    return trials


def contenders(record: Record) -> list[Trial]:
    """The feasible trials at the target fidelity that have every objective."""
    spec = record.spec
    whole = [trial for trial in record.rows(*OBSERVED) if spec.objectives.keys() <= trial.keys()]
    return satisfying(spec, [trial for trial in whole if trial.get("fidelity") == spec.target], spec.constraints)


def front(spec: Spec, trials: list[Trial], suffix: str = "") -> list[Trial]:
    """The best trial, or with several objectives the Pareto front, by the columns `<objective><suffix>`."""
    if not trials:
        return []
    merits = [[goal.merit(trial[name + suffix]) for name, goal in spec.objectives.items()] for trial in trials]
    if len(spec.objectives) == 1:
        top = max(merits)
        best = [trial for trial, merit in zip(trials, merits, strict=True) if merit == top]
        return best if next(iter(spec.objectives.values())).is_binary else best[:1]
    import moocore

    kept = moocore.is_nondominated(merits, maximise=True, keep_weakly=True)
    return [trials[index] for index in sorted(compress(range(len(trials)), kept), key=merits.__getitem__, reverse=True)]


def ranked(spec: Spec, trials: list[Trial]) -> list[Trial]:
    """The best first: with several objectives, front by front. A missing objective counts as the worst."""
    merits = [[goal.merit(t[name]) if name in t else -1e300 for name, goal in spec.objectives.items()] for t in trials]
    order = [-merit[0] for merit in merits]
    if len(spec.objectives) > 1 and trials:
        import moocore

        order = moocore.pareto_rank(merits, maximise=True).tolist()
    return [trials[index] for index in sorted(range(len(trials)), key=order.__getitem__)]


def knee(spec: Spec, best: list[Trial], suffix: str = "") -> Trial | None:
    """The best compromise on a front: scaled to the unit box, the trial that bulges out furthest."""
    if len(spec.objectives) == 1 or not best:
        return None
    shares = []
    for name, goal in spec.objectives.items():
        merits = scaled_merits(goal, [trial[name + suffix] for trial in best])
        low, span = min(merits), max(merits) - min(merits) or 1
        shares.append([(merit - low) / span for merit in merits])
    # The weakest share breaks ties on a flat front, and picks the middle of a hollow one.
    worth = [sum(share) + len(share) * min(share) / 2 for share in zip(*shares, strict=True)]
    return best[worth.index(max(worth))]


def scaled_merits(goal: Objective, values: list[float]) -> list[float]:
    """Merits whose differences mean something: on a log scale, 0 counts as half the least value above it."""
    floor = min((value for value in values if value > 0), default=1) / 2 if goal.scale == "log" else -math.inf
    return [goal.merit(max(value, floor)) for value in values]


def finished(record: Record, level: Level = None) -> str | None:
    """Why there is nothing more to suggest, as far as the record can tell."""
    spec, account = record.spec, Account(record)
    if spec.stop_when and (met := satisfying(spec, contenders(record), [spec.stop_when])):
        return f"trial {met[0]['trial']} meets `stop_when: {spec.stop_when}`"
    if not account.trials_left:
        return f"the budget of {spec.budget.trials} trials is spent"
    if not account.affords(spec.target if level is None else level):
        return f"the cost budget is spent: {account.spent:g} of {spec.budget.cost:g}, and another result would pass it"
    return None
