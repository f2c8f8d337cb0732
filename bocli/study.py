"""A campaign in plain rows: reads its files, and hands the engine plain values. The commands and Python share it."""

from __future__ import annotations

import itertools
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bocli import defaults
from bocli.errors import FileHeld, Finished, InputError
from bocli.ledger import amend, differences, intake, outliers, review, standing
from bocli.ledger.admit import admit, batch_of
from bocli.ledger.budget import Account
from bocli.ledger.observe import Options, Receipt, observe
from bocli.ledger.recipes import has_batch_effects, identity
from bocli.spec.load import load, locate
from bocli.spec.schema import MOST_IN_A_BATCH, Level, Spec
from bocli.store import cells, formats, reading
from bocli.store.columns import labels_of, trial_columns
from bocli.store.commit import commit
from bocli.store.lease import Lease
from bocli.store.record import Record
from bocli.store.sharing import PRIVATE
from bocli.store.table import Table
from bocli.store.trial import ENDED, OBSERVED, REPLICATE, Trial
from bocli.words import listing, numbered, plural

if TYPE_CHECKING:
    from bocli.surrogates.dataset import Dataset
    from bocli.surrogates.models import Models

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Rows:
    header: list[str]
    rows: list[Trial]
    models: Models | None = None  # those that chose them, if any just did

    def predictions(self) -> list[Trial]:
        if not self.models:
            return []
        from bocli.predictions import predictions

        with self.models.data.computing():
            informative = filter(self.models.data.is_informative, self.models.data.spec.results)
            return predictions(self.models.fit(informative), self.rows)


