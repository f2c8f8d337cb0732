"""The answer to "how is it going, and what do I do next?"."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from bocli.errors import listing, plural
from bocli.ledger import standing
from bocli.ledger.amend import lost_results
from bocli.ledger.budget import Account
from bocli.spec.schema import Level, Spec
from bocli.store import cells
from bocli.store.columns import STATUSES, Trial
from bocli.store.record import Record


@dataclass(frozen=True)
class Summary:
    spec: Spec
    counts: dict[str, int]  # by status
    charged: int  # trials that count against the budget
    spent: float
    by_level: dict[Level, tuple[int, float]]  # trials and cost
    contenders: list[Trial]
    best: list[Trial]
    knee: Trial | None
    pending: list[Trial]
    finished: str | None
    lost: str | None

    @classmethod
    def of(cls, record: Record) -> "Summary":
        spec, account, contenders = record.spec, Account(record), standing.contenders(record)
        counts, best = Counter(trial["status"] for trial in record.trials.values()), standing.front(spec, contenders)
        by_level: dict[Level, tuple[int, float]] = dict.fromkeys(spec.levels if spec.fidelities else (), (0, 0.0))
        for trial in account.charged if spec.fidelities else ():
            trials, cost = by_level.get(trial.get("fidelity"), (0, 0.0))
            by_level[trial.get("fidelity")] = trials + 1, cost + account.cost_of(trial)
        return cls(
            spec=spec,
            counts={status: counts[status] for status in STATUSES},
            charged=len(account.charged),
            spent=account.spent,
            by_level=by_level,
            contenders=contenders,
            best=best,
            knee=standing.knee(spec, best),
            pending=record.rows("pending"),
            finished=standing.finished(record),
            lost=lost_results(record),
        )

    def lines(self) -> dict[str, str]:
        spec, budget = self.spec, self.spec.budget
        counts = [f"{count:,} {status}" for status, count in self.counts.items() if count]
        lines = {"Trials": f"{sum(self.counts.values()):,}: {', '.join(counts)}" if counts else "none yet"}
        spent = [f"{self.charged} of {budget.trials} trials"] if budget.trials is not None else []
        if spent := spent + ([f"cost {self.spent:.6g} of {budget.cost:g}"] if budget.cost else []):
            lines["Budget"] = ", ".join(spent)
        if self.by_level:
            levels = [
                f"{f'{level:g}' if isinstance(level, float) else level}: {plural(count, 'trial')}, cost {cost:.6g}"
                for level, (count, cost) in self.by_level.items()
            ]
            lines["Spent"] = "; ".join(levels)
        if best := self.knee or next(iter(self.best), None):
            whose = f"{plural(len(self.best), 'trial')} on the front; its knee is " if self.knee else ""
            lines["Best"] = f"{whose}trial {best['trial']}: {describe(best, list(spec.objectives), spec)}"
            lines[""] = describe(best, spec.identity[:12], spec) + ", ..." * (len(spec.identity) > 12)
        elif self.counts["completed"] + self.counts["partial"]:
            lines["Best"] = "none yet that is feasible, has every objective and is at the target fidelity"
        if self.pending:
            ages = ((trial["trial"], cells.age(trial.get("suggested_at"))) for trial in self.pending)
            lines["Pending"] = listing((f"{n}" if old is None else f"{n} ({ago(old)} ago)" for n, old in ages), most=8)
        return lines | ({"Lost": self.lost} if self.lost else {})

    def aim(self) -> str:
        goals = self.spec.objectives.items()
        aims = [
            f"{name} near {goal.target:g}" if goal.goal == "match" else f"{goal.goal} {name}" for name, goal in goals
        ]
        return f"{', '.join(aims)}, over {plural(len(self.spec.settings), 'parameter')}"


class Hypervolume:
    """With each objective scaled from the worst (0) to the best (1) of some trials, from its threshold or else -0.1."""

    def __init__(self, spec: Spec, trials: list[Trial]) -> None:
        self.spec, self.reference, columns = spec, [], []
        for name, goal in spec.objectives.items():
            limit = trials[0][name] if goal.threshold is None else goal.threshold
            *merits, limit = standing.scaled_merits(goal, [*(trial[name] for trial in trials), limit])
            low, span = min(merits), max(merits) - min(merits) or 1
            columns.append([(merit - low) / span for merit in merits])
            self.reference.append(-0.1 if goal.threshold is None else (limit - low) / span)
        self._points = dict(zip(map(self._key, trials), zip(*columns, strict=True), strict=True))

    def __call__(self, trials: list[Trial]) -> float:
        """Of any of those trials."""
        import moocore
        import numpy as np

        front = moocore.filter_dominated(np.array([self._points[self._key(trial)] for trial in trials]), maximise=True)
        if len(self.reference) > 4:  # where the exact volume takes exponential time
            return float(moocore.hv_approx(front, ref=self.reference, maximise=True, nsamples=2000))
        return float(moocore.hypervolume(front, ref=self.reference, maximise=True))

    def _key(self, trial: Trial) -> tuple[float, ...]:
        return tuple(trial[name] for name in self.spec.objectives)


def progress(spec: Spec, trials: list[Trial]) -> list[float]:
    """After each trial: the best value so far, or with several objectives the share of today's hypervolume."""
    if len(spec.objectives) == 1 or not trials:
        name, goal = next(iter(spec.objectives.items()))
        return list(accumulate((trial[name] for trial in trials), lambda best, new: max(best, new, key=goal.merit)))
    volume, stride, curve = Hypervolume(spec, trials), len(trials) // (100 if len(trials) < 1000 else 20) + 1, [0.0]
    for count in range(1, len(trials) + 1):
        curve.append(max(curve[-1], volume(trials[:count])) if (len(trials) - count) % stride == 0 else curve[-1])
    return [value / (curve[-1] or 1) for value in curve[1:]]


def shown(name: str, value: Any, spec: Spec | None) -> str:
    """A cell for people to read. Settings are shown whole, since someone will dial them in."""
    exact = spec and (name in spec.inputs or name == "fidelity")
    return f"{value:.6g}" if isinstance(value, float) and not exact else " ".join(cells.text(value).split())


def describe(row: Trial, names: Sequence[str], spec: Spec) -> str:
    """`hardness = 402 HV, gas = Ar`."""
    declared = {name: spec.inputs.get(name) or spec.results.get(name) for name in names if name in row}
    return ", ".join(
        f"{name} = {shown(name, row[name], spec)} {(kind and kind.unit) or ''}".strip()
        for name, kind in declared.items()
    )


def ago(seconds: float) -> str:
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * pair[0]), (1, "s"))
    return f"{max(seconds, 0) / size:.0f} {unit}"
