"""Names and numbers in the words of a message, and when two spellings are one name."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

MOST_LISTED = 12


def near_miss(word: str, known: Iterable[str]) -> str | None:
    by_case = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold()[:200], by_case, n=1, cutoff=0.7)
    return by_case[matches[0]] if matches else None


def hint(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown name": the nearest known one, or else the choices."""
    names = list(known)
    if nearest := near_miss(word, names[:2000]):
        return f'Did you mean "{nearest}"?'
    return f"Choose from {listing(names)}." if names else "There are none to choose from."


def listing(items: Iterable[object]) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:MOST_LISTED]) + (f" and {len(words) - MOST_LISTED} more" if words[MOST_LISTED:] else "")


def numbered(trials: Sequence[Mapping[str, object]]) -> str:
    return by_number([trial["trial"] for trial in trials])


def by_number(numbers: Sequence[object]) -> str:
    return ("trial " if len(numbers) == 1 else "trials ") + listing(numbers)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


def fold(text: str) -> str:
    """A name or label, where letter case, stray spaces and the way that accents are stored do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def sentence(words: str) -> str:
    return words if words.endswith((".", "?")) else f"{words}."


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
