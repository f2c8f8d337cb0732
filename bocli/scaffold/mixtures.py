"""Finding the columns of a table that are the parts of a mixture."""

import re
from statistics import median
from typing import Any

from bocli.scaffold.guess import Guess
from bocli.space import chemistry
from bocli.words import significant


def find_mixtures(guesses: list[Guess]) -> list[tuple[list[Guess], dict[str, Any]]]:
    mixtures = []
    while found := _find_one(guesses):
        mixtures.append(found)
        guesses = [guess for guess in guesses if guess not in found[0]]
    return mixtures


def _find_one(guesses: list[Guess]) -> tuple[list[Guess], dict[str, Any]] | None:
    """Neighbouring columns that sum to 1, 100 or another round number, and their declaration."""
    for start in range(len(guesses)):
        sums = [0.0] * min(len(guesses[start].values), 500)
        for end, guess in enumerate(guesses[start:], start=start + 1):
            if guess.is_label or guess.distinct[0] < 0 or min(sums) > 102:
                break
            sums, parts = _plus(sums, guess), guesses[start:end]
            # Parts that are nearly always absent may follow, and the sums would hardly show it.
            longer = _plus(sums, guesses[end]) if guesses[end:] and not guesses[end].is_label else sums
            for total in _totals(parts, sums):
                if sum(abs(each - total) for each in sums) <= sum(abs(each - total) for each in longer):
                    return parts, _mixture(parts, total)
    return None


def _plus(sums: list[float], guess: Guess) -> list[float]:
    return [total + (value or 0) for total, value in zip(sums, guess.values, strict=False)]


def _totals(parts: list[Guess], sums: list[float]) -> list[float]:
    """The round numbers that nearly all the sums are near."""
    if len(parts) < 2 or len(sums) < 3:
        return []
    usual = significant(median(sums), 2)
    all_vary = all(part.distinct[-1] - part.distinct[0] > usual / 20 for part in parts)
    totals = [1, 100, usual] if all_vary and len(sums) > 9 else [1, 100]
    return [total for total in totals if sum(abs(each - total) <= 0.011 * total for each in sums) >= 0.95 * len(sums)]


def _mixture(parts: list[Guess], total: float) -> dict[str, Any]:
    names = [part.name for part in parts]
    elements = [re.split(r"[\W_]", name)[0].capitalize() for name in names]
    mapped = elements != names and len(set(elements)) == len(names) and chemistry.symbols().keys() >= set(elements)
    declared = {"parts": dict(zip(names, elements, strict=True)) if mapped else names, "total": total}
    if unit := parts[0].declaration.get("unit"):
        declared["unit"] = unit
    amounts = {value for part in parts for value in part.distinct}
    for step in (total / count for count in (4, 5, 10, 20, 50, 100, 1000)):
        if all(abs(value / step - round(value / step)) < 1e-6 for value in amounts):
            return declared | {"step": step}
    return declared
