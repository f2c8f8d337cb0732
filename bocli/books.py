"""A campaign in plain rows: joins the ledger to the search, for the commands and the Python interface alike."""

from __future__ import annotations

import itertools
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bocli.errors import FileHeld, Finished, InputError
from bocli.ledger import amend, differences, intake, review, standing
from bocli.ledger.admit import admit, batch_of
from bocli.ledger.observe import Options, Receipt, observe
from bocli.ledger.related import read_related
from bocli.spec.load import load, locate
from bocli.spec.schema import MOST_IN_A_BATCH, Level, Spec
from bocli.store import cells, formats, reading
from bocli.store.columns import labels_of, trial_columns
from bocli.store.commit import PRIVATE, commit
from bocli.store.lease import Lease
from bocli.store.record import Record
from bocli.store.table import Table
from bocli.store.trial import ENDED, LIVE, OBSERVED, Trial
from bocli.words import listing

if TYPE_CHECKING:
    from bocli.models.beliefs import Beliefs

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Rows:
    header: list[str]
    rows: list[Trial]
    beliefs: Beliefs | None = None  # the model that chose them, if one just did

    def predictions(self) -> list[Trial]:
        if not self.beliefs:
            return []
        from bocli.models.prediction import predictions

        with self.beliefs.computing():
            return predictions(self.beliefs, self.rows)


class Books:
    """Every call reads the files as they are now. Only the fitted models are kept, while those say the same."""

    def __init__(self, campaign: str | os.PathLike[str], device: str | None = None, *, waits: bool = False) -> None:
        """With `waits`, a trials.csv that a spreadsheet holds open is waited for, and is no error."""
        self.file, self.device, self.waits = locate(campaign), device, waits
        self._fitted: tuple[object, Beliefs] | None = None  # with all that they were fitted to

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
        from bocli.search.propose import propose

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
                if reason := standing.finished(record, level):
                    raise Finished(reason)
                _warn(review.doubts(spec, record.rows(*OBSERVED)))
                proposal = propose(record, count, fixed, level, device=self.device)

                def add(record: Record, trials: list[Trial] = proposal.trials) -> tuple[Record, list[Trial]]:
                    return record, batch_of(record, key) or admit(record, trials, key)

                record, added = self.write("suggest", add, dry_run=dry_run)
                if added:
                    return Rows(record.header(), added, proposal.beliefs)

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
        from bocli.search.plan import Plan
        from bocli.space.encoder import Encoder

        record = self.read()
        review.require_usable(record)
        plan = Plan(record, 1, {})
        Encoder(plan.space, plan.points)
        plan.region.require_points()
        _warn([*differences.remarks(record), *review.remarks(record.spec, plan.trials)])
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
        """With several objectives, the column `knee` marks the best compromise."""
        record, suffix = self.view(), "_mean" * predicted
        spec, rows, header = record.spec, standing.contenders(record), record.header()
        if predicted and rows:
            from bocli.models.prediction import predictions

            with self.believing(record) as beliefs:
                found = predictions(beliefs, rows, list(spec.objectives))
            rows = [row | prediction for row, prediction in zip(rows, found, strict=True)]
            header += [f"{name}_{end}" for name in spec.objectives for end in ("mean", "sd")]
        best = standing.front(spec, rows, suffix)
        if len(spec.objectives) == 1:
            return Rows(header, best)
        knee = standing.knee(spec, best, suffix)
        return Rows([*header, "knee"], [row | {"knee": int(row is knee)} for row in best])

    def predict(self, table: Table) -> Rows:
        """The table's own columns, then the predictions."""
        from bocli.models.prediction import predictions

        record = self.read()
        given, rows = intake.query(record, table)
        table.refuse_faults()
        with self.believing(record, rows) as beliefs:
            found = predictions(beliefs, rows)
        header = list(dict.fromkeys([*table.header, *(found[0] if found else ())]))
        return Rows(header, [row | prediction for row, prediction in zip(given, found, strict=True)])

    @contextmanager
    def believing(self, record: Record, asked: Iterable[Trial] = ()) -> Iterator[Beliefs]:
        """The models that `suggest` would use, ready for questions about the `asked` rows."""
        from bocli.models.beliefs import Beliefs
        from bocli.models.device import choose_device
        from bocli.space.space import Space

        review.require_usable(record)
        spec, related = record.spec, read_related(record.spec)
        trials = record.rows(*LIVE)
        space = Space(spec, [*trials, *asked], related)
        device = choose_device(self.device, len(trials))
        descriptors = [formats.read_bytes(spec.folder / p.descriptors) for p in spec.inputs.values() if p.descriptors]
        basis = id(spec), record.rows(*ENDED), related, space.labels, space.pool, descriptors, device
        if not self._fitted or self._fitted[0] != basis:
            self._fitted = basis, Beliefs(space, trials, related, device)
        beliefs = self._fitted[1]
        if not any(map(beliefs.has_lessons, spec.results)):
            raise InputError(
                f"a model needs at least two different results of {listing(spec.objectives)}. See `bo observe`."
            )
        with beliefs.computing():
            yield beliefs

    def _load_the_engine(self, spec: Spec) -> None:
        """Before the lock is taken, so that jobs in a queue do not also wait for each other's imports."""
        if self.device or spec.strategy.has_a_model:
            import bocli.search.batch  # noqa: F401
            from bocli.models.device import choose_device

            choose_device(self.device, 0)


def _warn(remarks: Iterable[str | None]) -> None:
    for remark in filter(None, remarks):
        log.warning(remark)
