"""What a spreadsheet, left to itself, can turn a value into."""

import re
from typing import Any

from bocli.store import cells, times

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?=[.,]?\d)(\d*)(?:[.,](\d*))?(?:[eE]([-+]?\d{1,3}))?", re.ASCII)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_LOST_LETTER = "[?_\N{REPLACEMENT CHARACTER}]"


def is_respelt(cell: str, old: str) -> bool:
    """Whether the cell is the old text with nothing lost: `007` as `7`, `true` as `WAHR`, or `1-2` as a date."""
    if cell.splitlines() == old.splitlines():
        return True
    if re.fullmatch(r"\d+([-/:.]\w+){1,2}|[A-Za-z]{3,4}[- ]?\d+", old) and _looks_like_a_date(cell, old):
        return True
    if old.casefold() in ("true", "false"):
        return cells.FLAGS.get(cell.casefold()) == cells.FLAGS[old.casefold()]
    return _value(old) is not None and _value(cell) == _value(old) and len(old) <= 15


def is_reshaped(cell: str, old: str) -> bool:
    """Whether they differ by more than their digits."""
    return re.sub(r"\d+", "0", cell) != re.sub(r"\d+", "0", old)


def is_rounded(value: str, cell: str, old: Any) -> bool:
    """Whether a cell, which was read as `value`, is the old number with fewer digits."""
    new, number = _value(value), _value(old) if isinstance(old, str) else old
    if new is None or number is None:
        return False
    return bool(abs(new - number) <= float(f"0.50001e{-decimals(cell if _NUMBER.fullmatch(cell) else value)}"))


def could_stand_for(value: Any, old: Any) -> bool:
    """Whether a value in a table that went through a spreadsheet is the old one, respelt or finely rounded."""
    if isinstance(value, float) and isinstance(old, float) and abs(value - old) > 0.0051 * max(1, abs(old)):
        return False  # the usual case, many times as fast
    cell = cells.text(value)
    return (isinstance(old, str) and is_respelt(cell, old)) or (is_fine(cell) and is_rounded(cell, cell, old))


def is_fine(cell: str) -> bool:
    """Whether a number has enough digits to be a display of a longer one. Who turns 2.6 into 3 may well mean it."""
    parts = _NUMBER.fullmatch(cell)
    return not parts or len(parts[2] or "") >= 2 or len((parts[1] + (parts[2] or "")).lstrip("0")) >= 3


def is_cut_to_fit(cell: str) -> bool:
    """Whether a number looks as a cell without a format shows one that is too long: 0.123456789 or 1.23E-05."""
    parts = _NUMBER.fullmatch(cell)
    return bool(parts and (len(parts[1] + (parts[2] or "")) >= 8 or (parts[2] and re.search(r"E[-+]\d\d", cell))))


def is_padded(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]\d*0", cell))


def decimals(cell: str) -> int:
    """The place of a number's last digit, to the right of the point."""
    parts = _NUMBER.fullmatch(cell)
    return len(parts[2] or "") - int(parts[3] or 0) if parts else -999


def is_telling(result: Any) -> bool:
    """Whether a result has so many digits that two experiments seldom share it by chance."""
    return result is not None and result != 100 and len(re.sub(r"e.*|\D", "", cells.text(result)).lstrip("0")) >= 3


def unformatted(cell: str, old: Any) -> str:
    """The cell as a plain number, if it is the old one with marks between its thousands or as a percentage."""
    if not isinstance(old, float):
        return cell
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) and abs(int(plain := re.sub("[.,]", "", cell)) - old) <= 0.5:
        return plain
    if cell.endswith("%") and (value := _value(number := cell.rstrip("% \xa0"))) is not None:
        if abs(value - old) <= abs(value / 100 - old):  # where percent is the unit, somebody typed the sign
            return cell
        plain = f"{value / 100:.{max(0, decimals(number) + 2)}f}"
        return plain if is_rounded(plain, plain, old) else cell
    return cell


def is_garbled(cell: str, old: str, *, loosely: bool = False) -> bool:
    """Whether the cell is the old text with `?` for letters outside ASCII, or its UTF-8 read as Windows-1252.

    `loosely` also allows any of Windows-1252's letters in their place, such as the `a` that Windows puts for an alpha.
    """
    if old.isascii() or len(cell) > 4 * len(old):
        return False

    def forms(letter: str) -> str:
        misread = "".join(bytes([byte]).decode("cp1252", "ignore") or "\0" for byte in letter.encode())
        # A byte that Windows-1252 lacks can turn into anything, and a last space is stripped.
        pattern = re.escape(misread).replace("\0", ".?").replace("\xa0", r"\s?")
        lost = _LOST_LETTER + ("{1,2}" if ord(letter) > 0xFFFF else "")
        return "(?:" + "|".join([re.escape(letter), pattern, lost, *[r"[ -\xff]"] * loosely]) + ")"

    return bool(re.fullmatch("".join(re.escape(each) if each.isascii() else forms(each) for each in old), cell))


def is_same_time(cell: str, stamp: str) -> bool:
    """Whether the cell could show the stamp, perhaps without its seconds or its time of day."""
    if cell == stamp or times.is_stamp(cell):
        return cell == stamp
    return any(stamp.startswith(time.removesuffix(":00Z").removesuffix("T00:00")) for time in times.readings(cell))


def is_illegible_time(cell: str) -> bool:
    return bool(cell) and not times.is_stamp(cell) and not times.readings(cell)


def _value(text: str) -> float | None:
    return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if _NUMBER.fullmatch(text) else None


def _looks_like_a_date(cell: str, old: str) -> bool:
    """`1:2:1` as `01:02:01`, `1-2` as `02-Jan` or `1/2/2027`, and `MAR1` as `1-Mar`."""

    def parts(spelling: str) -> set[str]:
        words = re.findall(r"\d+|[a-z]+", spelling.lower())
        return {str(_MONTHS.index(word[:3]) + 1) if word[:3] in _MONTHS else word.lstrip("0") for word in words}

    shape = r"\d\d:\d\d:\d\d|\d+:\d\d:\d\d [AP]M|\d+[-. ]+[A-Za-z]{3}|[A-Za-z]{3}[- ]\d\d"
    shape += r"|\d+[-/.]\d+[-/.]\d{4}|\d{4}-\d\d-\d\d"
    # Between two dates of the same shape, such as 2027-01-02 and 2027-02-01, it was a person who chose.
    is_only_padded = re.sub(r"\b0", "", cell) == re.sub(r"\b0", "", old)
    return bool(re.fullmatch(shape, cell)) and (is_reshaped(cell, old) or is_only_padded) and parts(old) <= parts(cell)
