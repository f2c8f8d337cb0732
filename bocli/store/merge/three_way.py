"""The merge of the saved file with the latest version.

One rule: every cell that bo has acknowledged is either in trials.csv, or was changed by someone who could see it. Any
other cell keeps its recorded value in the record, and what the file has there is a difference that waits for the user.
"""

from collections import Counter

from bocli.spec.schema import BOOKKEEPING
from bocli.store.history import difference
from bocli.store.merge import branches, respelling
from bocli.store.merge.ancestor import Ancestor
from bocli.store.merge.pairing import Pairing
from bocli.store.merge.past import Past, cell
from bocli.store.merge.sheet import Sheet
from bocli.store.record import Record
from bocli.store.trial import Trial


def merge(record: Record, sheet: Sheet) -> None:
    """Fills in the record's trials, and how the file differs from them."""
    history, changed, indices = record.history, list[int](), dict[int, int]()
    record.contested = branches.contested(history)
    for index, row in enumerate(sheet.rows):
        if row == history.trials.get(number := row.get("trial", -1)) and number not in record.contested:
            record.trials[number], indices[number] = row, index
        else:
            changed.append(index)
    others = sorted(history.trials.keys() - record.trials.keys())
    if changed or any(map(history.trials.get, others)) or record.contested:
        record.was_edited = True
        _follow_renames(record, sheet, changed)
        pasts = [past for number in others for past in branches.pasts(record.spec, history, number)]
        _Merge(record, sheet, pasts, changed, indices).run()


def _follow_renames(record: Record, sheet: Sheet, changed: list[int]) -> None:
    """A column was renamed if most of its values stand under a name that those trials did not have."""
    spec, votes, sizes = record.spec, Counter[tuple[str, str]](), Counter[str]()
    declared = {*spec.inputs, *spec.results}
    for index in changed:
        row = sheet.rows[index]
        recorded = record.history.trials.get(row.get("trial", -1), {})
        for old in recorded.keys() - sheet.columns.keys() - declared:
            sizes[old] += 1
            votes.update(
                (old, new) for new in row.keys() - recorded.keys() if sheet.could_be(index, new, recorded[old])
            )
    for (old, new), count in votes.most_common():
        if count > sizes[old] / 2 and old not in record.renamed and new not in record.renamed.values():
            record.renamed[old] = new
            record.history.rename(old, new)


