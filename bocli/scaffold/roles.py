"""Telling the settings among a table's columns from its bookkeeping, its other measurements and its repetitions."""

from itertools import combinations, groupby, takewhile

from bocli.scaffold import bookkeeping
from bocli.scaffold.guess import Guess
from bocli.scaffold.mixtures import find_mixtures
from bocli.scaffold.relations import combinations_of, correlation, decides, is_computed_from, is_measured_finely
from bocli.store import cells

_ENOUGH_ROWS = 20  # for one column to decide another by more than chance
_MOST_COMPARED = 100  # columns, each with each


def choose_settings(guesses: list[Guess], objectives: list[Guess], order: list[str], *, pool: bool) -> None:
    """Leaves out each column that is not a setting, with its reason. `order` is that of the table's columns."""

    def kept() -> list[Guess]:
        return [guess for guess in guesses if guess.is_setting]

    for guess in guesses:
        bookkeeping.leave_out_by_itself(guess)
    first = min(order.index(goal.name) for goal in objectives)
    # A lone column of labels before nothing but measurements names the materials, though it never repeats.
    lone = [guess for guess in kept() if order.index(guess.name) < first or not is_measured_finely(guess)]
    bookkeeping.leave_out_ids([guess for guess in kept() if [guess] != lone or bookkeeping.may_be_an_id(guess)])
    _keep_the_shorter_twin([guess for guess in kept() if guess.is_label][:_MOST_COMPARED], order)
    _leave_out_marks_of_progress(kept(), objectives)
    before, after = ([g for g in kept() if (order.index(g.name) < first) == side] for side in (True, False))
    bookkeeping.leave_out_recipe_numbers((before or after)[:_MOST_COMPARED])
    _question_the_last_setting([guess for guess in before if guess.is_setting], objectives)
    _question_measurements([guess for guess in before if guess.is_setting], kept(), objectives)
    for guess in after if any(guess.is_setting for guess in before) else ():
        could_be_set = len(guess.values) < _ENOUGH_ROWS or not is_measured_finely(guess)
        guess.leave_out("it comes after the objective, as results and notes do", doubtful=could_be_set)
    for guess in (guess for guess in guesses if order.index(guess.name) > first and guess.empty):
        guess.is_doubtful &= guess.is_setting
    parts = [part for found, _ in find_mixtures(kept()) for part in found]
    _leave_out_derived([guess for guess in kept() if not guess.is_label][:_MOST_COMPARED], parts, pool=pool)
    if len(objectives[0].values) >= _ENOUGH_ROWS:
        _leave_out_what_labels_decide(kept(), objectives, pool=pool)
    for guess in kept():
        if guess.is_label and {*map(str.casefold, guess.distinct)} <= cells.FLAGS.keys():
            guess.doubt("yes or no, which may be a result")
        elif guess.is_label and _only_marks_stages(guess, [other for other in kept() if other is not guess]):
            guess.doubt("it changes only once, and nothing is tried on both sides: is it a stage of the work?")


def _only_marks_stages(guess: Guess, others: list[Guess]) -> bool:
    is_in_two_blocks = len(guess.values) >= _ENOUGH_ROWS and sum(1 for _ in groupby(guess.values)) == 2
    return is_in_two_blocks and decides(others, guess, share=1)


def _keep_the_shorter_twin(labels: list[Guess], order: list[str]) -> None:
    """Two names for the same things, such as SMILES and a common name. The one kept takes the earlier place."""
    for first, second in combinations(labels, 2):
        if not (first.is_setting and second.is_setting) or len(first.values) <= 2 * len(first.distinct):
            continue
        if len(first.distinct) == len(second.distinct) and decides([first], second) and decides([second], first):
            kept, dropped = sorted((first, second), key=lambda g: (not g.is_chosen, max(map(len, g.distinct))))
            dropped.leave_out(f"it says the same as {kept.name}", doubtful=len(first.values) < _ENOUGH_ROWS)
            if kept is second:
                places = order.index(first.name), order.index(second.name)
                order[places[0]], order[places[1]] = second.name, first.name


def _leave_out_marks_of_progress(guesses: list[Guess], objectives: list[Guess]) -> None:
    has_run = [value is not None for value in min(objectives, key=lambda goal: -goal.empty).values]
    for guess in guesses if 3 <= sum(has_run) <= len(has_run) - 3 and len(guesses) > 1 else ():
        done, to_do = (
            {v for v, ran in zip(guess.values, has_run, strict=True) if ran == side} for side in (True, False)
        )
        if len(done) == 1 and not done & to_do and len(to_do) <= 3:
            guess.leave_out("it only tells the rows that have been run from the others", doubtful=True)


