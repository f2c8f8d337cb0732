"""The merge of the saved file with the latest version.

One rule: every cell that bo has acknowledged is either in trials.csv, or was changed by someone who could see it. Any
other cell keeps its recorded value in the record, and what the file has there is a difference that waits for the user.
"""

from collections import defaultdict
from functools import cached_property

from bocli.spec.schema import BOOKKEEPING
from bocli.store.history import difference
from bocli.store.merge import branches, respelling
from bocli.store.merge.ancestor import Ancestor
from bocli.store.merge.pairing import Pairing
from bocli.store.merge.past import Past, cell
from bocli.store.merge.sheet import Sheet
from bocli.store.record import Record
from bocli.store.trial import Trial
from bocli.words import listing


def merge(record: Record, sheet: Sheet) -> None:
    """Fills in the record's trials, and how the file differs from them."""
    history, changed, indices = record.history, list[int](), dict[int, int]()
    record.contested = branches.contested(history) | {*sheet.copies.values()} & history.trials.keys()
    for index, row in enumerate(sheet.rows):
        if row == history.trials.get(number := row.get("trial", -1)) and number not in record.contested:
            record.trials[number], indices[number] = row, index
        else:
            changed.append(index)
    others = sorted(history.trials.keys() - record.trials.keys())
    if changed or any(map(history.trials.get, others)) or record.contested:
        record.was_edited = True
        pasts = branches.pasts(record.spec, history, others)
        _Merge(record, sheet, pasts, changed, indices).run()


class _Merge:
    def __init__(
        self, record: Record, sheet: Sheet, pasts: list[Past], changed: list[int], indices: dict[int, int]
    ) -> None:
        self.record, self.sheet, self.changed = record, sheet, changed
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
        new = [index for index in self.changed if index not in pairs and not self._join_its_twin(index)]
        self._refuse_rows_without_settings(new)
        # Of two that git left with one number, the row that still has it keeps it.
        for index, past in sorted(pairs.items(), key=lambda pair: rows[pair[0]].get("trial") != pair[1].number):
            numbers[index] = self._merge_row(index, past)
        for past in self.pairing.unpaired:
            if past.latest:
                self._note_that_it_is_gone(past)
        numbers |= {index: self._add(rows[index]) for index in new}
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
        number = self._keep(past, {name: value for name, value in merged.items() if value is not None})
        if waiting.keys() - {*BOOKKEEPING}:
            record.differences[number] = waiting
        if removed:
            record.removed[number] = removed
        return number

    def _is_an_edit(self, index: int, name: str, past: Past, recorded: Trial, seen: float) -> bool:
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

    def _merge_a_row_that_was_let_go(self, index: int, past: Past, seen: float) -> int:
        row = self.sheet.rows[index]
        is_new = any(self.pairing.is_new(index, name, past) for name in self.record.spec.measured if name in row)
        if not is_new and seen < max(past.states):
            self.record.differences[past.number] = row | {"trial": past.number}
            return past.number
        return self._put(past.number, row) if row.get("trial") == past.number else self._add(row)

    def _note_that_it_is_gone(self, past: Past) -> None:
        record = self.record
        if past.number in record.contested and self._has_a_twin(past.latest):
            return
        if record.has_result(past.latest) or self.ancestor.of(past, {}) < max(past.states):
            number = self._keep(past, past.latest)
            record.differences[number] = dict.fromkeys(record.trials[number])
        else:
            record.removed[past.number] = dict(past.latest)

    def _has_a_twin(self, trial: Trial) -> bool:
        """Whether the same measurement has another number, as after a merge that format 1 left no word of."""
        names = [*self.record.spec.identity, *self.record.spec.measured, "suggested_at", "observed_at"]
        return any(all(twin.get(n) == trial.get(n) for n in names) for twin in self.record.trials.values())

    def _join_its_twin(self, index: int) -> bool:
        """Whether the row is the other side's copy of a trial, from a conflict in git. What was typed there is kept."""
        row, rows, number = self.sheet.rows[index], self.sheet.rows, self.sheet.copies.get(index)
        if "trial" in row or not self.record.contested:
            return False
        twins = self._contested_pairs.get(row.get("suggested_at"), [])
        filled = [name for name in row if cell(row, name) is not None]
        news = {other: [name for name in filled if self.pairing.is_new(index, name, past)] for other, past in twins}
        for other, past in sorted(twins, key=lambda pair: len(news[pair[0]])):
            if not news[other] and row.keys() >= past.last.keys() & {"status", *self.record.spec.identity}:
                return True
            if any(step.number == number for step in past.steps) and self.pairing.has_the_stamps(index, past):
                taken = (name for name in news[other] if cell(rows[other], name) not in (None, row[name]))
                if is_free := not any(self.pairing.is_new(other, name, past) for name in taken):
                    rows[other] |= {name: row[name] for name in news[other]}
                return is_free
        return False

    @cached_property
    def _contested_pairs(self) -> dict[str | None, list[tuple[int, Past]]]:
        """By the time of their suggestion, which both sides' copies share."""
        found = defaultdict(list)
        for index, past in self.pairing.pairs.items():
            if past.number in self.record.contested:
                found[self.sheet.rows[index].get("suggested_at")].append((index, past))
        return found

    def _refuse_rows_without_settings(self, indices: list[int]) -> None:
        """A sum or a mean below the table would otherwise be the best trial."""
        spec, sheet = self.record.spec, self.sheet
        needed = [name for name in spec.settings if name not in spec.earlier and any(name in row for row in sheet.rows)]
        for index in indices:
            row = sheet.rows[index]
            if "status" not in row and self.record.has_result(row) and (absent := [n for n in needed if n not in row]):
                advice = "Fill that in, or remove the row if it is a total and not a trial"
                sheet.table.fault(index, f"has a result, but no value for {listing(absent)}. {advice}")
        sheet.table.refuse_faults()

    def _keep(self, past: Past, trial: Trial) -> int:
        """Under its number, unless another branch's trial has that."""
        number, versions = self._put(past.number, trial), self.record.history.versions
        last = {step.number: versions[step.place].entry["id"] for step in past.steps}
        self.record.moved += [(old, number, token) for old, token in last.items() if old != number]
        return number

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
