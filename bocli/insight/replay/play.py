"""Playing each strategy from several seeds."""

import logging
from itertools import product
from typing import get_args

from pydantic import ValidationError

from bocli.errors import Finished, InputError, refuse
from bocli.insight.replay.curves import Curves
from bocli.insight.replay.truth import Measure, truth
from bocli.ledger import standing
from bocli.ledger.admit import admit
from bocli.optimize.propose import propose
from bocli.sources import read_problem
from bocli.spec.consistency import inconsistencies
from bocli.spec.execution import AcquisitionName, Budget, Strategy, SurrogateName
from bocli.spec.schema import Spec
from bocli.store.record import Record
from bocli.words import hint

log = logging.getLogger(__name__)

BASELINE = "random"


def with_strategy(spec: Spec, words: str) -> Spec:
    """`forest`, `ucb` or `forest+ucb`. `campaign` is what campaign.yaml says."""
    chosen = {} if words == "campaign" else {"surrogate": "auto", "acquisition": "auto"}
    for word in words.split("+") if chosen else ():
        if word not in (known := dict.fromkeys([*get_args(SurrogateName), *get_args(AcquisitionName)])):
            raise InputError(f'--strategy: "{word}" is no surrogate or acquisition. {hint(word, known)}')
        if word != "auto":
            chosen["surrogate" if word in get_args(SurrogateName) else "acquisition"] = word
    kept = spec.strategy.model_dump(exclude_unset=True)
    if chosen and chosen["acquisition"] != "evolutionary":
        kept.pop("population", None)
    try:
        strategy = Strategy.model_validate(kept | chosen)
    except ValidationError as error:
        raise InputError(f"--strategy {words}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    changed = spec.model_copy(update={"strategy": strategy, "budget": Budget(), "stop_when": None})
    refuse([f"--strategy {words}: {cause}." for _, cause in inconsistencies(changed)])
    return changed


def replay(spec: Spec, strategies: list[str], seeds: int, trials: int, device: str | None) -> dict[str, Curves]:
    if spec.fidelities:
        cause = "a replay counts trials, which is no fair measure between fidelities"
        raise InputError(f"{cause}. Remove `fidelities` in a copy.")
    variants = {words: with_strategy(spec, words) for words in (*strategies, BASELINE)}
    runs: dict[str, list[Record]] = {words: [] for words in variants}
    with truth(spec) as (measure, pool):
        for (words, variant), seed in product(variants.items(), range(seeds)):
            log.debug("Replaying %s, seed %d of %d", words, seed + 1, seeds)
            runs[words].append(_play(variant.model_copy(update={"seed": spec.seed + seed}), measure, trials, device))
    played = [run for each in runs.values() for run in each]
    if not (
        everything := [
            trial for record in ([pool] if pool else played) for trial in standing.Standing(record).contenders
        ]
    ):
        raise InputError("no trial of the replay was feasible and had every objective, so there is nothing to compare.")
    longest = max(len(run.trials) for run in played)
    return {words: Curves.of(each, longest, everything, pool) for words, each in runs.items()}


def _play(spec: Spec, measure: Measure, trials: int, device: str | None) -> Record:
    record = Record(spec)
    quiet = logging.getLogger("bocli.optimize")
    quiet.setLevel(logging.ERROR)
    try:
        while len(record.trials) < trials:
            problem = read_problem(record, for_a_model=spec.strategy.has_a_model)
            proposal = propose(problem, min(spec.batch_size, trials - len(record.trials)), device=device)
            for trial in admit(record, proposal.trials):
                trial |= measure(record, trial)
            record.derive()
    except Finished:
        pass
    finally:
        quiet.setLevel(logging.NOTSET)
    return record
