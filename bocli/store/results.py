"""What people write in a result's cell besides a number: its error, that the trial failed, or that it is yet to run."""

import re
from collections.abc import Iterable, Mapping

from bocli.store import cells, units
from bocli.store.columns import Column
from bocli.store.limits import column_for_sides
from bocli.store.table import Merged, Table

_VERDICTS = dict.fromkeys(["failed", "fail", "failure"], "failed") | dict.fromkeys(
    ["cancelled", "canceled"], "cancelled"
)
_NOT_YET = re.compile(
    r"pending|to[ -]?do|tb[dam]|to be \w+|planned|queued|scheduled|running|in progress"
    r"|not (yet|(yet )?(run|done|measured|tested))( yet)?|\?+"
)
_SUMMARY = re.compile(
    r"(average|avg|mittelwert|moyenne|media|promedio|summe|mean|median|total|sum|min|max"
    r"|std|stdev|std\.? dev|standard deviation|sd|units?|start|stop|step)[.:]?",
    re.IGNORECASE,
)
_PLUS_MINUS = re.compile(  # of bounded length, or a paragraph pasted into a cell would take minutes to refuse
    r"\(?([^()]{1,60}?)\s*+(?:±|\+/-|\+-|\+/\N{MINUS SIGN})\s*+([^()]{1,60}?)(?:\)\s*(\S+))?"
)
_NOT_A_PLAIN_NUMBER = re.compile(r"[^\d\s.,eE+-]|\+-")


def spread(table: Table, columns: Mapping[str, Column]) -> None:
    """Moves such things out of the columns of results, into `<name>_sem` and `status`, which are added if need be.

    The sides of detection limits go the other way, from `<name>_censored` to their numbers.
    """
    for name in [name for name in table.header if name in columns and columns[name].takes_limits]:
        _join_sides(table, name, columns)
    for name in [name for name in table.header if name in columns and columns[name].is_result]:
        texts = table.column(name)
        if table.exact and any(isinstance(cell, Merged) for cell in texts):  # one result, however many rows it spans
            table.put(name, texts := ["" if isinstance(cell, Merged) else cell for cell in texts])
        if not _NOT_A_PLAIN_NUMBER.search(" ".join(texts)):
            continue
        kept, moved = list(texts), dict[str, dict[int, str]]()
        for row, cell in enumerate(texts):
            if word := _VERDICTS.get(cell.casefold()):
                kept[row], moved.setdefault("status", {})[row] = "", word
            elif _NOT_YET.fullmatch(cell.casefold()):
                kept[row] = ""
            elif columns[name].kind == "number" and (parts := _PLUS_MINUS.fullmatch(cell)):
                try:
                    kept[row], moved.setdefault(f"{name}_sem", {})[row] = _value_and_error(parts, columns[name].unit)
                except ValueError as error:
                    kept[row] = ""
                    table.fault(row, f'{name}: "{cell}" {error}')
        table.put(name, kept)
        for other, found in moved.items():
            _fill(table, other, found, origin=name)


def _join_sides(table: Table, name: str, columns: Mapping[str, Column]) -> None:
    """A column of that name with anything else in it is the user's own."""
    for column in (column for column in table.named(column_for_sides(name)) if column not in columns):
        sides = [cells.side_and_number(cell) for cell in table.column(column)]
        if not all(map(cells.is_missing, (rest for _, rest in sides))):
            continue
        texts = list(table.column(name))
        for row, (side, _) in enumerate(sides):
            if side and (is_open(texts[row]) or cells.side_and_number(texts[row])[0] not in ("", side)):
                table.fault(row, f'{name}: is "{texts[row]}", and {column} has {side}. Give the limit as a number')
            elif side:
                texts[row] = side + cells.side_and_number(texts[row])[1]
        table.put(name, texts)
        del table.columns[place := table.header.index(column)], table.header[place]


def _value_and_error(parts: re.Match[str], declared: str) -> tuple[str, str]:
    """Each with the unit, or the power of ten, that they share."""
    (value, unit), (error, last_unit), after = units.of_cell(parts[1]), units.of_cell(parts[2]), parts[3] or ""
    if cells.side_and_number(value)[0]:
        raise ValueError("is a limit with an error. Give the limit alone")
    if re.fullmatch(r"[eE][-+]?\d+", after):
        return value + after, error + after
    if "e" in error.lower() and "e" not in value.lower():
        raise ValueError("could have its power of ten for both numbers, or for the error alone. Give each its own")
    if last_unit == "%" and "%" not in declared:
        raise ValueError("has an error in percent. Write it in the result's own unit")
    shared = after or unit or last_unit
    return f"{value} {shared}".strip(), f"{error} {last_unit or shared}".strip()


def _fill(table: Table, name: str, found: Mapping[int, str], origin: str) -> None:
    texts = list(table.column(name)) if name in table.header else [""] * len(table)
    for row, text in found.items():
        if name != "status" and not cells.is_missing(texts[row]) and texts[row] != text:
            table.fault(row, f"{origin}: has the error {text}, and {name} has {texts[row]}. Keep one")
        if texts[row].casefold() != "cancelled":
            texts[row] = text
    table.put(name, texts)


def verdicts(texts: Iterable[str]) -> list[str]:
    """A column of somebody's own statuses, with only those that mean something to bo."""
    return [_VERDICTS.get(cell.casefold(), "") for cell in texts]


def is_open(cell: str) -> bool:
    """Whether a result's cell says that there is none yet."""
    return cells.is_missing(cell) or bool(_NOT_YET.fullmatch(cell.casefold()))


def refuse_summaries(table: Table, names: Iterable[str]) -> None:
    """A row of means below a table has numbers in all the right places, and only its label gives it away."""
    for name in list(names)[:1]:
        texts = table.column(name)
        found = [row for row, cell in enumerate(texts) if cell and not cell[-1].isdigit() and _SUMMARY.fullmatch(cell)]
        are_labels = len({texts[row] for row in found}) < len(found) or len(found) >= len(texts) / 2
        for row in found if not are_labels and table.header.index(name) == 0 else ():
            table.fault(row, f'"{texts[row]}" looks like a summary of the table, and not an experiment. Remove the row')
