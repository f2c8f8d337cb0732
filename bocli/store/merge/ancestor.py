"""The latest version that whoever saved trials.csv certainly saw.

The file does not name it. But nobody types the times that bo stamps, so a file with one of them comes from that version
or a later one. Where a doubt remains, the answer is the earlier version: that asks the user, and loses nothing.
"""

from collections.abc import Mapping
from functools import cached_property

from bocli.store.history import History
from bocli.store.merge.past import STAMPS, Past, cell, steps
from bocli.store.merge.sheet import Sheet
from bocli.store.trial import Trial

NONE = -1  # before the first version


class Ancestor:
    def __init__(self, history: History, sheet: Sheet, indices: Mapping[int, int]) -> None:
        """`indices` gives the row of each trial that the file has."""
        self.history, self.sheet, self.indices = history, sheet, indices

    def of(self, past: Past, row: Trial) -> float:
        """For one trial. A row that was pasted in from an older copy is older than its file."""
        if past.number in self._unsettled:
            return NONE
        place: float = self._of_the_file
        for name in STAMPS:
            stamp = row.get(name)
            if row and name in self.sheet.columns and stamp != past.latest.get(name):
                since = [version for version, state in past.states.items() if state and state.get(name) == stamp]
                place = min(place, since[0] if since else NONE if stamp is None else place)
        return place

    @cached_property
    def _of_the_file(self) -> int:
        versions = self.history.versions
        place = next((place for place in reversed(range(len(versions))) if self._has_a_stamp_of(place)), NONE)
        # Some commands stamp nothing, such as `cancel`. They count while the file has what they wrote.
        for later in range(place + 1, len(versions)):
            verdicts = self._has_the_cells_of(later)
            if False in verdicts:
                break
            place = later if verdicts else place
        # A file that git merged may have each row from either branch.
        forks = {version.unseen for version in versions[max(place, 0) :] if version.unseen}
        return min([place, *(min(unseen) - 1 for unseen in forks)])

    @cached_property
    def _unsettled(self) -> set[int]:
        """The trials for which bo itself has written something else than the record, as it waited for the user."""
        later = self.history.versions[max(self._of_the_file, 0) :]
        return {number for version in later for number in version.entry.get("unsettled", ())}

    def _has_a_stamp_of(self, place: int) -> bool:
        version = self.history.versions[place]
        for number, change in version.changes.items():
            if change and (index := self.indices.get(number)) is not None:
                for name in STAMPS:
                    is_there = change.get(name) and self.sheet.is_same(index, name, change[name])
                    if is_there and name not in version.typed(number):
                        earlier = self._past(number, place).values(name)
                        if not any(self.sheet.is_same(index, name, stamp) for stamp in earlier):
                            return True
        return False

    def _has_the_cells_of(self, place: int) -> set[bool]:
        """True among them if the file has a cell that the command wrote, and False if it has one from before."""
        version, verdicts = self.history.versions[place], set()
        for number, change in version.changes.items():
            if not change:
                continue
            if (index := self.indices.get(number)) is None:
                return {False}
            before, row = self._past(number, place).latest, self.sheet.rows[index]
            for name in change.keys() - version.typed(number).keys():
                old, new = cell(before, name), cell(change, name)
                if old != new and cell(row, name) in (old, new):
                    verdicts.add(cell(row, name) == new)
        return verdicts

    def _past(self, number: int, before: int) -> Past:
        return Past(self.history, number, steps(self.history, number, before))
