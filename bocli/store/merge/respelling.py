"""Undoing what a spreadsheet did by itself: other spellings, garbled letters and rounded numbers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from bocli.store import cells, spellings
from bocli.store.merge.past import Past
from bocli.store.merge.sheet import Sheet

Cell = tuple[int, str]  # a row's index, and a column


@dataclass
class Respelt:
    undone: list[Cell] = field(default_factory=list)  # those that had lost digits or letters
    doubtful: set[Cell] = field(default_factory=set)  # rounded so coarsely that somebody may have meant it


def undo(sheet: Sheet, pairs: Mapping[int, Past]) -> Respelt:
    """Gives the sheet's rows their recorded values back."""
    respelt, rounded, counts = Respelt(), list[Cell](), Counter[str]()
    for index, past in pairs.items():
        row = sheet.rows[index]
        for name in [name for name, value in row.items() if value != past.latest.get(name) and name != "trial"]:
            if row[name] in (values := past.values(name)):
                values = [past.last.get(name)] * (row[name] != past.last.get(name))  # it may still be that, rounded
            if same := [value for value in values if sheet.is_same(index, name, value)]:
                # A column can change its kind with campaign.yaml.
                row[name] = cells.text(same[0]) if isinstance(row[name], str) else row[name]
            elif garbled := [value for value in values if sheet.is_garbled(index, name, value)]:
                row[name] = garbled[0]
                respelt.undone.append((index, name))
            elif any(sheet.is_rounded(index, name, value) for value in values):
                counts[name] += 1
                rounded += [(index, name)] * sheet.is_rounded(index, name, past.last.get(name))
    formatted = _by_a_format(sheet, rounded, counts)
    is_fine = {name for index, name in formatted if spellings.is_fine(sheet.text(index, name))}
    for index, name in rounded:
        text, old = sheet.text(index, name), pairs[index].last[name]
        if spellings.is_cut_to_fit(text) or ((index, name) in formatted and name in is_fine):
            sheet.rows[index][name] = cells.text(old) if isinstance(sheet.rows[index][name], str) else old
            respelt.undone.append((index, name))
        elif (index, name) in formatted:
            respelt.doubtful.add((index, name))
    return respelt


def _by_a_format(sheet: Sheet, rounded: list[Cell], counts: Counter[str]) -> set[Cell]:
    """A number format leaves no cell of its column with more decimals, and rounds or pads more than one cell.

    So one cell that goes from 310.4 to 310 is an edit. `counts` has the rounded cells of each column, stale ones too.
    """

    @cache
    def most_decimals(name: str) -> int:
        return max(map(spellings.decimals, sheet.table.column(name)))

    @cache
    def is_padded(name: str) -> bool:
        return any(map(spellings.is_padded, sheet.table.column(name)))

    def has_company(name: str, text: str) -> bool:
        is_too_fine_to_mean = spellings.decimals(text) >= 3 and sum(map(bool, sheet.table.column(name))) > 1
        return (
            counts[name] > 1 or is_padded(name) or is_too_fine_to_mean or (len(counts) > 1 and spellings.is_fine(text))
        )

    texts = {(index, name): sheet.text(index, name) for index, name in rounded}
    return {
        (index, name)
        for (index, name), text in texts.items()
        if spellings.decimals(text) >= most_decimals(name) and has_company(name, text)
    }
