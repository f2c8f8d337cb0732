"""What the columns of a table of results are likely to be."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median
from typing import Any

from bocli.space import chemistry
from bocli.spec.consistency import fold
from bocli.spec.schema import OWN_COLUMNS
from bocli.store import cells
from bocli.store.columns import Column, convert
from bocli.store.table import Table

MOST_LABELS = 200  # that are worth listing in campaign.yaml
_BOOKKEEPING = re.compile(
    r"(.*[ _.])?(id|no\.|nr\.?|index|idx)|entry|row|run|sample|unnamed.*|column \d+|#"
    r"|date|citation|doi|operator|comments?|notes|remarks?"
)


@dataclass
class Guess:
    name: str
    values: list[Any]  # numbers or labels, with None for an empty cell
    declaration: dict[str, Any] = field(default_factory=dict)
    left_out: str = ""  # the reason

    @property
    def distinct(self) -> list[Any]:
        return sorted({value for value in self.values if value is not None})

    @property
    def is_label(self) -> bool:
        return self.declaration["type"] in ("categorical", "formula")


def read_column(table: Table, name: str) -> Guess:
    """A column with a few slips is still a column of numbers, and the slips are reported when it is imported."""
    texts, scratch = table.columns[table.header.index(name)], replace(table, faults=[])
    filled = [cell for cell in texts if cell]
    numbers = convert(scratch, {name: Column("number")})[name]
    worded = {cell for cell in set(filled) if not re.match(r"[-+<>~\N{MINUS SIGN}]?\s*[.,]?\d", cell)}
    padded = any(re.fullmatch(r"0\d+", cell) for cell in filled)
    readable = sum(number is not None for number in numbers)
    if (
        readable
        and not padded
        and len(scratch.faults) <= 0.2 * len(filled)
        and (readable > 0.8 * len(filled) or not scratch.faults or not worded)
    ):
        guess = Guess(name, numbers)
        guess.declaration = _numeric(guess)
        return guess
    if len(scratch.faults) and all("could be" in sentence for _, sentence in scratch.faults):
        table.faults += scratch.faults
    usual = {fold(label): label for label, _ in reversed(Counter(filled).most_common())}
    guess = Guess(name, [cell or None for cell in texts])
    kind = "formula" if _are_formulas(guess.distinct) else "categorical"
    if kind == "categorical" and all(len(label) > 2 or label == usual[fold(label)] for label in set(filled)):
        guess.values = [usual.get(fold(cell)) for cell in texts]
    guess.declaration = {"type": kind, "values": guess.distinct}
    return guess


def is_binary(table: Table, name: str) -> bool:
    try:
        return len({cells.flag(cell) for cell in set(table.columns[table.header.index(name)])} - {None}) == 2
    except ValueError:
        return False


def wants_log(values: Sequence[float]) -> bool:
    """They span two decades, and crowd towards the low end."""
    return len(values) > 2 and min(values) > 0 and max(values) >= 100 * min(values) and median(values) < max(values) / 8


def choose_inputs(guesses: list[Guess], objectives: list[Guess], order: list[str], *, pool: bool) -> None:
    """Give a reason to each column that is not a setting."""
    rows = len(guesses[0].values) if guesses else 0
    for guess in guesses:
        count, counting = (
            len(guess.distinct),
            not guess.is_label and all(b == a + 1 for a, b in pairwise(v or 0 for v in guess.values)),
        )
        if fold(guess.name) in OWN_COLUMNS or re.search("_(sem|mean|sd)$", fold(guess.name)):
            guess.left_out = "the name is one of bo's own"
        elif count < 2:
            guess.left_out = "it never varies"
        elif (_BOOKKEEPING.fullmatch(fold(guess.name)) and (count == rows or guess.is_label)) or (
            rows > 9 and len(guesses) > 1 and count == rows and (counting or guess.declaration["type"] == "categorical")
        ):
            guess.left_out = "it looks like an id"
    _keep_the_shorter_twin([guess for guess in guesses if not guess.left_out and guess.is_label], order)
    kept, first = [guess for guess in guesses if not guess.left_out], min(order.index(goal.name) for goal in objectives)
    if any(order.index(guess.name) < first for guess in kept):
        for guess in (guess for guess in kept if order.index(guess.name) > first):
            guess.left_out = "it comes after the objective, as results and notes do"
    labels = [guess for guess in kept if not guess.left_out and guess.is_label]
    categories = [guess for guess in labels if guess.declaration["type"] == "categorical"]
    for guess in labels if rows >= 20 else ():
        formulas = [other for other in labels if other.declaration["type"] == "formula" and other is not guess]
        if len(labels) > 1 and rows > 10 * len(guess.distinct) and any(_decides([guess], goal) for goal in objectives):
            guess.left_out = "it gives the objective away"
        elif guess.declaration["type"] == "formula" and len(categories) > 1 and _decides(categories, guess):
            guess.left_out = "the other columns spell it out"
        elif len(guess.distinct) > 5 and any(_decides([f], guess) and not _decides(categories, f) for f in formulas):
            guess.left_out = "it follows from the formula"
    labels = [guess for guess in labels if not guess.left_out]
    if not pool and rows >= 20 and labels and len(set(zip(*(guess.values for guess in labels), strict=True))) == rows:
        for guess in (guess for guess in kept if not guess.left_out and not guess.is_label):
            guess.left_out = "each material has one value of it, so it is a property and not a setting"


def find_mixture(guesses: list[Guess]) -> tuple[list[Guess], dict[str, Any]] | None:
    """Neighbouring columns that sum to 1, 100 or another round number, and their declaration."""
    for start in range(len(guesses)):
        sums = [0.0] * min(len(guesses[start].values), 500)
        for end, guess in enumerate(guesses[start:], start=start + 1):
            if guess.is_label or guess.distinct[0] < 0 or min(sums) > 102:
                break
            sums = [total + (value or 0) for total, value in zip(sums, guess.values, strict=False)]
            usual = float(f"{median(sums):.2g}")
            varied = all(part.distinct[-1] - part.distinct[0] > usual / 20 for part in guesses[start:end])
            for total in (1, 100, *[usual] * (varied and len(sums) > 9)) if end - start > 1 and len(sums) > 2 else ():
                if sum(abs(value - total) <= 0.011 * total for value in sums) >= 0.95 * len(sums):
                    # Parts that are nearly always absent may follow, and the sums would hardly show it.
                    rest = guesses[end : end + 1]
                    if (
                        rest
                        and not rest[0].is_label
                        and _misfit(sums, rest[0].values, total) < _misfit(sums, [0] * len(sums), total)
                    ):
                        continue
                    return guesses[start:end], _mixture(guesses[start:end], total)
    return None


def _misfit(sums: list[float], more: Sequence[float | None], total: float) -> float:
    return sum(abs(value + (extra or 0) - total) for value, extra in zip(sums, more, strict=False))


def _mixture(parts: list[Guess], total: float) -> dict[str, Any]:
    names = [part.name for part in parts]
    elements = [re.split(r"[\W_]", name)[0].capitalize() for name in names]
    mapped = elements != names and len(set(elements)) == len(names) and chemistry.symbols().keys() >= set(elements)
    amounts = {value for part in parts for value in part.distinct}
    steps = (total / count for count in (4, 5, 10, 20, 50, 100, 1000))
    step = next(
        (step for step in steps if all(abs(value / step - round(value / step)) < 1e-6 for value in amounts)), None
    )
    return {"parts": dict(zip(names, elements, strict=True)) if mapped else names, "total": total} | (
        {"step": step} if step else {}
    )


def _numeric(guess: Guess) -> dict[str, Any]:
    distinct = guess.distinct
    log = {"scale": "log"} if wants_log([value for value in guess.values if value is not None]) else {}
    if len(distinct) <= 6 and len(guess.values) >= 4 * len(distinct):
        return {"type": "discrete", "values": distinct} | log
    whole = all(value.is_integer() for value in distinct) and distinct[-1] < 1e9
    decimals = next(
        (d for d in range(4) if distinct[-1] < 1e9 and all(round(value, d) == value for value in distinct)), 0
    )
    step = math.gcd(*(round((value - distinct[0]) * 10**decimals) for value in distinct)) / 10**decimals
    # Most of its levels occur, and repeatedly: a grid that was laid out, not digits that were cut off.
    gridded = (
        (whole or decimals)
        and len(distinct) > 6
        and (
            whole
            or (len(guess.values) > 4 * len(distinct) > 3 * (distinct[-1] - distinct[0]) / step and len(distinct) < 100)
        )
    )
    declared = {"type": "integer" if whole else "continuous", "bounds": [distinct[0], distinct[-1]]}
    return declared | ({"step": step} if gridded and not (whole and step == 1) else {}) | log


def _are_formulas(labels: list[str]) -> bool:
    """Element symbols alone are categories, which get their chemistry too. So are a few short names such as N2."""
    some = labels[:: max(1, len(labels) // 200)]
    compounds = [label for label in some if len(re.findall("[A-Z]", label)) > 1 and chemistry.is_formula(label)]
    share = sum(map(chemistry.is_formula, some)) / max(len(some), 1)
    return (
        len(compounds) > len(some) / 2
        and share >= (0.7 if len(labels) > 30 else 1)
        and any(re.search(r"[a-z\d]", c) for c in compounds)
    )


def _decides(causes: list[Guess], effect: Guess) -> bool:
    keys = list(zip(*(cause.values for cause in causes), strict=True))
    return bool(causes) and len(set(keys)) >= 0.99 * len(set(zip(keys, effect.values, strict=True)))


def _keep_the_shorter_twin(labels: list[Guess], order: list[str]) -> None:
    """Two names for the same things, such as SMILES and a common name. The one kept takes the earlier place."""
    for first in labels:
        for second in labels[labels.index(first) + 1 :]:
            repeated = len(first.values) > 2 * len(first.distinct)
            if (
                repeated
                and not (first.left_out or second.left_out)
                and _decides([first], second)
                and _decides([second], first)
            ):
                kept, dropped = sorted((first, second), key=lambda guess: len(guess.name))
                dropped.left_out = f"it says the same as {kept.name}"
                if kept is second:
                    places = order.index(first.name), order.index(second.name)
                    order[places[0]], order[places[1]] = second.name, first.name
