"""The ways in which a command stops short, and the wording that their messages share."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

MOST_FAULTS = 50  # a longer list scrolls the first fault, usually the cause of the rest, off the screen


class InputError(ValueError):
    """A user's mistake, after which nothing has changed. Exit status 2."""


class Finished(Exception):
    """There is nothing more to suggest. Exit status 3."""


class RunError(RuntimeError):
    """The machine, the scheduler or the user's script let us down. Exit status 1."""


def refuse(faults: Sequence[str]) -> None:
    """Raise one error that lists the faults, if there are any."""
    if faults:
        more = [f"... and {len(faults) - MOST_FAULTS} more."] if len(faults) > MOST_FAULTS else []
        raise InputError("\n".join([*faults[:MOST_FAULTS], *more]))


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


def listing(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def numbered(trials: Sequence[Mapping[str, object]]) -> str:
    return ("trial " if len(trials) == 1 else "trials ") + listing(trial["trial"] for trial in trials)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")
