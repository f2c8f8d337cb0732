"""What kind of parameter or objective one column of a table is likely to be."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from statistics import median
from typing import Any

from bocli.scaffold import materials
from bocli.space import chemistry
from bocli.spec.inputs import LABELS, MATERIALS
from bocli.store import cells, smiles, units
from bocli.store.columns import Column, convert
from bocli.store.table import Table
from bocli.words import fold, listing

MOST_LABELS = 200  # that are worth listing in campaign.yaml


@dataclass(eq=False)
class Guess:
    name: str
    values: list[Any]  # numbers or labels, with None for an empty cell
    declaration: dict[str, Any]
    is_setting: bool = True
    is_chosen: bool = False  # by the user, so that no rule overturns it
    is_id: bool = False
    is_doubtful: bool = False
    is_ambiguous: bool = False  # whether its labels are formulas and SMILES alike
    reason: str = ""

    @cached_property
    def distinct(self) -> list[Any]:
        return _distinct(self.values)

    @cached_property
    def empty(self) -> int:
        return self.values.count(None)

    @property
    def is_material(self) -> bool:
        return self.declaration.get("type") in MATERIALS

    @property
    def is_label(self) -> bool:
        return self.declaration.get("type") in LABELS

    @property
    def column(self) -> Column:
        """How its cells are read."""
        if self.is_label or self.declaration.get("type") == "binary":
            return Column("text" if self.is_label else "flag", is_result="goal" in self.declaration)
        return Column.numeric(self.name, self.declaration.get("unit"), is_result="goal" in self.declaration)

    def leave_out(self, reason: str, *, doubtful: bool = False) -> None:
        if self.is_setting and not self.is_chosen:
            self.is_setting, self.reason, self.is_doubtful = False, reason, doubtful

    def doubt(self, reason: str) -> None:
        if self.is_setting and not self.is_chosen:
            self.reason, self.is_doubtful = reason, True


def read_column(table: Table, name: str, kind: str | None = None) -> Guess:
    """A column with a few slips is still a column of numbers, and the slips are reported when it is imported.

    `kind` is the type of label that the user says it has.
    """
    texts, scratch, unit = table.column(name), replace(table, faults=[]), unit_of(table, name)
    filled = [cell for cell in texts if cell]
    if not kind and (measured := _with_limits(table, name)):
        return measured
    numbers = convert(scratch, {name: Column.numeric(name, unit.get("unit"))})[name]
    slips = [cause for _, cause in scratch.faults if _is_a_slip(cause)]
    readable = sum(number is not None for number in numbers) + len(scratch.faults) - len(slips)
    padded = any(re.fullmatch(r"0\d+", cell) for cell in filled)
    has_few_slips = len(slips) <= max(1, 0.2 * len(filled)) and readable >= 2 * len(slips)
    if readable and has_few_slips and not padded and not kind:
        # A cell with two readings is refused later, if the column is used. Until then it counts as filled.
        for row in (row for row, cause in scratch.faults if not _is_a_slip(cause) and numbers[row] is None):
            numbers[row] = float(re.sub(r"\D", "", texts[row])[:15] or 0)
        return _described(Guess(name, numbers, _numeric(numbers) | unit))
    kinds = [kind] if kind else materials.kinds_of(sorted(set(filled))) or ["categorical"]
    kind = kinds[0]
    usual = _usual_spellings(filled) if kind == "categorical" else {}
    usual = smiles.first_spellings(filled)[0] if kinds == ["molecule"] and find_spec("rdkit") else usual
    labels = [usual.get(cell, cell) or None for cell in texts]
    guess = _described(Guess(name, labels, {"type": kind, "values": _distinct(labels)}, is_ambiguous=len(kinds) > 1))
    bare = Counter(fold(label).strip(".,;:") for label in guess.distinct)
    if readable > len(filled) / 2 and not padded:
        guess.doubt(f"most of its cells are numbers, but {slips[0].partition(': ')[2]}")
    elif kinds == ["categorical"] and (odd := materials.exceptions_to_smiles(guess.distinct)):
        guess.doubt(f"its labels are SMILES, but for {listing(odd[:4])}. Mend those, and it can be a molecule")
    elif twins := [label for label in guess.distinct if bare[fold(label).strip(".,;:")] > 1 and kind not in MATERIALS]:
        guess.doubt(f"some labels are nearly the same: {listing(twins[:4])}")
    return guess


def _with_limits(table: Table, name: str) -> Guess | None:
    """Numbers, among which are some such as <0.1. Classes such as <10, 10-20 and >20 are labels."""
    if not any(cells.side_and_number(cell)[0] for cell in set(table.column(name))):
        return None
    scratch = replace(table, faults=[])
    values = convert(scratch, {name: Column.numeric(name, unit_of(table, name).get("unit"), is_result=True)})[name]
    if scratch.faults or not any(isinstance(value, float) for value in values):
        return None
    numbers = _limits_as_numbers(values)
    return Guess(
        name, numbers, _numeric(numbers), is_setting=False, reason="it has detection limits, so it was measured"
    )


def _limits_as_numbers(values: list[Any]) -> list[Any]:
    return [float(value[1:]) if isinstance(value, str) else value for value in values]


def _usual_spellings(labels: list[str]) -> dict[str, str]:
    """For labels that differ only by letter case or spacing, the commonest. But CO and Co are two things."""
    groups: dict[str, list[str]] = {}
    for label, _ in sorted(Counter(labels).items(), key=lambda pair: (-pair[1], not pair[0].isascii())):
        groups.setdefault(fold(label), []).append(label)
    usual: dict[str, str] = {}
    for group in groups.values():
        is_short = len(group) > 1 and len(group[0]) <= 2
        are_apart = is_short and (
            len(group[0]) == 1 or all(label.isascii() and chemistry.is_formula(label) for label in group)
        )
        are_apart |= len(group) > 1 and all(map(materials.looks_like_a_ring, group))  # benzene and cyclohexane
        usual |= {label: unicodedata.normalize("NFC", label if are_apart else group[0]) for label in group}
    return usual


def read_objective(table: Table, name: str, goal: str) -> Guess:
    """From a table whose results have been spread. Faults are added to the table's."""
    guess = Guess(name, [], {"goal": goal} | unit_of(table, name), is_setting=False, reason="as you asked")
    with suppress(ValueError):
        if len({cells.flag(cell) for cell in set(table.column(name))} - {None}) == 2:
            guess.declaration = {"goal": goal, "type": "binary"}
    guess.values = _limits_as_numbers(convert(table, {name: guess.column})[name])
    guess.declaration |= _scale(guess.values)
    return guess