class _Merge:
    def __init__(
        self, record: Record, sheet: Sheet, pasts: list[Past], changed: list[int], indices: dict[int, int]
    ) -> None:
        self.record, self.sheet, self.pasts, self.changed = record, sheet, pasts, changed
        self.pairing = Pairing(record.spec, sheet, pasts)
        self.pairing.pair(changed)
        self.respelt = respelling.undo(sheet, self.pairing.pairs)
        self.ancestor = Ancestor(record.history, sheet, indices | {p.number: i for i, p in self.pairing.pairs.items()})
        known = record.history.computed
        self.computed = {*record.spec.computed} if known is None else {*known}
        self.essential = {*record.spec.identity, *record.spec.measured} - self.computed

    def run(self) -> None:
        record, rows, pairs = self.record, self.sheet.rows, self.pairing.pairs
        numbers = {}
        # Of two that git left with one number, the row that still has it keeps it.
        for index, past in sorted(pairs.items(), key=lambda pair: rows[pair[0]].get("trial") != pair[1].number):
            numbers[index] = self._merge_row(index, past)
        for past in self.pairing.unpaired:
            if past.latest:
                self._note_that_it_is_gone(past)
        for index in self.changed:
            if index not in pairs and not self._is_from_the_other_branch(index):
                numbers[index] = self._add(rows[index])
        for index, number in numbers.items():
            if rows[index].get("trial", number) != number:
                record.renumbered[number] = rows[index]["trial"]
        for index, name in self.respelt.undone:
            if name not in self.computed and numbers[index] in record.trials:
                record.undone.setdefault(numbers[index], {})[name] = self.sheet.text(index, name)

    def _merge_row(self, index: int, past: Past) -> int:
        """Returns the number that the trial goes by."""
        record, row = self.record, self.sheet.rows[index]
        seen = self.ancestor.of(past, row)
        if not past.latest:
            return self._merge_a_row_that_was_let_go(index, past, seen)
        recorded = past.latest | {n: v for n, v in past.rivals.items() if cell(row, n) == cell(past.latest, n)}
        merged, waiting, removed = dict(recorded), dict[str, object](), dict[str, object]()
        for name in recorded | row:
            if name == "trial":
                continue
            if cell(row, name) == cell(recorded, name) or self.sheet.is_same(index, name, recorded.get(name)):
                merged[name] = row.get(name, recorded.get(name) if name == "status" else None)
            elif name in BOOKKEEPING or name in self.computed:  # bo's own, which are put back without a word
                if name in row and row[name] not in past.values(name):
                    merged[name] = row[name]
                elif name == "observed_at" and (name in row or not record.has_result(row)):  # goes with the result
                    waiting[name] = row.get(name)
            elif not self._is_an_edit(index, name, past, recorded, seen):
                waiting[name] = row.get(name)
            else:
                merged[name] = row.get(name)
                if name not in self.sheet.columns:
                    removed[name] = recorded[name]
        number = self._put(past.number, {name: value for name, value in merged.items() if value is not None})
        if waiting.keys() - {*BOOKKEEPING}:
            record.differences[number] = waiting
        if removed:
            record.removed[number] = removed
        return number

    def _is_an_edit(self, index: int, name: str, past: Past, recorded: Trial, seen: int) -> bool:
        old = cell(recorded, name)
        if old is None and name != "status" and self.pairing.is_new(index, name, past):
            return True  # it overwrites nothing
        if any(cell(state, name) != old for state in past.states_since(seen)):
            return False
        if name not in self.sheet.rows[index]:  # `bo restore` is there for what vanishes by a slip
            is_a_column_of_bo = name not in self.sheet.columns and name in self.record.columns
            return not (name in self.essential or name == "status" or is_a_column_of_bo)
        # Until a trial has a result its settings are a plan, which people do round to what they can dial in.
        return (index, name) not in self.respelt.doubtful or not self.record.has_result(recorded)

    def _merge_a_row_that_was_let_go(self, index: int, past: Past, seen: int) -> int:
        row = self.sheet.rows[index]
        is_new = any(self.pairing.is_new(index, name, past) for name in self.record.spec.measured if name in row)
        if not is_new and seen < max(past.states):
            self.record.differences[past.number] = row | {"trial": past.number}
            return past.number
        return self._put(past.number, row) if row.get("trial") == past.number else self._add(row)

    def _note_that_it_is_gone(self, past: Past) -> None:
        record = self.record
        if past.number in record.contested and (twin := self._twin_of(past.latest)):
            twin |= past.latest | twin
        elif record.has_result(past.latest) or self.ancestor.of(past, {}) < max(past.states):
            number = self._put(past.number, past.latest)
            record.differences[number] = dict.fromkeys(record.trials[number])
        else:
            record.removed[past.number] = dict(past.latest)

    def _twin_of(self, trial: Trial) -> Trial | None:
        """The same measurement, which an earlier merge of the same branch has given another number."""
        names = [*self.record.spec.identity, *self.record.spec.measured, "suggested_at", "observed_at"]
        return next(
            (twin for twin in self.record.trials.values() if all(twin.get(n) == trial.get(n) for n in names)), None
        )

    def _is_from_the_other_branch(self, index: int) -> bool:
        """Whether the row is a second copy of a trial, from keeping both sides of a conflict in git."""
        row = self.sheet.rows[index]
        names = [name for name in row if name != "trial" and cell(row, name) is not None]
        return any(
            past.number in self.record.contested
            and row.keys() >= past.last.keys() & {"status", *self.record.spec.identity}
            and not any(self.pairing.is_new(index, name, past) for name in names)
            for past in (self.pasts if self.record.contested and "trial" not in row else ())
        )

    def _add(self, row: Trial) -> int:
        number = row.get("trial")
        return self._put(None if number in self.record.history.trials else number, row)

    def _put(self, number: int | None, trial: Trial) -> int:
        """Under this number if it is free, and otherwise under a new one."""
        record = self.record
        if number is None or number in record.trials:
            number = record.last_number = record.last_number + 1
        record.trials[number] = {"status": "pending"} | trial | {"trial": number}
        if typed := difference(record.history.trials.get(number, {}), record.trials[number]):
            record.typed[number] = dict(typed)
        return number
