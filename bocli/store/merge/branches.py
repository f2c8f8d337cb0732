"""A history that git has joined from two branches, until bo's next version joins them too."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from bocli.spec.schema import BOOKKEEPING, Spec
from bocli.store.history import History, difference
from bocli.store.merge.past import Past, Step, cell, steps
from bocli.store.trial import Trial

Side = frozenset[Step]  # a trial as one branch has it


def contested(history: History) -> set[int]:
    """The trials that one branch has changed, and another does not know of it."""
    if len(history.heads) < 2:
        return set()
    places = set[int]().union(*map(history.unseen_by, history.heads))
    return {number for place in places for number in history.versions[place].changes}


def pasts(spec: Spec, history: History, numbers: Iterable[int]) -> list[Past]:
    """One for each experiment that goes by one of the numbers. Branches that tell of the same one are joined."""
    if len(history.heads) < 2:
        return [Past(history, number, steps(history, number)) for number in numbers]
    sides: dict[int, list[Side]] = defaultdict(list)
    unseen = [history.unseen_by(head) for head in sorted(history.heads)]
    for number in numbers:
        for others in unseen:
            side = frozenset(step for step in steps(history, number) if step.place not in others)
            now, side = _after_a_move(history, number, side, others)
            sides[now].append(side)
    return [_joined(history, n, group) for n in sorted(sides) for group in _experiments(spec, history, n, sides[n])]


def _after_a_move(history: History, number: int, side: Side, unseen: frozenset[int]) -> tuple[int, Side]:
    """An earlier merge may have given a branch's trial a new number. What the branch did to it since follows it."""
    ids = {history.versions[step.place].entry["id"] for step in side}
    for place in reversed(history.merges):
        for old, new, token in history.versions[place].entry.get("moved", ()) if place in unseen else ():
            if old == number and token in ids:
                since = history.unseen_by(place)
                merged = (step for step in steps(history, new) if step.place not in since)
                later = (step.after(place) if step.place in since else step for step in side)
                return new, frozenset([*merged, *later])
    return number, side


def _experiments(spec: Spec, history: History, number: int, sides: list[Side]) -> list[list[Side]]:
    sides = [side for side in dict.fromkeys(sides) if side and not any(side < other for other in sides)]
    groups: list[list[Side]] = []
    for side in [side for side in sides if Past(history, number, side).latest] or sides[:1]:
        for group in groups:
            if not any(_are_two(spec, *_changes(history, number, side, other)) for other in group):
                group.append(side)
                break
        else:
            groups.append([side])
    return groups


def _changes(history: History, number: int, ours: Side, theirs: Side) -> tuple[Trial, Trial]:
    """What each of two branches has done to a trial since they parted."""

    def state(side: Side) -> Trial:
        latest = Past(history, number, side).latest
        return {name: value for name in latest if (value := cell(latest, name)) is not None}

    return difference(state(ours & theirs), state(ours)), difference(state(ours & theirs), state(theirs))


def _are_two(spec: Spec, ours: Trial, theirs: Trial) -> bool:
    """Whether two branches' changes tell of different experiments."""
    names = [*spec.measured, *(spec.identity if "trial" in ours and "trial" in theirs else ())]
    if any(ours[name] != theirs[name] for name in names if ours.get(name) is not None and theirs.get(name) is not None):
        return True
    failures = [change.get("status") == "failed" for change in (ours, theirs)]
    return sum(failures) == 1 and any((theirs if failures[0] else ours).get(name) is not None for name in spec.measured)


def _joined(history: History, number: int, sides: list[Side]) -> Past:
    past = Past(history, number, frozenset[Step]().union(*sides))
    for pair in combinations(sides, 2):
        ours, theirs = _changes(history, number, *pair)
        if "cancelled" in (ours.get("status"), theirs.get("status")):  # as with a result that comes late
            ours["status"] = theirs["status"] = "cancelled"
        past.latest = {name: value for name, value in (past.latest | ours | theirs).items() if value is not None}
        past.rivals |= {
            name: value
            for name, value in ours.items()
            if name not in BOOKKEEPING and value is not None and theirs.get(name, value) != value
        }
    return past