class Study:
    """Every call reads the files as they are now. Only the fitted models are kept, while those say the same."""

    def __init__(self, campaign: str | os.PathLike[str], device: str | None = None, *, waits: bool = False) -> None:
        """With `waits`, a trials.csv that a spreadsheet holds open is waited for, and is no error."""
        self.file, self.device, self.waits = locate(campaign), device, waits
        self._models: Models | None = None
        self._basis: object = None  # all that those were fitted to
        self._named: set[tuple[int, str]] = set()  # the outliers that `suggest` has named

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def spec(self) -> Spec:
        return load(self.file)

    def read(self) -> Record:
        return reading.read(self.spec)

    def write(self, command: str, change: Callable[[Record], Answer], *, dry_run: bool = False) -> Answer:
        """Commit a change, and say what was made of edits to the file, and which differences still wait."""
        for attempt in itertools.count():
            try:
                answer, record = commit(self.spec, command, lambda each: (change(each), each), dry_run=dry_run)
                break
            except FileHeld:
                if not self.waits:
                    raise
                if not attempt:
                    log.warning("Close trials.csv, if a spreadsheet has it open. Waiting until then.")
                time.sleep(1)
        edits = None if dry_run or command == "restore" else differences.edits(record)
        _warn([*differences.remarks(record), edits, differences.describe(record)])
        return answer

    def read_table(self, path: Path, how: formats.Reading | None = None) -> Table:
        """A file that is expected to have the campaign's columns."""
        return formats.read_table(path, intake.expected_names(self.spec), how, labels_of(trial_columns(self.spec)))

    def suggest(
        self,
        count: int | None = None,
        *,
        fix: Mapping[str, Any] | None = None,
        fidelity: Level = None,
        key: str | None = None,
        dry_run: bool = False,
    ) -> Rows:
        from bocli.optimize.propose import propose
        from bocli.sources import read_problem

        spec = self.spec
        count = spec.batch_size if count is None else count
        if not 1 <= count <= MOST_IN_A_BATCH:
            raise InputError(f"a batch has from 1 to {MOST_IN_A_BATCH:,} trials, not {count}.")
        if key is not None and not key.strip(" .-_:"):
            raise InputError(f'--key: "{key}" would be the same for every job. Is a variable unset?')
        cells.require_text(key or "", "--key")
        self._load_the_engine(spec)
        # Suggestions queue on a lock of their own, so that `observe` never waits for a fit.
        with nullcontext() if dry_run else Lease(self.folder / PRIVATE / "suggest.lock"):
            while True:
                record = reading.read(spec)
                if earlier := batch_of(record, key):
                    return Rows(record.header(), earlier)
                review.require_usable(record)
                fixed, level = intake.fixed_values(record, fix or {}, fidelity)
                if reason := self._aim_met(record) or Account(record).is_spent(level):
                    raise Finished(reason)
                _warn(review.doubts(spec, record.results(*OBSERVED)))
                problem = read_problem(record, [fixed], for_a_model=spec.strategy.has_a_model)
                proposal = propose(problem, count, fixed, level, device=self.device)

                def add(record: Record, trials: list[Trial] = proposal.trials) -> tuple[Record, list[Trial]]:
                    return record, batch_of(record, key) or admit(record, trials, key)

                record, added = self.write("suggest", add, dry_run=dry_run)
                if added:
                    doubts = proposal.models.outliers if proposal.models else outliers.in_the_record(record)
                    self._name_once(spec, doubts)
                    _say_which_repeat(record, added)
                    exploring = {identity(spec, trial) for trial in proposal.exploring}
                    _say_which_explore([trial for trial in added if identity(spec, trial) in exploring])
                    return Rows(record.header(), added, proposal.models)

    def observe(self, table: Table | Callable[[Record], Table], options: Options, *, dry_run: bool = False) -> Receipt:
        def change(record: Record) -> tuple[Record, Receipt]:
            receipt = observe(record, table(record) if callable(table) else table, options)
            record.derive()
            return record, receipt

        try:
            record, receipt = self.write("observe", change, dry_run=dry_run)
        except InputError as error:
            gap = "\n" if "\n" in str(error) else " "
            raise InputError(f"{error}{gap}Nothing was recorded.") from None
        _warn([*receipt.remarks, *review.remarks(record.spec, receipt.changed)])
        if 0 < len(receipt.changed) <= MOST_IN_A_BATCH:  # while a slip is still fresh in the mind
            numbers = {trial["trial"] for trial in receipt.changed}
            _warn(outliers.remarks(record.spec, (o for o in outliers.in_the_record(record) if o.key[0] in numbers)))
        return receipt

    def observe_values(self, values: Mapping[str, Any], options: Options, *, dry_run: bool = False) -> Receipt:
        """One result, as NAME=VALUE pairs."""
        return self.observe(lambda record: intake.typed(record, values), replace(options, typed=True), dry_run=dry_run)

    def cancel(self, numbers: Iterable[int], older_than: float | None = None, note: str = "") -> Rows:
        numbers = list(numbers)
        cells.require_text(note, "--note")
        return self.write(
            "cancel", lambda record: Rows(record.header(), amend.cancel(record, numbers, older_than, note))
        )

    def restore(self, numbers: Sequence[int] = (), *, accept: bool = False) -> amend.Settled:
        return self.write("restore", lambda record: amend.restore(record, numbers, accept=accept))

    def check(self) -> Record:
        """Read everything that `suggest` would, without fitting a model."""
        from bocli.optimize.propose import region_of
        from bocli.sources import read_problem
        from bocli.space.encoder import Encoder

        record = self.read()
        review.require_usable(record)
        problem = read_problem(record)
        Encoder(problem.space, problem.descriptions, problem.space.points(problem.trials))
        region_of(problem, {}).require_points()
        _warn([*differences.remarks(record), *review.remarks(record.spec, problem.trials)])
        _warn(outliers.remarks(record.spec, outliers.in_the_record(record)))
        return record

    def view(self) -> Record:
        """The record, with a warning wherever the file says something else."""
        record = self.read()
        _warn([*differences.remarks(record), differences.describe(record)])
        return record

    def trials(self, statuses: Iterable[str] = ()) -> Rows:
        record = self.view()
        return Rows(record.header(), record.rows(*intake.statuses(statuses)))

    def best(self, *, predicted: bool = False) -> Rows:
        """Recipes, each with the means of its replicates. With several objectives, `knee` marks the best compromise."""
        record = self.view()
        spec, stands = record.spec, standing.Standing(self.levelled(record))
        if predicted and stands.recipes:
            from bocli.judging import predicted_front
            from bocli.predictions import predictions

            with self.modelling(record, [*spec.objectives, *spec.results_in(spec.outcome_constraints)]) as models:
                front, doubts = predicted_front(models, stands.recipes), models.outliers
                added = predictions(models, front, list(spec.objectives))
            header = [*record.header(), *(f"{name}_{end}" for name in spec.objectives for end in ("mean", "sd"))]
            header += ["p_feasible"] * bool(models.outcome_constraints)
        else:
            front, doubts, header = standing.front(spec, stands.contenders), stands.outliers, record.header()
            added = [{} for _ in front]
        _warn([*outliers.remarks(spec, doubts), *stands.failures(front)])
        if front and stands.is_levelled:
            log.info("These results are without the offsets of their batches. trials.csv has them as measured.")
        further, rows = stands.listed(front)
        return Rows(list(dict.fromkeys([*header, *further])), list(map(or_, rows, added)))

    def levelled(self, record: Record) -> Record:
        """The record by which recipes are judged: under `batch_effects`, a copy without the offsets of the batches."""
        spec = record.spec
        if not spec.batch_effects or record.differences or not has_batch_effects(spec, record.rows(*OBSERVED)):
            return record
        from bocli.judging import without_offsets

        if not (names := list(filter(self.dataset(record).is_informative, spec.measured))):
            return record
        with self.modelling(record, names) as models:
            return without_offsets(models, record)

    def predict(self, table: Table) -> Rows:
        """The table's own columns, then the predictions."""
        from bocli.predictions import predictions

        record = self.read()
        given, rows = intake.query(record, table)
        table.refuse_faults()
        with self.modelling(record, asked=rows) as models:
            found = predictions(models, rows)
        header = [*table.header, *(found[0] if found else ())]
        if any(outside := review.outside_the_space(record, rows)):
            header.append(column := record.spec.unused_name("outside_bounds"))
            found = [each | {column: ", ".join(names) or None} for each, names in zip(found, outside, strict=True)]
            which = plural(sum(map(bool, outside)), "row")
            _warn([f"The model has nothing to go by outside the bounds. See the column {column} in {which}."])
        _warn(outliers.remarks(record.spec, models.outliers))
        header = list(dict.fromkeys(header))
        return Rows(header, [row | prediction for row, prediction in zip(given, found, strict=True)])

    def dataset(self, record: Record, asked: Iterable[Trial] = ()) -> Dataset:
        """The trials as the models see them, ready for questions about the `asked` rows."""
        return self._kept_models(record, asked).data

    @contextmanager
    def modelling(
        self, record: Record, names: Iterable[str] | None = None, asked: Iterable[Trial] = ()
    ) -> Iterator[Models]:
        """The models that `suggest` would use: of these outcomes, or else of all of them and of failures."""
        from bocli.surrogates.dataset import SUCCESS

        models, spec = self._kept_models(record, asked), record.spec
        if not any(map(models.data.is_informative, spec.results)):
            raise InputError(
                f"a model needs at least two different results of {listing(spec.objectives)}. See `bo observe`."
            )
        with models.data.computing():
            self._models = models.fit([*spec.results, SUCCESS] if names is None else names)
            yield self._models

    def _kept_models(self, record: Record, asked: Iterable[Trial]) -> Models:
        """Those that were fitted before, if nothing has changed that they depend on, and otherwise none."""
        from bocli.sources import read_problem
        from bocli.surrogates.dataset import Dataset
        from bocli.surrogates.models import Models

        review.require_usable(record)
        problem = read_problem(record, asked)
        described = [description.descriptors.tobytes() for description in problem.descriptions.values()]
        space, plugins = problem.space, problem.plugins
        basis = id(record.spec), record.rows(*ENDED), problem.related, space.labels, space.pool, described, plugins
        if not self._models or self._basis != basis:
            self._basis, self._models = basis, Models(Dataset(problem, self.device))
        return self._models

    def _aim_met(self, record: Record) -> str | None:
        """Before `stop_when` ends a campaign, the model is asked whether it believes the results that meet it."""
        spec = record.spec
        if not spec.stop_when or not (met := (stands := standing.Standing(self.levelled(record))).aim_met()):
            return None
        if not spec.strategy.has_a_model or len(record.rows(*OBSERVED)) < defaults.LEAST_SCREENED:
            return met
        models, names = self._kept_models(record, ()), spec.results_in([spec.stop_when, *spec.constraints])
        with models.data.computing():
            return stands.aim_met(models.fit(filter(models.data.is_informative, names)).outliers)

    def _name_once(self, spec: Spec, doubts: list[outliers.Outlier]) -> None:
        """A loop would otherwise say the same at every turn."""
        _warn(outliers.remarks(spec, (outlier for outlier in doubts if outlier.key not in self._named)))
        self._named |= {outlier.key for outlier in doubts}

    def _load_the_engine(self, spec: Spec) -> None:
        """Before the lock is taken, so that jobs in a queue do not also wait for each other's imports."""
        if self.device or spec.strategy.has_a_model:
            import bocli.optimize.shared  # noqa: F401
            from bocli.device import choose_device

            choose_device(self.device)


def _say_which_repeat(record: Record, trials: list[Trial]) -> None:
    for repeat in (trial for trial in trials if trial["proposed_by"] == REPLICATE):
        first = next(t for t in record.results(*OBSERVED) if identity(record.spec, t) == identity(record.spec, repeat))
        log.info("Trial %d repeats trial %d, to find out whether its result holds.", repeat["trial"], first["trial"])


def _say_which_explore(trials: list[Trial]) -> None:
    if trials:
        verb, they = ("explores", "it is") if len(trials) == 1 else ("explore", "they are")
        reason = f"{they} predicted to do worse than the best, but the model is too unsure there to rule out better"
        log.info("%s %s: %s.", numbered(trials).capitalize(), verb, reason)


def _warn(remarks: Iterable[str | None]) -> None:
    for remark in filter(None, remarks):
        log.warning(remark)
