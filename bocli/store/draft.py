"""The next version: a record that a command is changing, and the line of the history that will tell of it."""

from bocli.store import times
from bocli.store.history import Changes, Entry, difference
from bocli.store.record import Record
from bocli.store.trial import IMPORTED


class Draft:
    def __init__(self, record: Record) -> None:
        self.record = record
        self._differing = {number: dict(record.trials.get(number, {})) for number in record.differences}

    @property
    def mends_the_file(self) -> bool:
        """Whether the file is worth writing, even if the history has nothing to add."""
        return not self.record.content or (self.record.was_edited and self.record.encoded() != self.record.content)

    def entry(self) -> Entry | None:
        """How the record now differs from the history, if it does."""
        record, history = self.record, self.record.history
        for number, before in self._differing.items():
            if written := difference(before, record.trials.get(number, {})):
                record.settle(number, written)
        self._stamp_what_was_typed()
        record.derive()
        changes, computed = self._changes(), list(record.spec.computed)
        facts: Entry = {
            "key": record.key and {"text": record.key[0], "trials": record.key[1]},
            "renamed": record.renamed,
            "moved": record.moved,
            "typed": record.typed,
        }
        is_news = (
            changes
            or record.imported
            or any(facts.values())
            or len(history.heads) > 1
            or (history.computed or []) != computed
        )
        if not is_news and not (record.differences and self.mends_the_file):
            return None
        facts |= {"computed": computed, "unsettled": sorted(record.differences)}
        after = [history.versions[head].entry["id"] for head in sorted(history.heads)]
        return {"after": after, "trials": changes} | {name: value for name, value in facts.items() if value}

    def _stamp_what_was_typed(self) -> None:
        """So that a file in which these rows come back shows whether it was opened after now."""
        record, stamp = self.record, times.now()
        for number, typed in record.typed.items():
            trial = record.trials.get(number, {})
            if trial and "trial" in typed:
                trial.setdefault("proposed_by", IMPORTED)
            if record.has_result(typed) and record.has_result(trial):
                trial.setdefault("observed_at", stamp)

    def _changes(self) -> Changes:
        record, history = self.record, self.record.history
        changes: Changes = {n: None for n, trial in history.trials.items() if trial and n not in record.trials}
        for number, trial in record.trials.items():
            if (old := history.trials.get(number, {})) != trial:
                changes[number] = difference(old, trial)
        # Git may put the branches' lines in either order, so what they differ on is written out in full.
        for number in record.contested:
            names = (
                name for place in history.touching[number] for name in history.versions[place].changes.get(number) or ()
            )
            changes[number] = dict.fromkeys(names) | record.trials[number] if number in record.trials else None
            record.typed[number] = record.trials.get(number, {}) | record.typed.get(number, {})
        return changes
