"""Looking over trials: what stops a model from using them, and what is merely worth a word."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bocli.errors import refuse
from bocli.ledger import differences
from bocli.ledger.standing import satisfying
from bocli.spec.schema import Spec
from bocli.store.limits import as_numbers, extent, is_a_limit
from bocli.store.pool import read_pool
from bocli.store.record import Record
from bocli.store.trial import LIVE, OBSERVED, Trial
from bocli.words import listing, numbered


def require_usable(record: Record) -> None:
    spec, faults = record.spec, list(filter(None, [differences.describe(record)]))
    trials = record.rows(*LIVE)
    for name in spec.settings:
        if blank := [trial for trial in trials if name not in trial]:
            advice = "Fill it in, or if it is a new parameter give it `earlier: VALUE` in campaign.yaml"
            faults.append(f"trials.csv: {name} is empty in {numbered(blank)}. {advice}.")
    if spec.fidelities and (blank := [trial for trial in trials if "fidelity" not in trial]):
        faults.append(f"trials.csv: fidelity is empty in {numbered(blank)}. Fill it in.")
    if not spec.fidelity_range and (odd := [t for t in trials if t.get("fidelity", spec.target) not in spec.levels]):
        levels = listing(spec.fidelities)
        faults.append(f'trials.csv: the fidelity "{odd[0]["fidelity"]}" of {numbered(odd)} is not one of {levels}.')
    refuse(faults)


def remarks(spec: Spec, trials: list[Trial]) -> list[str]:
    """Rows that lie outside what is declared. They are kept and used."""
    found, trials = defaultdict[str, list[Trial]](list), as_numbers(spec, trials)
    for name, parameter in spec.inputs.items():
        allowed = "its bounds" if parameter.bounds else "its values"
        for trial in trials:
            if name in trial and not parameter.is_label and not parameter.admits(trial[name]):
                found[f"{name} is outside {allowed}"].append(trial)
    for name, outcome in spec.results.items():
        low, high = outcome.bounds or (0, 0)
        for trial in trials if outcome.bounds else ():
            least, most = extent(trial.get(name, low))
            if most < low or least > high:
                found[f"{name} is outside its physical bounds"].append(trial)
    for name, mixture in spec.mixtures.items():
        for trial in trials:
            if not mixture.admits([trial.get(part, 0) for part in mixture.parts]):
                found[f"the parts of {name} do not make the declared mixture"].append(trial)
    for rule in spec.space_constraints:
        holding = {trial["trial"] for trial in satisfying(spec, trials, [rule])}
        found[f"`{rule}` does not hold"] = [trial for trial in trials if trial["trial"] not in holding]
    kept = [f"{remark} in {numbered(rows)}. The model still uses it." for remark, rows in found.items() if rows]
    return [*kept, *_left_open(spec, trials), *doubts(spec, trials)]


def _left_open(spec: Spec, trials: list[Trial]) -> Iterator[str]:
    for name in spec.computed:
        sources = sorted(spec.measured_for(name))
        empty = (trial for trial in trials if name not in trial and trial.keys() >= {*sources})
        if rows := [trial for trial in empty if any(is_a_limit(trial[source]) for source in sources)]:
            unbounded = [s for s in sources if not spec.results[s].bounds and any(is_a_limit(t[s]) for t in rows)]
            advice = f" `bounds` for {listing(unbounded)} may settle it." if unbounded else ""
            yield f"{name} is empty in {numbered(rows)}, since a detection limit leaves it open.{advice}"


def doubts(spec: Spec, trials: list[Trial]) -> list[str]:
    """What the model has to put its own reading on, which is said at every suggestion."""
    found = []
    for name in (name for name in (*spec.inputs, *spec.results) if spec.declared(name).scale == "log"):
        if rows := [trial for trial in trials if trial.get(name, 1) <= 0]:
            found.append(f"{name} is 0 or less in {numbered(rows)}, on a log scale. The model takes it as very small.")  # noqa: PERF401
    for name, parameter in spec.inputs.items():
        declared = {*parameter.values}
        if parameter.is_label and declared and (rows := [t for t in trials if name in t and t[name] not in declared]):
            labels = listing(dict.fromkeys(f'"{trial[name]}"' for trial in rows))
            found.append(
                f"{name} is {labels} in {numbered(rows)}. That is not among its values, and counts as another."
            )
    return found


def outside_the_space(record: Record, rows: list[Trial]) -> list[list[str]]:
    """For each row, the inputs that lie beyond their bounds, and beyond all of the pool's and the trials' values."""
    pool, trials, found = read_pool(record.spec), record.rows(*OBSERVED), [list[str]() for _ in rows]
    for name, parameter in record.spec.inputs.items():
        if parameter.is_label:
            continue
        known: list[Any] = [*(parameter.bounds or parameter.numbers or (pool.values.get(name, []) if pool else []))]
        known += [trial[name] for trial in trials if name in trial]
        low, high = min(known, default=-math.inf), max(known, default=math.inf)
        for names, row in zip(found, rows, strict=True):
            names += [name] * (name in row and not low <= row[name] <= high)
    return found
