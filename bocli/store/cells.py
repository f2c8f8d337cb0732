"""One cell: the ways that people and spreadsheets spell a value, and the one way that bo does.

Readers take stripped text, return None for a missing value, and raise ValueError with the cause.
"""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

_MISSING = {"", "na", "n/a", "#n/a", "n.a.", "#nv", "nan", "null", "none", "-", "\N{EN DASH}", "\N{EM DASH}"}
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "wahr", "ja", "vrai", "oui"], 1)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "falsch", "nein", "faux", "non"], 0)

_MINUS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"))
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_PLAIN = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(rf"[-+]?[1-9]\d{{0,2}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_RUNS_AS_FORMULA = re.compile(r"'*[=+\-@]")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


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
    if text.casefold() in _MISSING:
        return None
    spelt = text.translate(_MINUS)
    plain, grouped = _PLAIN.fullmatch(spelt), _GROUPED.fullmatch(spelt)
    if plain and grouped and (marks or {"."}) != {grouped[1]} and (grouped[1] == "," or "." not in marks):
        whole, decimal = spelt.replace(grouped[1], ""), spelt.replace(",", ".")
        raise ValueError(f'"{text}" could be {whole} or {decimal}. Write it as {whole} or {spelt}0')
    if not plain and not grouped:
        raise ValueError(f'"{text[:60]}" is not a number')
    if grouped and not plain:
        spelt = spelt.replace(grouped[1], "")
    if math.isinf(value := float(spelt.replace(",", ".").lower().replace("d", "e"))):
        raise ValueError(f'"{text[:60]}" is too large')
    return value


def flag(text: str) -> int | None:
    if text.casefold() not in _MISSING and text.casefold() not in _FLAGS:
        raise ValueError(f'"{text[:60]}" is not yes or no. Write 1, 0, yes, no, true or false')
    return _FLAGS.get(text.casefold())


def now() -> str:
    return _stamp(datetime.now(UTC))


def timestamp(text: str) -> str | None:
    """A time that cannot be read for certain, such as 01/02/2027, stays as typed: it is no reason to stop work."""
    if not text or (len(text) == 20 and text[10] == "T" and text[-1] == "Z"):
        return text or None
    readings = moments(text)
    return next(iter(readings)) if len(readings) == 1 else text


@lru_cache(maxsize=4096)
def moments(text: str) -> frozenset[str]:
    """Every time that the text could mean. Without a zone, it is in UTC as bo wrote it."""
    from dateutil import parser

    found = set()
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            found = {_SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))}
        elif len(re.findall(r"\d+|[A-Za-z]{3,}", text)) >= 3:
            day_first = [False] if re.match(r"\d{4}", text) else [True] if re.match(r"\d+\.", text) else [False, True]
            found = {parser.parse(text, dayfirst=first) for first in day_first}
    return frozenset(_stamp(time.astimezone(UTC) if time.tzinfo else time) for time in found)


def age(stamp: str | None) -> float | None:
    """Seconds since a timestamp, if it is one."""
    with suppress(ValueError, TypeError):
        return (datetime.now(UTC) - datetime.fromisoformat(stamp or "")).total_seconds()
    return None


def _stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def text(value: Any) -> str:
    """The shortest spelling that reads back as the same value."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    return "" if value is None else str(value)


def guard(value: Any) -> str:
    """The text of a value, behind an apostrophe where a spreadsheet would run it as a formula."""
    if not isinstance(value, str):
        return text(value)
    return f"'{value}" if _RUNS_AS_FORMULA.match(value) and not _PLAIN.fullmatch(value) else value


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RUNS_AS_FORMULA.match(cell) else cell


def is_respelt(cell: str, old: Any) -> bool:
    """Whether a spreadsheet, left to itself, could have turned the old value into this cell."""
    if isinstance(old, str):
        if re.fullmatch(r"\d+([-/:.]\w+){1,2}|[A-Za-z]{3,4}[- ]?\d+", old) and _looks_like_a_date(cell, old):
            return True
        if not _PLAIN.fullmatch(old):
            return old.casefold() in ("true", "false") and _FLAGS.get(cell.casefold()) == _FLAGS[old.casefold()]
        old = float(old.replace(",", ".").lower().replace("d", "e"))
    if not _PLAIN.fullmatch(spelt := cell.translate(_MINUS).replace(",", ".").lower()) or "d" in spelt:
        return False
    digits, _, exponent = spelt.partition("e")
    decimals = len(digits.partition(".")[2])
    # Someone who turns 2.6 into 3, or 0.47 into 0.5, means it.
    fine = decimals >= 2 or len(digits.replace(".", "").lstrip("+-0")) >= 3
    half_a_digit = float(f"0.50001e{int(exponent or 0) - decimals}")
    return bool(float(spelt) == old or (fine and abs(float(spelt) - old) <= half_a_digit))


def _looks_like_a_date(cell: str, old: str) -> bool:
    """`1:2:1` as `01:02:01`, `1-2` as `02-Jan` or `1/2/2027`, and `MAR1` as `1-Mar`."""
    months = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

    def parts(spelling: str) -> set[str]:
        words = re.findall(r"\d+|[a-z]+", spelling.lower())
        return {str(months.index(word[:3]) + 1) if word[:3] in months else word.lstrip("0") for word in words}

    shape = r"\d\d:\d\d:\d\d|\d+:\d\d:\d\d [AP]M|\d+[-. ]+[A-Za-z]{3}|[A-Za-z]{3}[- ]\d\d"
    shape += r"|\d+[-/.]\d+[-/.]\d{4}|\d{4}-\d\d-\d\d"
    return bool(re.fullmatch(shape, cell)) and parts(old) <= parts(cell)