def unit_of(table: Table, name: str) -> dict[str, str]:
    """To declare: the one that its cells have, or that stands below its name. One in its name needs no declaring."""
    written = Counter(
        unit
        for cell in _some(table.column(name))
        if units.is_common(unit := units.of_cell(cells.side_and_number(cell)[1])[1])
    )
    unit = table.units.get(name) or next((unit for unit, _ in written.most_common(1)), "")
    return {"unit": unit} if unit and not Column.numeric(name, None).unit else {}


def _is_a_slip(cause: str) -> bool:
    """Other faults are of numbers that have two readings, or another unit."""
    return cause.endswith(("is not a number", "is too large", "save it again"))


def _some(texts: Sequence[str]) -> list[str]:
    return [cell for cell in texts if cell and not cell[-1].isdigit()][:1000]


def _described(guess: Guess) -> Guess:
    kind, count = guess.declaration["type"], len(guess.distinct)
    kinds = {
        "categorical": "labels",
        "formula": "chemical formulas",
        "molecule": "molecules",
        "integer": "whole numbers",
    }
    guess.reason = f"{count:,} different {kinds.get(kind, 'numbers')} in {len(guess.values):,} rows"
    return guess


def _distinct(values: list[Any]) -> list[Any]:
    return sorted({value for value in values if value is not None})


def _scale(values: list[Any]) -> dict[str, str]:
    """A log scale for numbers that span two decades, and crowd towards the low end."""
    numbers = [value for value in values if value is not None]
    is_wide = len(numbers) > 2 and max(numbers) >= 100 * min(numbers) > 0
    return {"scale": "log"} if is_wide and median(numbers) < max(numbers) / 8 else {}


def _numeric(values: list[Any]) -> dict[str, Any]:
    distinct, scale = _distinct(values), _scale(values)
    low, high, count = distinct[0], distinct[-1], len(distinct)
    if count <= 6 and len(values) >= 4 * count:
        return {"type": "discrete", "values": distinct} | scale
    decimals = next((d for d in range(5) if high < 1e9 and all(round(v, d) == v for v in distinct)), None)
    declared: dict[str, Any] = {"type": "integer" if decimals == 0 else "continuous", "bounds": [low, high]}
    if decimals is not None and count > 1 and not (scale and decimals):
        # Nobody can set a value more finely than the table is written. A wider step needs enough values to show it.
        common = math.gcd(*(round((value - low) * 10**decimals) for value in distinct)) if count > 6 else 1
        step = common / 10**decimals
        if step > 1 or (decimals and high - low > 1.5 * step):
            declared["step"] = step
    return declared | scale
