"""Units, as headers and cells spell them. bo never converts one: it only makes sure that two are the same."""

import re
import unicodedata

_SYNONYMS = {
    "s": "sec secs second seconds",
    "min": "mins minute minutes",
    "h": "hr hrs hour hours",
    "d": "day days",
    "°c": "c degc deg.c oc celsius",
    "%": "percent pct",
    "equiv": "eq eq. equiv. equivalents",
}
_USUAL = {word: unit for unit, words in _SYNONYMS.items() for word in words.split()}
_IN_BRACKETS = re.compile(r"(.*\S)\s*(?:\(((?:[^()]|\([^()]*\))+)\)|\[([^\[\]]+)\])")
_AFTER_A_MARK = re.compile(r"(.*?\S)(?:\s*/\s+|\s+/\s*|,\s+|\s+in\s+)(\S+)|(.*\S)\s*(%)")
_AFTER_A_NUMBER = re.compile(
    r"([-+\N{MINUS SIGN}\N{EN DASH}]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*((?:[%°℃]|[^\W\d_])[^\s±]*(?: ?[%C])?)"
)
_COMMON = re.compile(
    r"(?:[fpnuμmcdkMG]?(?:m|g|[lL]|s|M|mol|Pa|bar|V|A|W|J|N|S|Hz|eV|Ω|T|K|F|Ah|Wh|Torr|Å)[-\d]*(?:[/·* ]|$))+"
    r"|(?:wt|at|mol|vol|w/w|v/v)?\.? ?%|°[CF]?|h|min|rpm|sccm|ppm|psi|atm|HV|equiv|a\.u\."
)


def of_header(header: str) -> tuple[str, str]:
    """The name and the unit of `time (h)`, `time [h]`, `time / h` or `yield %`. The unit is empty if there is none."""
    found = _IN_BRACKETS.fullmatch(header) or _AFTER_A_MARK.fullmatch(header)
    name, unit = filter(None, found.groups()) if found else (header, "")
    return name, unit.strip()


def of_cell(cell: str) -> tuple[str, str]:
    """The number and the unit of `55%` or `310 HV`. The unit is empty if there is none."""
    found = _AFTER_A_NUMBER.fullmatch(cell)
    # 3l0 is a slip of the keys, and 1d3 is Fortran's thousand.
    return (found[1], found[2]) if found and not re.fullmatch(r"[^\W\d_][-+]?\d+", cell[found.end(1) :]) else (cell, "")


def is_common(text: str) -> bool:
    """Whether the text is certainly a unit, by itself."""
    text = unicodedata.normalize("NFKC", text)
    return bool(_COMMON.fullmatch(text)) or text.casefold() in _USUAL


def are_same(written: str, declared: str) -> bool:
    """Letter case counts only where it tells milli from mega, or pico from peta."""
    ours, theirs = (
        re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", unit.replace("º", "°"))) for unit in (declared, written)
    )
    ours, theirs = (unit.replace("μ", "u").replace("\N{MINUS SIGN}", "-") for unit in (ours, theirs))
    if ours.casefold() != theirs.casefold():
        is_a_percentage = "%" in (ours, theirs) and ours.endswith("%") and theirs.endswith("%")
        return is_a_percentage or _usual(ours) == _usual(theirs)
    changed = {letter.lower() for letter, other in zip(ours, theirs, strict=False) if letter != other}
    has_lost_its_case = (theirs.islower() or theirs.isupper()) and (changed - {"m", "p"} or len(theirs) > 2)
    return not changed & {"m", "p"} or bool(has_lost_its_case) or _usual(ours) in _SYNONYMS


def _usual(unit: str) -> str:
    return _USUAL.get(unit.casefold(), unit.casefold())
