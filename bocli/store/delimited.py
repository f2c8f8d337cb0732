"""Delimited text: finding its delimiter and its header, and writing it."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from bocli.errors import InputError
from bocli.store import cells, units
from bocli.words import fold

LOOK_AHEAD = 100  # rows, among which the header has to be

Line = tuple[int, list[str]]  # where a row starts in its file, and its cells

csv.field_size_limit(2**31 - 1)  # the size of the file is the limit


def split(text: str, source: str, expected: Set[str]) -> tuple[str, Iterator[Line]]:
    """The delimiter, and the rows that are not empty.

    The right delimiter shows the most expected names, or the most regular shape.
    """
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        return declared[1], _lines(text[declared.end() :], declared[1], source)

    def fit(delimiter: str) -> tuple[int, float, int]:
        sample: list[Line] = []
        with suppress(InputError):
            for line in islice(_lines(text[:1_000_000], delimiter, source, strict=False), LOOK_AHEAD):
                sample.append(line)  # noqa: PERF402 - keeps the rows that come before a fault
        rows = [row for _, row in sample[find_header(sample, expected) :]] or [[]]
        regular = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
        return matches(rows[0], expected), regular if len(rows[0]) > 1 else regular / 2, len(rows[0])

    best = max("\t;,", key=lambda delimiter: (*fit(delimiter), delimiter == ","))
    return best, _lines(text, best, source)


def find_header(lines: Sequence[Line], expected: Set[str]) -> int:
    """The index of the header, below any title: the row with most expected names, or the first as wide as the data."""
    rows = [row for _, row in lines[:LOOK_AHEAD]]
    counts = [matches(row, expected) for row in rows]
    if any(counts):
        return max(range(len(rows)), key=lambda index: (counts[index], _filled(rows[index]), -index))
    usual = Counter(map(_filled, reversed(rows))).most_common(1)
    named = (index for index, row in enumerate(rows) if any(re.search(r"[^\d\s.,eE+-]|^[eE]", cell) for cell in row))
    return next((index for index in named if _filled(rows[index]) >= max(usual[0][0] * 0.7, min(usual[0][0], 2))), 0)


def write(header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(_pieces(header, rows))


def encode(header: Sequence[str], rows: Iterable[Mapping[str, Any]], expecting: Iterable[str] = ()) -> bytes:
    """As a file. `expecting` is text that people may yet type into it.

    Excel takes a file for UTF-8 only if it begins with a byte-order mark. Shell tools trip over one, so plain ASCII
    goes without.
    """
    buffer = io.BytesIO()
    buffer.writelines(piece.encode() for piece in _pieces(header, rows))
    content = buffer.getvalue()
    return content if content.isascii() and all(map(str.isascii, expecting)) else codecs.BOM_UTF8 + content


def _pieces(header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Some thousand lines at a time, so that a large table is never in memory line by line."""

    @lru_cache(maxsize=1024)
    def quoted(text: str) -> str:
        spelt = cells.guard(text)
        return '"' + spelt.replace('"', '""') + '"' if _NEEDS_QUOTES(spelt) else spelt

    def line(values: Iterable[Any]) -> str:
        fields = [
            "" if each is None else quoted(each) if isinstance(each, str) else cells.text(each) for each in values
        ]
        return ",".join(fields) + "\n"

    yield line(header)
    remaining = iter(rows)
    while piece := "".join(line(map(row.get, header)) for row in islice(remaining, 4096)):
        yield piece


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


def matches(row: list[str], expected: Set[str]) -> int:
    """How many of the expected names the row has, with or without units."""
    texts = (cell for cell in row if cell.strip("0123456789.-"))  # most cells are numbers, which need no folding
    return len(expected & {*row, *(fold(name) for cell in texts for name in (cell, units.of_header(cell[:200])[0]))})


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
