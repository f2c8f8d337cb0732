"""Times: bo's stamps in UTC, and the spellings that people and spreadsheets put in their place."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SERIAL_DAY = re.compile(r"\d{5}([.,]\d+)?")
# A name such as CET or IST has several meanings, and UTC+2 is east for people and west for POSIX.
_NAMED_ZONE = re.compile(r"(UTC|GMT)\s*[-+]|:\d\d.*\b(?!UTC|GMT|[AP]M)[A-Z]{2,5}\b")


def now(after: str | None = None) -> str:
    """At least a second later than the stamp that it is to replace, since a new stamp is what shows a change."""
    if (since := age(after)) is not None and -60 < since < 1:
        return _stamp(datetime.fromisoformat(after or "").astimezone(UTC) + timedelta(seconds=1))
    return _stamp(datetime.now(UTC))


def is_stamp(text: str) -> bool:
    return len(text) == 20 and text[10] == "T" and text[-1] == "Z"


def timestamp(text: str) -> str | None:
    """A time that cannot be read for certain, such as 01/02/2027, stays as typed: it is no reason to stop work."""
    if not text or is_stamp(text):
        return text or None
    found = readings(text)
    has_its_century = re.search(r"(?<![-+\d])\d{4}|-\d{4}\b(?!$)", text) or re.search(r"[A-Za-z]{3}-\d{4}", text)
    return next(iter(found)) if len(found) == 1 and has_its_century else text


@lru_cache(maxsize=4096)
def readings(text: str) -> frozenset[str]:
    """Every time that the text could mean, if it has a whole date. Without a zone, it is in UTC as bo wrote it."""
    if is_stamp(text):
        return frozenset([text])
    from dateutil import parser

    found = set()
    if _SERIAL_DAY.fullmatch(text):
        found = {_SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))}
    elif not _NAMED_ZONE.search(text):
        orders = [(False, False), (True, False), (False, True)]  # whether the day comes first, and whether the year
        if re.match(r"\d{4}", text):
            orders = [(False, True)]
        elif re.match(r"\d+\.\s*\d+\.\s*\d{4}", text):
            orders = [(True, False)]
        for day_first, year_first in orders:
            with suppress(ValueError, OverflowError):
                # The parser fills what is missing from its default, so a whole date comes out the same from two.
                defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
                both = {parser.parse(text, default=each, dayfirst=day_first, yearfirst=year_first) for each in defaults}
                found |= {time.astimezone(UTC) if time.tzinfo else time for time in both if len(both) == 1}
    return frozenset(map(_stamp, found))


def age(stamp: str | None) -> float | None:
    """Seconds since a timestamp, if it is one."""
    with suppress(ValueError, TypeError):
        return (datetime.now(UTC) - datetime.fromisoformat(stamp or "")).total_seconds()
    return None


def _stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")
