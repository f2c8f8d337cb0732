"""Delimited text: finding its delimiter and its header, and writing it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from bocli.errors import InputError
from bocli.store import cells
from bocli.words import fold

_LOOK_AHEAD = 100  # rows, among which the header has to be

Line = tuple[int, list[str]]  # where a row starts in its file, and its cells

csv.field_size_limit(2**31 - 1)  # the size of the file is the limit


def split(text: str, source: str, expected: Set[str]) -> Iterator[Line]:
    """The rows that are not empty. The right delimiter shows the most expected names, or the most regular shape."""
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        return _lines(text[declared.end() :], declared[1], source)

    def fit(delimiter: str) -> tuple[int, float, int]:
        sample: list[Line] = []
        with suppress(InputError):
            for line in islice(_lines(text[:1_000_000], delimiter, source, strict=False), _LOOK_AHEAD):
                sample.append(line)  # noqa: PERF402 - keeps the rows that come before a fault
        rows = [row for _, row in sample[find_header(sample, expected) :]] or [[]]
        regular = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
        return _matches(rows[0], expected), regular if len(rows[0]) > 1 else regular / 2, len(rows[0])

    return _lines(text, max("\t;,", key=lambda delimiter: (*fit(delimiter), delimiter == ",")), source)


def find_header(lines: Sequence[Line], expected: Set[str]) -> int:
    """The index of the header, below any title: the row with most expected names, or the first as wide as the data."""
    rows = [row for _, row in lines[:_LOOK_AHEAD]]
    matches = [_matches(row, expected) for row in rows]
    if any(matches):
        return max(range(len(rows)), key=lambda index: (matches[index], _filled(rows[index]), -index))
    usual = Counter(map(_filled, reversed(rows))).most_common(1)
    named = (index for index, row in enumerate(rows) if any(re.search(r"[^\d\s.,eE+-]|^[eE]", cell) for cell in row))
    return next((index for index in named if _filled(rows[index]) >= max(usual[0][0] * 0.7, min(usual[0][0], 2))), 0)


def write(header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    def field(value: Any) -> str:
        spelt = cells.guard(value)
        return '"' + spelt.replace('"', '""') + '"' if isinstance(value, str) and _NEEDS_QUOTES(spelt) else spelt

    lines = [map(field, header), *(map(field, map(row.get, header)) for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def encode(header: Sequence[str], rows: Iterable[Mapping[str, Any]], expecting: Iterable[str] = ()) -> bytes:
    """As a file. `expecting` is text that people may yet type into it.

    Excel takes a file for UTF-8 only if it begins with a byte-order mark. Shell tools trip over one, so plain ASCII
    goes without.
    """
    text = write(header, rows)
    return text.encode("utf-8" if text.isascii() and all(map(str.isascii, expecting)) else "utf-8-sig")


# Wider than the csv module's rule: where the list separator is a semicolon, a bare `a;=1+1` would split and run.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]').search


def _lines(text: str, delimiter: str, source: str, *, strict: bool = True) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for row in reader:
            if any(stripped := [cell.strip() for cell in row]):
                yield start, stripped
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}:{start}: a quotation mark is out of place ({error}).") from None


def _matches(row: list[str], expected: Set[str]) -> int:
    return len(expected & set(map(fold, row)))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