def _question_the_last_setting(before: list[Guess], objectives: list[Guess]) -> None:
    """Tables go from settings to results, and the first result may stand before the objective."""
    if len(before) < 3 or (last := before[-1]).is_label:
        return
    gaps = [row for row, value in enumerate(last.values) if value is None]
    is_elsewhere = (other.values[row] is not None for row in gaps for other in before[:-1])
    if len(gaps) > 1 and all(is_elsewhere) and all(goal.values[row] is None for row in gaps for goal in objectives):
        last.leave_out("it has no number where the objective has none, so it seems measured", doubtful=True)
    elif is_measured_finely(last) and not any(map(is_measured_finely, before[:-1])):
        last.doubt("its numbers seldom repeat, unlike those of the other settings: is it measured, and not set?")


def _question_measurements(before: list[Guess], guesses: list[Guess], objectives: list[Guess]) -> None:
    """A mass or a peak's area stands beside the yield that was worked out from it, and nobody can set it."""
    readings = list(takewhile(is_measured_finely, reversed([g for g in before if len(g.distinct) > 3])))
    others = [guess for guess in guesses if guess not in readings]
    for guess in (guess for guess in before if not guess.is_label and len(guesses) > 1):
        goal = max(objectives, key=lambda goal: correlation(guess, goal))
        if correlation(guess, goal) < 0.9 or not is_measured_finely(guess):
            continue
        # The others have to tell the experiments apart without it. If not, it may be the one setting that matters.
        if guess in readings and len(others) > 1 and combinations_of(others) >= len(guess.values) / 3:
            guess.leave_out(f"it all but determines {goal.name}, so it seems measured and not set", doubtful=True)
            for each in readings[: readings.index(guess)]:
                each.leave_out(
                    f"it stands between {guess.name} and the objective, among the measurements", doubtful=True
                )
        else:
            guess.doubt(f"it all but determines {goal.name}: is it measured, and not set?")


def _leave_out_derived(numbers: list[Guess], parts: list[Guess], *, pool: bool) -> None:
    """The same quantity in another unit, the rest of a whole, or a ratio of settings: none can be set on its own."""
    causes = [guess for guess in numbers if guess in parts]
    for guess in (guess for guess in numbers if guess not in parts):
        if twin := next((cause for cause in causes if correlation(cause, guess) > 1 - 1e-6), None):
            guess.leave_out(f"it follows from {twin.name}", doubtful=len(guess.values) < _ENOUGH_ROWS)
        elif not pool and is_computed_from(guess, causes):
            guess.leave_out("it is computed from the settings before it", doubtful=True)
        causes += [guess] * guess.is_setting


def _leave_out_what_labels_decide(guesses: list[Guess], objectives: list[Guess], *, pool: bool) -> None:
    rivals, rows = [guess for guess in guesses if guess.is_label][:_MOST_COMPARED], len(objectives[0].values)
    for guess, reason in [(guess, _among_labels(guess, rivals, objectives)) for guess in rivals]:
        if reason:
            guess.leave_out(reason, doubtful=True)
    labels = [guess for guess in rivals if guess.is_setting]
    # In a pool, properties come with each candidate and help the model. Anywhere else bo would try to set them.
    for guess in (guess for guess in guesses if labels and not pool and not guess.is_material):
        owners = (g for g in labels if g.is_setting and g is not guess and 2 * len(g.distinct) <= rows)
        if owner := next((g for g in owners if decides([g], guess, share=1)), None):
            guess.leave_out(f"each {owner.name} has one value of it, so it is a property", doubtful=True)
        elif not guess.is_label and len(guess.distinct) > max(6, rows / 4) and combinations_of(labels) == rows:
            guess.leave_out("each material has one value of it, so it is a property", doubtful=True)


def _among_labels(guess: Guess, labels: list[Guess], objectives: list[Guess]) -> str:
    categories = [other for other in labels if not other.is_material]
    formulas = [other for other in labels if other.is_material and other is not guess]
    is_coarse = len(guess.values) > 10 * len(guess.distinct)
    if len(labels) > 1 and is_coarse and any(decides([guess], goal) for goal in objectives):
        return "it gives the objective away"
    if guess.is_material and len(categories) > 1 and decides(categories, guess):
        return "the other columns spell it out"
    if len(guess.distinct) > 5 and any(decides([f], guess) and not decides(categories, f) for f in formulas):
        return f"it follows from the {formulas[0].declaration['type']}"
    return ""
