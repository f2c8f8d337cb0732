"""The results that look wrong without any model: their replicates contradict them, or they lie far from all others."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest, nsmallest
from itertools import islice
from statistics import median, median_low
from typing import Any, Literal

from bocli import defaults
from bocli.ledger.budget import is_charged
from bocli.ledger.display import describe, shown
from bocli.ledger.recipes import batch_numbers, replicates
from bocli.spec.schema import Spec
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, REPLICATE, Trial
from bocli.words import MOST_LISTED, by_number, significant


@dataclass(frozen=True)
class Outlier:
    trial: Trial
    name: str
    evidence: Literal["replicates", "neighbours", "trend", "none"]  # what speaks against it
    expected: float  # what those have, or else the nearest of all other results

    @property
    def key(self) -> tuple[int, str]:
        return self.trial["trial"], self.name

    @property
    def may_be_true(self) -> bool:
        return self.evidence in ("trend", "none")

    def remark(self, spec: Spec) -> str:
        has = f"Trial {self.trial['trial']} has {describe(self.trial, [self.name], spec)}"
        gap = abs(self.trial[self.name] - self.expected)
        digits = max(0, math.ceil(math.log10(abs(self.expected) / gap))) if gap and self.expected else 0
        expected = getattr(self.expected, "side", "") + shown(self.name, significant(self.expected, 3 + digits), None)
        if self.may_be_true:
            others = "no other result comes nearer than" if self.evidence == "none" else "the other results point to"
            return f"{has}, and {others} {expected}. Check it for a slip. Only a repeat can confirm it."
        return f"{has}, where its {self.evidence} point to {expected}. It counts for little. Check it for a slip."


def remarks(spec: Spec, outliers: Iterable[Outlier]) -> list[str]:
    """The latest few in full."""
    found = sorted({outlier.key: outlier for outlier in outliers}.values(), key=lambda outlier: outlier.key)
    earlier = list(dict.fromkeys(outlier.trial["trial"] for outlier in found[: -MOST_LISTED // 2]))
    rest = [f"Earlier results look wrong too, in {by_number(earlier)}."] if earlier else []
    return [*(outlier.remark(spec) for outlier in found[-MOST_LISTED // 2 :]), *rest]


def in_the_record(record: Record) -> list[Outlier]:
    return find_outliers(record.spec, record.results(*OBSERVED))


def find_outliers(spec: Spec, trials: list[Trial]) -> list[Outlier]:
    """Among trials with results, `as_numbers`. Each fidelity is judged apart."""
    levels: dict[Any, list[list[Trial]]] = {}
    for group in replicates(spec, trials):
        levels.setdefault(group[0].get("fidelity"), []).append(group)
    found: list[Outlier] = []
    for name in (name for name in spec.measured if not spec.results[name].is_binary):
        for groups in levels.values():
            results = _Results(spec, name, groups)
            found += [*results.contradicted(), *results.alone()]
    return found


class _Results:
    """Of one outcome at one level, by recipe, on the declared scale."""

    def __init__(self, spec: Spec, name: str, groups: list[list[Trial]]) -> None:
        self.spec, self.name, self.outcome = spec, name, spec.results[name]
        least = 0 if self.outcome.scale == "log" else -math.inf
        self.groups = [kept for group in groups if (kept := [t for t in group if t.get(name, least) > least])]
        self.values = [[self.outcome.scaled(trial[name]) for trial in group] for group in self.groups]
        self.medians = [median(values) if values[1:] else values[0] for values in self.values]

    def contradicted(self) -> Iterator[Outlier]:
        """Fewer than half of a recipe's results can be. Of two, the other recipes have to say which is wrong."""
        for place, values in enumerate(self.values):
            if len(values) < 2:
                continue
            usual = self._usual_scatter(place)
            least = max(
                defaults.LEAST_CONTRADICTION * self._spread,
                defaults.CONTRADICTING_SIGMAS * usual,
                self._span_of_batches,
            )
            if max(values) - min(values) <= least:
                continue
            gaps = [abs(value - self.medians[place]) for value in values]
            for index in nlargest(MOST_LISTED, range(len(values)), gaps.__getitem__):
                value, others, trial = values[index], values[:index] + values[index + 1 :], self.groups[place][index]
                rest = median(other[self.name] for other in self.groups[place] if other is not trial)
                is_gross = abs(value - median(others)) > least
                if is_gross and self._is_certainly_apart(trial, rest) and self._stands_out(place, value, others):
                    yield Outlier(trial, self.name, "replicates", rest)

    def alone(self) -> Iterator[Outlier]:
        """A few results beyond a wide gap, which neither a replicate nor each other confirm."""
        count = len(self.medians)
        order = sorted(range(count), key=self.medians.__getitem__) if count >= defaults.LEAST_TO_STAND_OUT else []
        for sign, places in ((-1, order), (1, order[::-1])) if order else ():
            values = [sign * self.medians[place] for place in places]
            beyond = places[: _beyond_the_gap(values, is_bad=self._is_bad(sign))]
            if not beyond or any(self._is_confirmed(place, sign * values[len(beyond)]) for place in beyond):
                continue
            nearest = median(trial[self.name] for trial in self.groups[places[len(beyond)]])
            for place in beyond:
                trial, *others = self.groups[place]
                is_shared = values.count(sign * self.medians[place]) > 1
                if others or is_shared or (beyond[1:] and self._neighbours(place, 1)[0] in beyond):
                    continue
                # Once a search has converged, its first trials are both bad and remote.
                if self._is_bad(sign) and self._is_remote(place):
                    continue
                if self._is_certainly_apart(trial, nearest):
                    yield Outlier(trial, self.name, "none", nearest)

    def _is_bad(self, sign: int) -> bool:
        """Whether nothing on that side could be a discovery."""
        goal = self.spec.objectives.get(self.name)
        return goal is not None and (goal.target is not None or sign != goal.sign)

    def _is_confirmed(self, place: int, usual: float) -> bool:
        values = self.values[place]
        return len(values) > 1 and min(abs(value - usual) for value in values) > (max(values) - min(values))

    def _is_certainly_apart(self, trial: Trial, other: float) -> bool:
        """`<100` is from 500, but not from 5. Nor is a result whose own standard error allows for the gap."""
        value, error = trial[self.name], trial.get(f"{self.name}_sem", 0)
        for_one, for_the_other = "><" if value > other else "<>"
        sides = getattr(value, "side", for_one), getattr(other, "side", for_the_other)
        return sides == (for_one, for_the_other) and abs(value - other) > defaults.CONTRADICTING_SIGMAS / 2 * error

    def _is_remote(self, place: int) -> bool:
        """Whether a recipe is much further from its nearest neighbour than is usual."""
        some = range(0, len(self.groups), len(self.groups) // defaults.MOST_TUNED + 1)
        usual = median(self._distances(other).min() for other in some)
        return bool(self._distances(place).min() > defaults.REMOTE * usual)

    def _stands_out(self, place: int, value: float, others: list[float]) -> bool:
        centre = median(others)
        if others[1:]:
            # Another slip among many replicates must not hide this one. Without the furthest, the scatter is too small.
            ignored = len(others) // 4
            scatter = _scatter(others, centre, ignored) * (1.5 if ignored else 1)
            for_so_few = 1 + 3 / (len(others) - ignored - 1) ** 2  # about as Student's t grows
            return abs(value - centre) > defaults.CONTRADICTING_SIGMAS * for_so_few * scatter
        if len(self.medians) < defaults.LEAST_TO_STAND_OUT:
            return False
        low, high = (next(self.values[end] for end in ends if end != place) for ends in self._ends)
        excess, other_excess = (max(max(low) - v, v - min(high), 0) for v in (value, centre))
        spreads, sigmas = defaults.CONTRADICTION_IN_A_PAIR[self._was_doubted(place)]
        if excess > max(spreads * self._spread, defaults.CONTRADICTING_SIGMAS / 2 * other_excess):
            return True
        around = [self.medians[neighbour] for neighbour in self._neighbours(place, defaults.WITNESSES)]
        return abs(value - centre) > sigmas * _scatter(around, centre, ignored=1)

    def _usual_scatter(self, place: int) -> float:
        """Of the other recipes: as an amount, or as a share of the result if that is more."""
        others = {other: scatter for other, scatter in self._scatters.items() if other != place}
        shares = [scatter / abs(self.medians[other]) for other, scatter in others.items() if self.medians[other]]
        is_relative = shares and self.outcome.scale != "log"
        as_a_share = min(median(shares), defaults.LARGEST_RELATIVE_NOISE) if is_relative else 0
        return max(median(others.values()), as_a_share * abs(self.medians[place])) if others else 0

    @cached_property
    def _span_of_batches(self) -> float:
        """How far replicates might differ by the offsets of their batches alone."""
        if not self.spec.batch_effects:
            return 0
        trials, batches = [trial for group in self.groups for trial in group], dict[int, list[float]]()
        for number, trial in zip(batch_numbers(self.spec, trials), trials, strict=True):
            batches.setdefault(number, []).append(self.outcome.scaled(trial[self.name]))
        levels = [median_low(values) for values in batches.values() if values[1:]]
        return defaults.SPANS_OF_BATCHES * (max(levels) - min(levels)) if levels else 0

    @cached_property
    def _scatters(self) -> dict[int, float]:
        """Of some recipes, by their places. The repeat of a doubtful result says nothing of the usual noise."""
        places = (place for place, values in enumerate(self.values) if values[1:] and not self._was_doubted(place))
        return {
            p: _scatter(self.values[p], self.medians[p], ignored=0) for p in islice(places, defaults.SCATTERS_TO_GO_BY)
        }

    def _was_doubted(self, place: int) -> bool:
        """Whether it has two results, of which bo asked for the second."""
        *_, last = group = self.groups[place]
        return len(group) == 2 and last.get("proposed_by") == REPLICATE and is_charged(last)

    @cached_property
    def _spread(self) -> float:
        """The standard deviation of all results, by their quartiles."""
        values = sorted(value for values in self.values for value in values)
        return float(values[-1 - len(values) // 4] - values[len(values) // 4]) / 1.35

    @cached_property
    def _ends(self) -> tuple[list[int], list[int]]:
        """The places of the two lowest recipes, and of the two highest, each by its least extreme result."""
        places = range(len(self.values))
        return nsmallest(2, places, lambda p: max(self.values[p])), nlargest(2, places, lambda p: min(self.values[p]))

    def _neighbours(self, place: int, count: int) -> list[int]:
        return list(self._distances(place).argsort(kind="stable")[: min(count, len(self.groups) - 1)].tolist())

    def _distances(self, place: int) -> Any:
        numbers, labels = self._coordinates
        squares = ((numbers - numbers[place]) ** 2).sum(axis=1) + (labels != labels[place]).sum(axis=1)
        squares[place] = math.inf
        return squares**0.5

    @cached_property
    def _coordinates(self) -> tuple[Any, Any]:
        """Of each recipe: its numbers, from 0 to 1, and its labels. NumPy is slow to import, and seldom needed."""
        import numpy as np

        numbers, labels = (list[Any]([np.zeros(len(self.groups))]) for _ in range(2))
        for name, parameter in self.spec.settings.items():
            column = np.array([group[0].get(name, "" if parameter.is_label else 0.0) for group in self.groups])
            if parameter.is_label:
                labels.append(np.unique(column, return_inverse=True)[1])
            else:
                column = np.log(column.clip(1e-300)) if parameter.scale == "log" else column
                numbers.append((column - column.min()) / (np.ptp(column) or 1))
        return np.column_stack(numbers), np.column_stack(labels)


def _beyond_the_gap(values: list[float], *, is_bad: bool) -> int:
    """How many of the falling `values` lie beyond a gap that is wider than the range of the others."""
    most = max(1, min(len(values) // defaults.RESULTS_FOR_EACH_LONE_ONE, defaults.MOST_LONE_ONES[is_bad]))
    others = most * (len(values) >= defaults.RESULTS_FOR_EACH_LONE_ONE)  # that may lie beyond a gap at the other end
    for count in range(most, 0, -1):
        last, top, low = values[count - 1], values[count], values[-1 - others]
        upper, middle = (values[count + (len(values) - count - 1) // part] for part in (4, 2))
        # A slipped decimal point, or a sample that gave next to nothing, among results of one size
        is_like_a_slip = top * low > 0 and 1 / 3 < top / low < 3 and not 1 / 2 < last / top < 4
        least, trials = defaults.LONE_GAP_OF_A_SLIP if is_like_a_slip else defaults.LONE_GAP
        needed = max(least, trials / (len(values) - 4))
        if top - middle > defaults.LONG_TAIL * (upper - middle) and not is_like_a_slip:  # which has wide gaps by nature
            needed = math.inf if is_bad else max(needed, defaults.LONE_GAP_IN_A_TAIL)
        is_a_penalty = is_bad and last - top > defaults.NO_MEASUREMENT * max(abs(top), abs(low))
        if top > low and last - top > needed * (top - low) and not is_a_penalty:
            return count
    return 0


def _scatter(values: list[float], centre: float, ignored: int) -> float:
    """The standard deviation about a centre, without the furthest few."""
    gaps = sorted(abs(value - centre) for value in values)[: len(values) - ignored]
    return math.hypot(*gaps) / math.sqrt(max(len(gaps) - 1, 1))
