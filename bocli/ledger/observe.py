"""Recording results: all rows or none, and harmless when repeated.

A row is, in this order: one that was imported before; one that a trial already has; a correction of an earlier row;
the result of a trial that waits for it; or a new trial.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from bocli.errors import InputError
from bocli.ledger.lookup import Lookup
from bocli.ledger.match import number_the_rows
from bocli.ledger.recognition import Recognition
from bocli.ledger.results_table import read_results
from bocli.ledger.update import update
from bocli.store import times
from bocli.store.origins import Import, Origin, read_origins
from bocli.store.record import Record
from bocli.store.table import HEADER, Table
from bocli.store.trial import IMPORTED, REPLICATE, Trial
from bocli.words import by_number, listing


@dataclass(frozen=True, kw_only=True)
class Options:
    overwrite: bool = False  # replace values that differ
    replicate: bool = False  # each row is one more measurement, in a row of its own
    keep_both: bool = False  # only a row that differs from what is recorded is one more measurement
    new: bool = False  # ignore the `trial` column
    again: bool = False  # add rows that are already there
    match: str | None = None  # the column of trials.csv by which rows find their trials
    typed: bool = False  # the trial was named by hand, so inputs that differ are the settings really used
    pending: bool = False  # rows without a result are trials too

    def __post_init__(self) -> None:
        if self.overwrite and (self.replicate or self.keep_both):
            other = "--replicate" if self.replicate else "--keep-both"
            raise InputError(f"--overwrite replaces a result and {other} adds one. Choose one.")


@dataclass
class Receipt:
    changed: list[Trial] = field(default_factory=list)
    unchanged: list[Trial] = field(default_factory=list)
    blank: int = 0  # rows without a result
    remarks: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)  # of trials.csv


def observe(record: Record, table: Table, options: Options) -> Receipt:
    return _Observation(record, table.copy(), options).run()


class _Observation:
    def __init__(self, record: Record, table: Table, options: Options) -> None:
        self.record, self.spec, self.table, self.options = record, record.spec, table, options
        self.incoming = read_results(
            record,
            table,
            is_numbered=not (options.new or options.match),
            is_typed=options.typed,
            overwrite=options.overwrite,
        )
        self.rows, self.receipt, self.stamp = self.incoming.rows, Receipt(remarks=self.incoming.remarks), times.now()
        self.earlier = Recognition(record, self.incoming, self._origins())
        self.lookup = Lookup(record, self.earlier.claimed)
        self.trial_of: dict[int, int] = {}  # by row, for those that were not imported before just as they are
        self.given: dict[int, set[str]] = defaultdict(set)  # by trial: the results that rows have had for it
        self.replicates: set[int] = set()  # the rows that are to be kept beside the trial that they name

    def _origins(self) -> list[Origin]:
        """The earlier rows that this table may repeat. With `replicate`, those of another file are meant anew."""
        if self.options.typed or self.options.again:
            return []
        trials, origins = self.record.trials, read_origins(self.record.history, self.record.renamed)
        if self.options.replicate:
            origins = [origin for origin in origins if origin.source and origin.source == self.incoming.source]
        # A row whose trial was deleted stays out, unless all of its table's were: then the user is starting again.
        living = set() if self.options.keep_both else {origin.series for origin in origins if origin.trial in trials}
        identity = {*self.spec.identity}
        for origin in (
            origin for origin in origins if "trial" not in origin.values and identity - origin.values.keys()
        ):
            trial = trials.get(origin.trial, {})  # which has the value of a parameter that was added since
            origin.values = {name: trial[name] for name in identity if name in trial} | origin.values
        return [origin for origin in origins if origin.trial in trials or origin.series in living]

    def run(self) -> Receipt:
        options, rows = self.options, self.rows
        if options.match and HEADER not in self.table.faulty:
            number_the_rows(self.record, self.incoming, options.match, None if options.again else self.earlier.origins)
        indices = self._with_something_to_record()
        columns = self._as_read()
        same = self.earlier.find_the_same(indices, only_the_latest=options.overwrite)
        if deleted := sorted(origin.trial for origin in same.values() if origin.trial not in self.record.trials):
            which = f"the rows of deleted trials ({listing(deleted)})"
            self.receipt.remarks.append(f"{self.table.source}: left out {which}. --keep-both would add them again.")
        kept = (index for index in same if same[index].trial in self.record.trials)
        self._each(kept, lambda index: self._update_from(index, same[index]))
        indices = self._not_recorded_already([index for index in indices if index not in same])
        if not options.replicate:
            corrected = self.earlier.find_the_corrected(indices, self.lookup.is_awaited)
            self._each(corrected, lambda index: self._correct(index, corrected[index]))
            indices = [index for index in indices if index not in corrected or options.keep_both]
        self._each(sorted((i for i in indices if "trial" in rows[i]), key=self._is_news), self._observe_numbered)
        self._each(
            [index for index in indices if index not in self.trial_of and "trial" not in rows[index]],
            self._observe_loose,
        )
        self.table.refuse_faults()
        return self._finish(columns)

    def _as_read(self) -> dict[str, Sequence[Any]]:
        """For the history, before any row becomes a trial."""
        return {name: [row.get(name) for row in self.rows] for name in set[str]().union(*self.rows)}

    def _each(self, indices: Iterable[int], action: Callable[[int], object]) -> None:
        for index in indices:
            try:
                action(index)
            except InputError as error:
                self.table.fault(index, str(error))

    def _with_something_to_record(self) -> list[int]:
        spec, options, faulty, indices = self.spec, self.options, self.table.faulty, []
        needed = {name for name, parameter in spec.settings.items() if parameter.earlier is None}
        needed |= {"fidelity"} if spec.fidelities else set()
        for index, row in enumerate(self.rows if HEADER not in faulty else ()):
            if index in faulty:
                continue
            if not (
                self.record.has_result(row) or "status" in row or options.pending or ("trial" in row and options.typed)
            ):
                if options.typed:
                    self.table.fault(index, f"there is no result. Give {spec.measured[0]}=VALUE, or --failed")
                self.receipt.blank += 1
                self._each([index], self._annotate)
            elif "trial" in row or row.keys() >= needed:
                row |= {} if "trial" in row or not spec.earlier else spec.earlier | row
                indices.append(index)
            else:
                absent = [name for name in spec.identity if name in needed and name not in row]
                levels = f" The levels are {listing(spec.fidelities)}." * (
                    absent == ["fidelity"] and not spec.fidelity_range
                )
                by_id = " --match COLUMN finds trials by a well or a sample id." * (
                    bool(self.incoming.descriptions) and not options.match and not row.keys() & needed
                )
                self.table.fault(index, f"there is no value for {listing(absent)}, and no trial number.{levels}{by_id}")
        return indices

    def _annotate(self, index: int) -> None:
        """A row without a result can still give its trial a sample id, a cost or a note."""
        row = self.rows[index]
        remarks = {name: row[name] for name in ("note", "trial_cost", *self.record.own_columns) if name in row}
        if remarks and (trial := self.record.trials.get(row.get("trial", -1))) and not self.options.replicate:
            self.lookup.check_that_it_belongs(self._unrounded(row, trial), trial)
            if update(self.record, trial, self._unrounded(remarks, trial), overwrite=self.options.overwrite):
                self.receipt.changed.append(trial)
                self.receipt.blank -= 1

    def _update_from(self, index: int, origin: Origin) -> None:
        """Only what has changed in the row is news. So what was corrected in the campaign since stays corrected."""
        row, trial, old = self.rows[index], self.record.trials[origin.trial], origin.values
        self.given[origin.trial] |= row.keys() & {*self.spec.measured, "status"}
        if row == old:
            self.receipt.unchanged.append(trial)
            return
        news = {name: value for name, value in self._unrounded(row, old).items() if value != old.get(name)}
        if "trial" in row:
            self.lookup.check_that_it_belongs(self._unrounded(news, trial), trial)
        free = [name for name in ("note", "trial_cost", *self.record.own_columns) if trial.get(name) == old.get(name)]
        if "trial_cost" in trial and origin.source != self.incoming.source and not self.options.overwrite:
            news.pop("trial_cost", None)  # as from a requeued job
        if "note" in news and "note" not in free:  # it takes its place among the notes, and replaces no other
            update(self.record, trial, {"note": news.pop("note")}, overwrite=False)
        self._update(index, trial, news, free)

    def _correct(self, index: int, origin: Origin) -> None:
        row, trial = self.rows[index], self.record.trials[origin.trial]
        changes = self.earlier.changes(index, origin)
        if self.options.keep_both:
            self.replicates.add(index)
        elif (
            self.options.overwrite
            or "trial" in row
            or all(name in row and trial.get(name) == row[name] for name in changes)
        ):
            self._update_from(index, origin)
        else:
            said = ", and ".join(f"{name} is {now} and was {before}" for name, (now, before) in changes.items())
            raise InputError(
                f"{said} in the row that became trial {origin.trial}. Say --overwrite if it is a correction, "
                "or --keep-both if it is another measurement (--again would add every row)"
            )

    def _not_recorded_already(self, indices: list[int]) -> list[int]:
        """Settles the rows whose values a trial has, though it did not get them from such a row."""
        if self.options.again or self.options.replicate or not self.record.trials:
            return indices

        def settle(index: int) -> None:
            if trial := self.lookup.take_containing(self.rows[index], self._could_be(index)):
                self._update(index, trial, overwrite=False if trial["status"] in ("failed", "cancelled") else None)

        loose = [index for index in indices if "trial" not in self.rows[index]]
        self._each(sorted(loose, key=lambda index: -len(self.rows[index].keys() & self.spec.measured)), settle)
        settled = self.trial_of.keys() | self.table.faulty
        return [index for index in indices if index not in settled]

    def _is_news(self, index: int) -> bool:
        """Of several rows for one trial, the one that it has already is not the replicate."""
        row = self.rows[index]
        trial = self.record.trials.get(row["trial"], {})
        return any(trial.get(name, row[name]) != row[name] for name in self.spec.measured if name in row)

    def _observe_numbered(self, index: int) -> None:
        options, number = self.options, self.rows[index]["trial"]
        if (trial := self.record.trials.get(number)) is None:
            advice = "`bo trials` lists them" if options.typed else "If these numbers are not bo's, say --new"
            raise InputError(f"there is no trial {number}. {advice}")
        row = self._unrounded(self.rows[index], trial)
        if not options.typed:
            self.lookup.check_that_it_belongs(row, trial)
        results = row.keys() & {*self.spec.measured, "status"}
        is_another = results & self.given[number] or (
            results and self.given[number] and "status" in results | self.given[number]
        )
        if options.replicate or is_another or index in self.replicates or (options.keep_both and self._is_news(index)):
            self._replicate(index, trial, self._unrounded(self.rows[index], trial, but=self.spec.results))
        else:
            self.given[number] |= results
            self.earlier.claimed.add(number)
            self._update(index, trial, row)

    def _replicate(self, index: int, trial: Trial, row: Trial) -> None:
        if not self.record.has_result(row) and (self.options.typed or "status" not in row):
            raise InputError(f"a replicate needs a result. Give {self.spec.measured[0]}=VALUE, or --failed")
        twin = {name: trial[name] for name in (*self.spec.identity, *self.spec.conditions) if name in trial} | row

        def is_it(other: Trial) -> bool:
            return other.get("proposed_by") == REPLICATE and self._could_be(index)(other)

        if not self.options.again and (same := self.lookup.take_containing(twin, is_it)):
            self.receipt.unchanged.append(same)
            self.trial_of[index] = same["trial"]
        else:
            self._add(index, twin, REPLICATE)

    def _observe_loose(self, index: int) -> None:
        options, row = self.options, self.rows[index]
        is_fresh = options.again or options.replicate or options.new
        if not is_fresh and (trial := self.lookup.take_awaiting(row, self._could_be(index))):
            self._update(index, trial, free=self.spec.conditions)
        else:
            self._add(index, row, IMPORTED)

    def _could_be(self, index: int) -> Callable[[Trial], bool]:
        return lambda trial: not self.earlier.is_another_sample(index, trial)

    def _unrounded(self, row: Trial, old: Trial, but: Collection[str] = ()) -> Trial:
        """With the old values wherever a spreadsheet has only respelt or rounded them."""
        names = (name for name in row if name in old and row[name] != old[name] and name not in but)
        return row | {name: old[name] for name in names if self.incoming.only_rounds(name, row[name], old[name])}

    def _update(
        self,
        index: int,
        trial: Trial,
        row: Trial | None = None,
        free: Collection[str] = (),
        overwrite: bool | None = None,
    ) -> None:
        row = self._unrounded(self.rows[index], trial) if row is None else row
        overwrite = self.options.overwrite if overwrite is None else overwrite
        results = row.keys() & self.spec.measured
        if results and results <= trial.keys() and "trial_cost" in trial and not overwrite:
            # A requeued job took another time.
            row = {name: value for name, value in row.items() if name != "trial_cost"}
        free = [*free, "trial_cost", *(self.record.own_columns if self.options.typed else ())]
        is_changed = update(self.record, trial, row, overwrite=overwrite, free=free)
        (self.receipt.changed if is_changed else self.receipt.unchanged).append(trial)
        # A late result for a cancelled trial is not remembered, so that the same row with --overwrite puts it to use.
        if trial["status"] != "cancelled" or "status" in self.rows[index] or "trial" not in self.rows[index]:
            self.trial_of[index] = trial["trial"]

    def _add(self, index: int, row: Trial, proposed_by: str) -> None:
        row["proposed_by"] = proposed_by
        if proposed_by == IMPORTED and (batch := self.incoming.batches.get(index)) is not None:
            row["batch"] = batch
        if self.record.has_result(row):
            row["observed_at"] = self.stamp
        self.receipt.changed.append(self.record.add(row))
        self.trial_of[index] = row["trial"]

    def _finish(self, columns: dict[str, Sequence[Any]]) -> Receipt:
        receipt, record, indices = self.receipt, self.record, sorted(self.trial_of)
        if indices and not self.options.typed:

            def taken(found: dict[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
                is_whole = len(indices) == len(self.rows)
                return {name: found[name] if is_whole else [found[name][i] for i in indices] for name in sorted(found)}

            numbers = [self.trial_of[index] for index in indices]
            record.imported = Import(
                self.incoming.source, self.earlier.series, numbers, taken(columns), taken(self.incoming.others)
            )
        if not self.options.replicate and (dropped := self.earlier.dropped()):
            cause = f"no longer has the results that became {by_number(dropped)}"
            receipt.remarks.append(f"{self.table.source}: {cause}. They still count, unless you `bo cancel` them.")
        receipt.changed = [trial for trial, _ in groupby(sorted(receipt.changed, key=itemgetter("trial")))]
        receipt.unchanged.sort(key=itemgetter("trial"))
        receipt.header = record.header()
        return receipt
