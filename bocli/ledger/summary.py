"""The answer to "how is it going, and what do I do next?"."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from bocli.ledger import differences, standing
from bocli.ledger.budget import Account
from bocli.ledger.display import ago, describe
from bocli.ledger.outliers import Outlier
from bocli.ledger.recipes import REPLICATES
from bocli.spec.schema import Level, Spec
from bocli.store import times
from bocli.store.record import Record
from bocli.store.trial import STATUSES, Trial
from bocli.words import MOST_LISTED, listing, plural


@dataclass(frozen=True)
class Summary:
    spec: Spec
    counts: dict[str, int]  # by status
    charged: int  # trials that count against the budget
    spent: float
    by_level: dict[Level, tuple[int, float]]  # trials and cost
    contenders: list[Trial]
    outliers: list[Outlier]
    failures: list[str]  # remarks on recipes that work only sometimes
    best: list[Trial]
    knee: Trial | None
    pending: list[Trial]
    finished: str | None
    lost: str | None
    is_levelled: bool

    @classmethod
    def of(cls, record: Record) -> "Summary":
        spec, account, stands = record.spec, Account(record), standing.Standing(record)
        contenders = stands.contenders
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
            outliers=stands.outliers,
            failures=stands.failures(best),
            best=best,
            knee=standing.knee(spec, best),
            pending=record.rows("pending"),
            finished=stands.aim_met() or account.is_spent(),
            lost=differences.describe(record),
            is_levelled=stands.is_levelled,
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
        if best := self.choice:
            whose = f"{plural(len(self.best), 'trial')} on the front; its knee is " if self.knee else ""
            lines["Best"] = f"{whose}trial {best['trial']}: {describe(best, list(spec.objectives), spec)}"
            if count := best.get(spec.unused_name(REPLICATES)):
                lines["Best"] += f", from {count} replicates"
            lines["Best"] += ", without batch offsets" * self.is_levelled
            lines[""] = describe(best, spec.identity[:12], spec) + ", ..." * (len(spec.identity) > 12)
        elif self.counts["completed"] + self.counts["partial"]:
            lines["Best"] = "none yet that is feasible, has every objective and is at the target fidelity"
        if self.pending:
            lines["Pending"] = _by_age(self.pending)
        return lines | ({"Lost": self.lost} if self.lost else {})

    def aim(self) -> str:
        goals = self.spec.objectives.items()
        aims = (f"{name} near {g.target:g}" if g.goal == "match" else f"{g.goal} {name}" for name, g in goals)
        return f"{', '.join(aims)}, over {plural(len(self.spec.settings), 'parameter')}"

    def facts(self) -> dict[str, Any]:
        """For scripts."""
        counts = {"trials": sum(self.counts.values()), **self.counts, "charged": self.charged}
        costs = {"cost": self.spent} | {f"cost_{level}": cost for level, (_, cost) in self.by_level.items()}
        best = self.choice and self.choice["trial"]
        return counts | costs | {"best": best, "finished": self.finished, "lost": self.lost}

    @property
    def choice(self) -> Trial | None:
        """The one trial to name: the best, or the knee of a front."""
        return self.knee or next(iter(self.best), None)


def _by_age(trials: list[Trial]) -> str:
    """`7, 8 (2 d ago); 9 (5 min ago)`."""
    groups: dict[str, list[int]] = {}
    for trial in trials[:MOST_LISTED]:
        age = times.age(trial.get("suggested_at"))
        groups.setdefault("" if age is None else f" ({ago(age)} ago)", []).append(trial["trial"])
    more = [f"and {len(trials) - MOST_LISTED:,} more"] if trials[MOST_LISTED:] else []
    return "; ".join([*(listing(numbers) + age for age, numbers in groups.items()), *more])
