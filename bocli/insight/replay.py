"""Replaying strategies on a fully measured pool or a cheap evaluation, in memory, beside random search."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import get_args

import numpy as np
from pydantic import ValidationError

from bocli.errors import Finished, InputError, hint, listing, refuse
from bocli.ledger import standing
from bocli.ledger.admit import admit, identity
from bocli.ledger.summary import Hypervolume
from bocli.runner.evaluation import Evaluator, Killed, check_evaluations
from bocli.search.propose import propose
from bocli.space.space import Points
from bocli.spec.consistency import inconsistencies
from bocli.spec.execution import AcquisitionName, Budget, Strategy, SurrogateName
from bocli.spec.schema import Spec
from bocli.store.columns import Trial, adopt_names, convert, refuse_faults, rows_of, trial_columns
from bocli.store.history import History
from bocli.store.pool import read_pool
from bocli.store.record import Record
from bocli.store.table import Table

log = logging.getLogger(__name__)

BASELINE = "random"
TOP = 0.05

Measure = Callable[[Record, Trial], Trial]


@dataclass(frozen=True)
class Curves:
    """Seeds x trials, for one strategy."""

    best: Points  # the best value so far, or with several objectives the hypervolume; NaN before the first
    regret: Points
    top_found: Points | None  # the share of the pool's best 5%
    candidates: int  # in the pool


def with_strategy(spec: Spec, words: str) -> Spec:
    """`forest`, `ucb` or `forest+ucb`. `campaign` is what campaign.yaml says."""
    chosen = {} if words == "campaign" else {"surrogate": "auto", "acquisition": "auto"}
    for word in words.split("+") if chosen else ():
        if word not in (known := dict.fromkeys([*get_args(SurrogateName), *get_args(AcquisitionName)])):
            raise InputError(f'--strategy: "{word}" is no surrogate or acquisition. {hint(word, known)}')
        if word != "auto":
            chosen["surrogate" if word in get_args(SurrogateName) else "acquisition"] = word
    kept = spec.strategy.model_dump(
        exclude_unset=True,
        exclude=set() if chosen.get("acquisition", "evolutionary") == "evolutionary" else {"population"},
    )
    try:
        changed = spec.model_copy(
            update={"strategy": Strategy.model_validate(kept | chosen), "budget": Budget(), "stop_when": None}
        )
    except ValidationError as error:
        raise InputError(f"--strategy {words}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    refuse([f"--strategy {words}: {cause}." for _, cause in inconsistencies(changed)])
    return changed


def replay(spec: Spec, strategies: list[str], seeds: int, trials: int, device: str | None) -> dict[str, Curves]:
    if spec.fidelities:
        raise InputError(
            "a replay counts trials, which is no fair measure between fidelities. Remove `fidelities` in a copy."
        )
    variants = {words: with_strategy(spec, words) for words in (*strategies, BASELINE)}
    runs: dict[str, list[Record]] = {words: [] for words in variants}
    with _truth(spec) as (measure, pool):
        for words, variant in variants.items():
            for seed in range(seeds):
                log.debug("Replaying %s, seed %d of %d", words, seed + 1, seeds)
                runs[words].append(
                    _play(variant.model_copy(update={"seed": spec.seed + seed}), measure, trials, device)
                )
    everything = (
        standing.contenders(pool)
        if pool
        else [t for each in runs.values() for run in each for t in standing.contenders(run)]
    )
    if not everything:
        raise InputError("no trial of the replay was feasible and had every objective, so there is nothing to compare.")
    trials = max(len(run.trials) for each in runs.values() for run in each)
    top = (
        {identity(spec, trial) for trial in standing.ranked(spec, everything)[: math.ceil(TOP * len(everything))]}
        if pool
        else None
    )
    return {
        words: _curves(spec, each, everything, top, trials, len(pool.trials) if pool else 0)
        for words, each in runs.items()
    }


def _play(spec: Spec, measure: Measure, trials: int, device: str | None) -> Record:
    record = Record(spec, History(), b"")
    quiet = logging.getLogger("bocli.search")
    quiet.setLevel(logging.ERROR)
    try:
        while len(record.trials) < trials:
            proposal = propose(record, min(spec.batch_size, trials - len(record.trials)), {}, None, device)
            for trial in admit(record, proposal.trials):
                trial |= measure(record, trial)
            record.derive()
    except Finished:
        pass
    finally:
        quiet.setLevel(logging.NOTSET)
    return record


@contextmanager
def _truth(spec: Spec) -> Iterator[tuple[Measure, Record | None]]:
    """How a trial is measured, and for a measured pool all its candidates as a record."""
    pool = read_pool(spec)
    columns = {name: column for name, column in trial_columns(spec).items() if name in spec.measured}
    table = pool.table.copy() if pool else Table("", [], [])
    adopt_names(table, columns, distinct=list(table.header))
    if pool and columns.keys() <= {*table.header}:
        replicates: dict[tuple[object, ...], list[Trial]] = {}
        for index, row in enumerate(rows_of(convert(table, columns))):
            if len(row) < len(columns) and not table.faults:
                table.fault(
                    index,
                    f"{listing(columns.keys() - row.keys())}: is empty, and a replay needs every candidate measured",
                )
            replicates.setdefault(identity(spec, pool.row(index)), []).append(pool.row(index) | row)
        refuse_faults(table)
        everything, results = Record(spec, History(), b""), {}
        for key, rows in replicates.items():
            means = {name: fmean(row[name] for row in rows) for name in columns}
            results[key] = {name: round(mean) if columns[name].kind == "flag" else mean for name, mean in means.items()}
            if all(parameter.admits(rows[0][name]) for name, parameter in spec.settings.items()):
                everything.add(rows[0] | results[key])
        everything.derive()
        yield lambda _, trial: results[identity(spec, trial)], everything
        return
    if not (spec.evaluate.command or spec.evaluate.python) or spec.evaluate.slurm:
        raise InputError(
            f"a replay needs a pool with columns for {listing(spec.measured)}, or an `evaluate` that runs here."
        )
    check_evaluations(spec)
    with tempfile.TemporaryDirectory() as scratch, closing(Evaluator()) as evaluator:

        def measure(record: Record, trial: Trial) -> Trial:
            try:
                verdict = evaluator(record, trial, Path(tempfile.mkdtemp(dir=scratch)))
            except Killed:
                return {"status": "failed"}
            return verdict.values

        yield measure, None


def _curves(
    spec: Spec,
    runs: list[Record],
    everything: list[Trial],
    top: set[tuple[object, ...]] | None,
    trials: int,
    candidates: int,
) -> Curves:
    (name, goal), volume = (
        next(iter(spec.objectives.items())),
        Hypervolume(spec, everything) if len(spec.objectives) > 1 else None,
    )
    best, found = np.full((len(runs), trials), 0 if volume else np.nan, dtype=float), np.zeros((len(runs), trials))
    for row, run in enumerate(runs):
        so_far: list[Trial] = []
        for trial in standing.contenders(run):
            so_far = standing.front(spec, [*so_far, trial])
            best[row, trial["trial"] - 1 :] = volume(so_far) if volume else so_far[0][name]
            found[row, trial["trial"] - 1 :] += identity(spec, trial) in (top or ())
    if volume:
        regret = volume(everything) - best
    else:
        merits = [goal.merit(trial[name]) for trial in everything]
        regret = max(merits) - np.nan_to_num(goal.merit(best), nan=min(merits))
    return Curves(best, regret, found / len(top) if top else None, candidates)
