"""Where the campaign stands: its feasible trials, the best of them, and whether one meets `stop_when`."""

import math
from collections.abc import Iterable
from itertools import compress
from operator import itemgetter

from bocli.ledger.outliers import Outlier, in_the_record
from bocli.ledger.recipes import REPLICATES, combined, replicates
from bocli.spec.expression import Expression
from bocli.spec.outcomes import Objective
from bocli.spec.schema import Spec
from bocli.store.cells import Limit
from bocli.store.limits import evaluated, extent
from bocli.store.record import Record
from bocli.store.trial import ENDED, Trial
from bocli.words import MOST_LISTED


def satisfying(spec: Spec, trials: list[Trial], rules: Iterable[Expression]) -> list[Trial]:
    """Those that certainly keep the rules. Of a recipe's yes-or-no results the majority counts, and a tie fails."""
    for rule in rules:
        flags = [name for name in spec.results_in([rule]) if spec.results[name].is_binary]
        for lean in (-1e-9, 1e-9) if flags else (0,):
            voted = [t | {n: round(t[n] + lean) for n in flags if n in t} for t in trials] if flags else trials
            trials = list(compress(trials, (abs(truth) > 0 for truth in evaluated(spec, voted, rule))))
    return trials


class Standing:
    """Of the recipes at the target fidelity that have every objective, each with the means of its replicates."""

    def __init__(self, record: Record) -> None:
        self.spec = spec = record.spec
        self.is_levelled = record.as_measured is not None
        self.outliers = in_the_record(record.as_measured or record)
        left_out = {outlier.key for outlier in self.outliers if outlier.evidence == "replicates"}
        self.recipes: list[Trial] = []  # that work at least half of the time
        self._failed: dict[int, tuple[int, int]] = {}  # by recipe: how many of its trials did, and of how many
        for group in replicates(spec, (t for t in record.results(*ENDED) if t.get("fidelity") == spec.target)):
            worked = [trial for trial in group if trial["status"] != "failed"]
            if worked and spec.objectives.keys() <= (recipe := combined(spec, worked, left_out)).keys():
                self.recipes += [recipe] * (2 * len(worked) >= len(group))
                self._failed |= {recipe["trial"]: (len(group) - len(worked), len(group))} if worked != group else {}
        self.recipes.sort(key=itemgetter("trial"))
        self.contenders = satisfying(spec, self.recipes, spec.constraints)

    def aim_met(self, doubts: Iterable[Outlier] = ()) -> str | None:
        """Which recipe meets `stop_when`. A doubtful result does not, until the search has repeated it.

        `doubts` are those of a model, beyond the `outliers`.
        """
        spec = self.spec
        if not (rule := spec.stop_when):
            return None
        deciding = spec.with_sources(spec.results_in([rule, *spec.constraints]))
        unsettled = (each for each in (*self.outliers, *doubts) if each.evidence != "replicates")
        doubted = {each.trial["trial"] for each in unsettled if each.name in deciding and spec.strategy.has_a_model}
        met = (recipe["trial"] for recipe in satisfying(spec, self.contenders, [rule]))
        return next((f"trial {number} meets `stop_when: {rule}`" for number in met if number not in doubted), None)

    def listed(self, best: list[Trial]) -> tuple[list[str], list[Trial]]:
        """The columns that `best` has beyond those of trials.csv, and the recipes of these rows with those."""
        spec, recipes = self.spec, {recipe["trial"]: recipe for recipe in self.recipes}
        rows, columns = [recipes[row["trial"]] for row in best], []
        if len(spec.objectives) > 1:
            compromise, columns = knee(spec, best), ["knee"]
            rows = [recipe | {"knee": int(row is compromise)} for recipe, row in zip(rows, best, strict=True)]
        if any((count := spec.unused_name(REPLICATES)) in recipe for recipe in self.recipes):
            rows = [{count: 1} | row for row in rows]
            columns += [count, *(f"{name}_sem" for name in spec.results if any(f"{name}_sem" in row for row in rows))]
        return columns, rows

    def failures(self, best: list[Trial]) -> list[str]:
        """A remark on each recipe that fails too often to count, and on each of the `best` that fails at all."""
        numbers = {recipe["trial"] for recipe in best}
        return [
            f"The recipe of trial {number} failed {failed} of {runs} times"
            + (", and does not count." if 2 * failed > runs else ".")
            for number, (failed, runs) in self._failed.items()
            if 2 * failed > runs or number in numbers
        ][-MOST_LISTED:]


def merits(goal: Objective, values: list[float], floor: float = -math.inf) -> list[float]:
    """A limit has the merit that it assures. One that assures none comes just behind all the others."""
    plain = [goal.merit(max(value, floor)) for value in values]
    if not any(isinstance(value, Limit) for value in values):
        return plain
    assured = (min(goal.merit(max(end, floor)) for end in extent(value)) for value in values)
    last = math.nextafter(min(plain), -math.inf)
    return [last if merit == -math.inf else merit for merit in assured]


def front(spec: Spec, trials: list[Trial]) -> list[Trial]:
    """The best trial, or with several objectives the Pareto front."""
    if not trials:
        return []
    columns = (merits(goal, [trial[name] for trial in trials]) for name, goal in spec.objectives.items())
    rows = list(zip(*columns, strict=True))
    if len(spec.objectives) == 1:
        best = list(compress(trials, map(max(rows).__eq__, rows)))
        return best if next(iter(spec.objectives.values())).is_binary else best[:1]
    import moocore

    kept = moocore.is_nondominated(rows, maximise=True, keep_weakly=True)
    return [trials[index] for index in sorted(compress(range(len(trials)), kept), key=rows.__getitem__, reverse=True)]


def ranked(spec: Spec, trials: list[Trial]) -> list[Trial]:
    """The best first: with several objectives, front by front. A missing objective counts as the worst."""
    columns = []
    for name, goal in spec.objectives.items():
        known = iter(merits(goal, [trial[name] for trial in trials if name in trial]))
        columns.append([next(known) if name in trial else -1e300 for trial in trials])
    order = [-merit for merit in columns[0]]
    if len(spec.objectives) > 1 and trials:
        import moocore

        order = moocore.pareto_rank(list(zip(*columns, strict=True)), maximise=True).tolist()
    return [trials[index] for index in sorted(range(len(trials)), key=order.__getitem__)]


def knee(spec: Spec, best: list[Trial]) -> Trial | None:
    """The best compromise on a front: scaled to the unit box, the trial that bulges out furthest."""
    if len(spec.objectives) == 1 or not best:
        return None
    shares = []
    for name, goal in spec.objectives.items():
        column = scaled_merits(goal, [trial[name] for trial in best])
        low, span = min(column), max(column) - min(column) or 1
        shares.append([(merit - low) / span for merit in column])
    # The weakest share breaks ties on a flat front, and picks the middle of a hollow one.
    worth = [sum(share) + len(share) * min(share) / 2 for share in zip(*shares, strict=True)]
    return best[worth.index(max(worth))]


def scaled_merits(goal: Objective, values: list[float]) -> list[float]:
    """Merits whose differences mean something: on a log scale, 0 counts as half the least value above it."""
    floor = min((value for value in values if value > 0), default=1) / 2 if goal.scale == "log" else -math.inf
    return merits(goal, values, floor)
