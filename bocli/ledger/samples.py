"""What the columns that are neither inputs nor results say about whether two rows are the same sample."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from itertools import pairwise

from bocli.store import spellings, times
from bocli.words import fold

_NAMES_OF_IDS = re.compile(
    r"(.*[\W_])?(id|no|nr|num|number|name|label|code|barcode|sample|specimen|coupon|device|vial|well|position|plate|lot"
    r"|run|entry|exp|experiment|trial|rep|replicate|recipe|condition|index|idx|row"
    r"|(sample|run|exp|well)id|#|column \d+)\.?|unnamed.*"
)
_NAMES_OF_REMARKS = re.compile(r"(.*[\W_])?(comment|remark|note|observation|description|status)s?\b.*")


class Role(Enum):
    ID = auto()  # another value is another sample
    CIRCUMSTANCE = auto()  # a date or an operator: another value may be another sample, or a correction
    READING = auto()  # a number: another value may be another sample, or a formula that was worked out anew
    REMARK = auto()  # says nothing about it


def role(name: str, cells: Sequence[str]) -> Role:
    some = [cell for cell in cells[:200] if cell]
    if is_named_as_a_remark(name) or _numbers_the_rows(cells):
        return Role.REMARK
    are_serials = len(some) > 1 and all(map(str.isdecimal, some)) and _count_up(some)
    if is_named_as_an_id(name) or are_serials or are_codes(some):
        return Role.ID
    is_a_number = all(re.fullmatch(r"-?\d{1,4}([.,]\d+)?([eE][-+]?\d+)?%?", cell) for cell in some)
    return Role.READING if is_a_number and not re.search("day|date|week|batch|round", fold(name)) else Role.CIRCUMSTANCE


def foreign_name(name: str) -> str:
    """For a table's column that has the name of one of bo's."""
    return f"{name} (table)"


def is_named_as_an_id(name: str) -> bool:
    return bool(_NAMES_OF_IDS.fullmatch(fold(name).removesuffix(foreign_name(""))))


def is_named_as_a_remark(name: str) -> bool:
    return bool(_NAMES_OF_REMARKS.fullmatch(fold(name)))


def are_codes(cells: Sequence[str]) -> bool:
    """Such as A1 or JS-204: each is a word with letters and digits."""
    are_words = all(re.fullmatch(r"(?=.*[^\W\d_])(?=.*\d)[\w.:/#-]+", cell) for cell in cells[:200])
    return bool(cells) and are_words and not times.readings(cells[0])


def differing(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """The columns that both have filled in, and that differ by more than a spreadsheet's spelling."""
    return [name for name, cell in ours.items() if name in theirs and not is_same(cell, theirs[name])]


def is_same(cell: str, old: str) -> bool:
    if cell == old or fold(cell) == fold(old) or spellings.is_respelt(cell, old):
        return True
    if not cell.isdecimal() and spellings.could_stand_for(cell, old):
        return True
    if re.fullmatch(r"\d\d?[-. ]+[A-Za-z]{3}", cell):  # a date without its year
        return any(time[5:10] == mine[5:10] for time in times.readings(old) for mine in times.readings(f"{cell} 2000"))
    return spellings.is_reshaped(cell, old) and any(spellings.is_same_time(cell, time) for time in times.readings(old))


def _numbers_the_rows(cells: Sequence[str]) -> bool:
    """A count from 0 or 1 starts again in every file, and moves whenever rows are sorted or deleted."""
    return len(cells) > 1 and cells[0] in ("0", "1") and all(map(str.isdecimal, cells)) and _count_up(cells[:200])


def _count_up(cells: Sequence[str]) -> bool:
    return all(int(later) == int(earlier) + 1 for earlier, later in pairwise(cells))
