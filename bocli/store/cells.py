"""One cell: the ways that people and spreadsheets spell a value, and the one way that bo does.

Readers take stripped text, return None for a missing value, and raise ValueError with the cause.
"""

import math
import re
from typing import Any, Self

from bocli.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "n.a.", "#nv", "nan", "null", "none", "-", "\N{EN DASH}", "\N{EM DASH}"}
FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "wahr", "ja", "vrai", "oui"], 1)
FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "falsch", "nein", "faux", "non"], 0)

UNKNOWN_MARK = "?"  # in place of a decimal mark, where either is likely
NOT_CALCULATED = "#NOT CALCULATED"  # in place of a workbook's formula that was saved without its value

SIDES = ("<", ">")  # of a detection limit

_MINUS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"))
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_PLAIN = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(rf"[-+]?[1-9]\d{{0,2}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_RUNS_AS_FORMULA = re.compile(r"'*[=+\-@]")
_LIMIT = re.compile(r"(?:([<≤⩽\N{FULLWIDTH LESS-THAN SIGN}])|[>≥⩾\N{FULLWIDTH GREATER-THAN SIGN}])=?\s*")


class Limit(float):
    """A result beyond a detection limit, as that limit. The true value lies from `low` to `high`."""

    __slots__ = ("high", "low", "side")
    side: str
    low: float
    high: float

    def __new__(cls, number: float, side: str, low: float, high: float) -> Self:
        limit = super().__new__(cls, number)
        limit.side, limit.low, limit.high = side, low, high
        return limit


def side_and_number(text: str) -> tuple[str, str]:
    """Of `< 0.1` or `≥5000`. The side is empty where it is no limit."""
    found = _LIMIT.match(text)
    return (SIDES[not found[1]], text[found.end() :]) if found else ("", text)


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def decimal_mark(text: str) -> str | None:
    """The decimal mark that a number certainly uses: `0,5` has a comma, while `1,234` and `12` do not say."""
    text = text.translate(_MINUS)
    if grouped := _GROUPED.fullmatch(text):
        if _PLAIN.fullmatch(text):
            return None
        return {",": ".", ".": ","}.get(grouped[1]) or next((mark for mark in ",." if mark in text), None)
    return next((mark for mark in ",." if mark in text), None) if _PLAIN.fullmatch(text) else None


def number(text: str, marks: frozenset[str] = frozenset()) -> float | None:
    """`marks` are the decimal marks that the numbers around this one certainly use."""
    if is_missing(text):
        return None
    spelt = text.translate(_MINUS)
    plain, grouped = _PLAIN.fullmatch(spelt), _GROUPED.fullmatch(spelt)
    if plain and grouped and (marks or {"."}) != {grouped[1]} and (grouped[1] == "," or "." not in marks):
        whole, decimal = spelt.replace(grouped[1], ""), spelt.replace(",", ".")
        raise ValueError(f'"{text}" could be {whole} or {decimal}. Write it as {whole} or {spelt}0')
    if not plain and not grouped:
        if text == NOT_CALCULATED:
            raise ValueError("is a formula that was saved without its value. Open the workbook, and save it again")
        raise ValueError(f'"{text[:60]}" is not a number')
    if grouped and not plain:
        spelt = spelt.replace(grouped[1], "")
    if math.isinf(value := float(spelt.replace(",", ".").lower().replace("d", "e"))):
        raise ValueError(f'"{text[:60]}" is too large')
    return value


def flag(text: str) -> int | None:
    if not is_missing(text) and text.casefold() not in FLAGS:
        raise ValueError(f'"{text[:60]}" is not yes or no. Write 1, 0, yes, no, true or false')
    return FLAGS.get(text.casefold())


def text(value: Any) -> str:
    """The shortest spelling that reads back as the same value."""
    if isinstance(value, float):
        return getattr(value, "side", "") + repr(float(value) + 0.0).removesuffix(".0")
    return "" if value is None else str(value)


def require_text(text: str, where: str) -> None:
    """Python passes on the bytes of an argument that is not UTF-8 as characters that no file can hold."""
    if (readable := text.encode(errors="replace").decode()) != text:
        raise InputError(f'{where}: "{readable[:200]}" has bytes that are not UTF-8, shown here as "?".')


def guard(value: str) -> str:
    """Behind an apostrophe, where a spreadsheet would run it as a formula."""
    return f"'{value}" if _RUNS_AS_FORMULA.match(value) and not _PLAIN.fullmatch(value) else value


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RUNS_AS_FORMULA.match(cell) else cell
