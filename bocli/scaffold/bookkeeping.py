"""The columns that keep a lab book in order, and say nothing of the experiment: ids, counters, dates and comments.

Values decide. A name only tips the balance where the values could be either.
"""

import re
from itertools import pairwise

from bocli.ledger import samples
from bocli.scaffold.guess import Guess
from bocli.scaffold.relations import decides, is_measured_finely
from bocli.store import times
from bocli.words import fold

_NAMES_OF_NOTES = re.compile(r"(.*\W)?(citation|doi|reference|operator|chemist|user|analyst|author|date)s?( \(\d\))?")
_NAMES_OF_ROUNDS = re.compile(
    r"(.*[\W_])?(batch|round|iteration|generation|cycle no|plate|day|week|rep|replicate)([\W_].{0,6})?"
)


def leave_out_by_itself(guess: Guess) -> None:
    rows, name = len(guess.values), fold(guess.name)
    some = [str(value) for value in guess.distinct[:: max(1, len(guess.distinct) // 20)]]
    if len(guess.distinct) < 2 and not guess.empty:
        guess.leave_out("it never varies")
    elif guess.empty == rows:
        guess.leave_out("it is empty")
    elif all(_is_a_date(text, is_label=guess.is_label) for text in some):
        guess.leave_out("dates")
    elif guess.is_label and (samples.is_named_as_a_remark(name) or _is_prose(guess, some)):
        guess.leave_out("comments")
    elif len(guess.distinct) < 2 or guess.empty > max(2, rows / 10) or guess.empty > rows / 3:
        guess.leave_out(f"it is empty in {guess.empty:,} of {rows:,} rows", doubtful=len(guess.distinct) > 1)
    elif (guess.is_label or "date" in name) and _NAMES_OF_NOTES.fullmatch(name):
        guess.leave_out("by its name, it says who or when", doubtful=len(guess.distinct) < rows / 2)
    elif guess.is_label and all(re.fullmatch(r"\d+:\d\d(:\d\d)?", text) for text in some):
        guess.doubt("times, which count as labels. Write durations as numbers")
    elif samples.is_named_as_an_id(name):
        guess.doubt("named like an id, but its values repeat as a setting's do")


def may_be_an_id(guess: Guess) -> bool:
    return not guess.is_label or samples.is_named_as_an_id(guess.name) or samples.are_codes(guess.distinct)


def leave_out_ids(guesses: list[Guess]) -> None:
    """`guesses` are those that may still be settings, in the table's order."""
    for rule in (_as_an_id, _as_a_counter, _as_a_round):
        for guess in guesses:
            if guess.is_setting and (others := [each for each in guesses if each.is_setting and each is not guess]):
                rule(guess, others)


def leave_out_recipe_numbers(guesses: list[Guess]) -> None:
    """A number or code that replicates share. What differs between its replicates was measured, and not set."""
    for guess in guesses:
        others = [each for each in guesses if each.is_setting and each is not guess]
        is_named, count = samples.is_named_as_an_id(guess.name), len(guess.distinct)
        is_serial = samples.are_codes(guess.distinct) if guess.is_label else _is_dense(guess)
        if not (guess.is_setting and is_serial and not guess.is_material and 3 - is_named <= count < len(guess.values)):
            continue
        fixed = [each for each in others if decides([guess], each)]
        varying = others[len(fixed) :]
        is_the_recipe = fixed == others[: len(fixed)] and len(fixed) >= 2 - (is_named and not guess.is_label)
        if is_the_recipe and all(map(is_measured_finely, varying)) and (is_named or decides(fixed, guess, share=0.8)):
            guess.leave_out(
                "it numbers the recipes: all rows with one value have the same settings", doubtful=not is_named
            )
            for each in varying:
                each.leave_out(f"it differs between rows of one {guess.name}, so it seems measured", doubtful=True)


def _as_an_id(guess: Guess, others: list[Guess]) -> None:
    rows, is_named = len(guess.values), samples.is_named_as_an_id(guess.name)
    if guess.is_material or not (guess.is_label or (is_named and _is_whole(guess))):
        return
    is_a_code = guess.is_label and samples.are_codes(guess.distinct)
    if (
        guess.is_label
        and len(guess.distinct) > 8
        and all(re.fullmatch(r"[A-P]\d\d?", label) for label in guess.distinct)
    ):
        if len({label[0] for label in guess.distinct}) > 1:
            guess.leave_out("wells of a plate")
    elif len(guess.distinct) >= 0.9 * rows and (is_named or is_a_code):
        how = "hardly ever" if len(guess.distinct) < rows else "never"
        guess.leave_out(f"an id: it {how} repeats", doubtful=rows < 10 and not is_named)
    elif len(guess.distinct) == rows > 9 and not all(samples.is_named_as_an_id(other.name) for other in others):
        guess.leave_out("an id: it never repeats", doubtful=True)
    guess.is_id = not guess.is_setting and len(guess.distinct) == rows


def _as_a_counter(guess: Guess, others: list[Guess]) -> None:
    if not _is_whole(guess) or (rows := len(guess.values)) < 3:
        return
    ups = [row for row, (a, b) in enumerate(pairwise(guess.values)) if a is not None and b == a + 1]
    # The inner setting of a grid counts up too, but then the others stand still.
    moves = sum(any(other.values[row] != other.values[row + 1] for other in others) for row in ups[:200])
    is_unique = len(guess.distinct) == rows
    counts_up = len(ups) >= 0.7 * (rows - 1) and (is_unique or (len(guess.distinct) > 6 and moves > len(ups[:200]) / 2))
    if counts_up or (is_unique and rows > 9 and guess.distinct[0] <= 1 and _is_dense(guess, slack=1.1)):
        guess.leave_out("it counts the rows", doubtful=rows < 10 and not samples.is_named_as_an_id(guess.name))
        guess.is_id = is_unique and not guess.is_setting


def _as_a_round(guess: Guess, _: list[Guess]) -> None:
    if _NAMES_OF_ROUNDS.fullmatch(fold(guess.name)) and (guess.is_label or _is_dense(guess)):
        guess.leave_out("by its name, it groups the rows", doubtful=True)


def _is_a_date(text: str, *, is_label: bool) -> bool:
    if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\.0)?", text):
        return True
    return is_label and len(text) > 5 and not text.isdecimal() and bool(times.readings(text))


def _is_prose(guess: Guess, some: list[str]) -> bool:
    is_wordy = sum(len(re.findall(r"\b[a-z]{2,}\b", text)) for text in some) >= 3 * len(some)
    return is_wordy and len(guess.distinct) > (len(guess.values) - guess.empty) / 2


def _is_whole(guess: Guess) -> bool:
    return not guess.is_label and all(value.is_integer() for value in guess.distinct)


def _is_dense(guess: Guess, slack: float = 2) -> bool:
    """Whole numbers with few gaps between them."""
    return _is_whole(guess) and guess.distinct[-1] - guess.distinct[0] < slack * len(guess.distinct)
