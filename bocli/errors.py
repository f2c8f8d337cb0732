"""The ways in which a command stops short."""

from collections.abc import Sequence

MOST_FAULTS = 50  # a longer list scrolls the first fault, usually the cause of the rest, off the screen


class InputError(ValueError):
    """A user's mistake, after which nothing has changed. Exit status 2."""


class Finished(Exception):
    """There is nothing more to suggest. Exit status 3."""


class RunError(RuntimeError):
    """The machine, the scheduler or the user's script let us down. Exit status 1."""


class FileHeld(RunError):
    """Another program has trials.csv open, and will not let it be replaced."""


def refuse(faults: Sequence[str]) -> None:
    """Raise one error that lists the faults, if there are any."""
    if faults:
        more = [f"... and {len(faults) - MOST_FAULTS} more."] if len(faults) > MOST_FAULTS else []
        raise InputError("\n".join([*faults[:MOST_FAULTS], *more]))
