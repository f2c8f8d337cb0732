"""A history that git has joined from two branches, until bo's next version joins them too."""

from itertools import combinations

from bocli.spec.schema import BOOKKEEPING, Spec
from bocli.store.history import History, difference
from bocli.store.merge.past import Past, cell
from bocli.store.trial import Trial


def contested(history: History) -> set[int]:
    """The trials that one branch has changed, and another does not know of it."""
    if len(history.heads) < 2:
        return set()
    places = set[int]().union(*map(history.unseen_by, history.heads))
    return {number for place in places for number in history.versions[place].changes}


def pasts(spec: Spec, history: History, number: int) -> list[Past]:
    """One for each experiment that goes by the number. Branches that tell of the same experiment are joined."""
    places = frozenset(history.touching[number])
    if len(history.heads) < 2:
        return [Past(history, number, places)]
    sides = list(dict.fromkeys(places - history.unseen_by(head) for head in sorted(history.heads)))
    sides = [side for side in sides if not any(side < other for other in sides)]
    groups: list[list[frozenset[int]]] = []
    for side in [side for side in sides if Past(history, number, side).latest] or sides[:1]:
        for group in groups:
            if not any(_are_two_experiments(spec, *_changes(history, number, side, other)) for other in group):
                group.append(side)
                break
        else:
            groups.append([side])
    return [_joined(history, number, group) for group in groups]


def _changes(history: History, number: int, ours: frozenset[int], theirs: frozenset[int]) -> tuple[Trial, Trial]:
    """What each of two branches has done to a trial since they parted."""

    def state(places: frozenset[int]) -> Trial:
        latest = Past(history, number, places).latest
        return {name: value for name in latest if (value := cell(latest, name)) is not None}

    return difference(state(ours & theirs), state(ours)), difference(state(ours & theirs), state(theirs))


def _are_two_experiments(spec: Spec, ours: Trial, theirs: Trial) -> bool:
    names = [*spec.measured, *(spec.identity if "trial" in ours and "trial" in theirs else ())]
    if any(ours[name] != theirs[name] for name in names if ours.get(name) is not None and theirs.get(name) is not None):
        return True
    failures = [change.get("status") == "failed" for change in (ours, theirs)]
    return sum(failures) == 1 and any((theirs if failures[0] else ours).get(name) is not None for name in spec.measured)


def _joined(history: History, number: int, sides: list[frozenset[int]]) -> Past:
    past = Past(history, number, frozenset[int]().union(*sides))
    for pair in combinations(sides, 2):
        ours, theirs = _changes(history, number, *pair)
        past.latest = {name: value for name, value in (past.latest | ours | theirs).items() if value is not None}
        past.rivals |= {
            name: value
            for name, value in ours.items()
            if name not in BOOKKEEPING and value is not None and theirs.get(name, value) != value
        }
    return past
