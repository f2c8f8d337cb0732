"""Bytes to text, and the refusal of bytes that could be two different texts."""

import codecs
import re
from collections.abc import Iterable

from charset_normalizer import from_bytes

from bocli.errors import InputError

# Without a mark of its own, a file is taken for Windows-1252. These signs have the same byte in Central Europe's
# code page, and they come one or two at a time, where Cyrillic, Greek or Chinese would give a long run.
_SIGNS = "°µ±²×÷·§€–—‘’“”„…®©«»\xa0"  # noqa: RUF001
_LETTERS = "äöüßÄÖÜéÉáíóúýçëîôâšžÁÍÓÚÇ"
_CERTAIN = re.compile(rf"(?:[\x00-\x7f]|m³|[{_SIGNS}{_LETTERS}]{{1,2}}(?![^\x00-\x7f]))*")
_OTHER_PAGES = ("cp1250", "cp1251", "gbk", "cp932")  # Excel's in Central Europe, Russia, China and Japan
_ADVICE = 'Save it as "CSV UTF-8", or for a table that you give to a command, name its --encoding'


def decode(content: bytes, source: str, encoding: str | None = None, vocabulary: Iterable[str] = ()) -> str:
    """`vocabulary` is the campaign's names and labels, which show that a reading is the right one."""
    # With so small a sample nothing looks garbled, so the first encoding that fits every byte wins. Judged by their
    # looks, short tables pass for the wrong language too often.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=[_known(encoding)] if encoding else ["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        enable_fallback=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"{source}: is not text in {tried}. {_ADVICE}, such as {', '.join(_OTHER_PAGES)}.")
    if not encoding and match.encoding == "cp1252":
        _require_one_reading(text, source, vocabulary)
    return text.lstrip("\ufeff")


def _known(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise InputError(f'--encoding: there is no "{encoding}". Try cp1252, {", ".join(_OTHER_PAGES)}.') from None


def _require_one_reading(text: str, source: str, vocabulary: Iterable[str]) -> None:
    words = dict.fromkeys(re.findall(r'(?<![^\s,;"])[^\s,;"]*?[^\x00-\x7f][^\s,;"]*', text, re.ASCII))
    doubtful = [word for word in words if not _CERTAIN.fullmatch(word)]
    if not doubtful or {word.casefold() for name in vocabulary for word in name.split()} & {
        *map(str.casefold, doubtful)
    }:
        return
    word, line = doubtful[0][:40], text.count("\n", 0, text.index(doubtful[0])) + 1
    readings = {page: word.encode("cp1252").decode(page, "replace") for page in ("cp1252", *_OTHER_PAGES)}
    choices = ", ".join(f'"{found}" in {page}' for page, found in readings.items() if "\ufffd" not in found)
    raise InputError(f"{source}:{line}: is not UTF-8, and could say {choices}. {_ADVICE}.")
