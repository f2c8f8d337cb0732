"""A commented campaign.yaml for a table, with all its rows and columns kept in the campaign."""

from dataclasses import dataclass
from pathlib import Path

from bocli.errors import InputError
from bocli.ledger.observe import Options, Receipt, observe
from bocli.scaffold.draft import Draft
from bocli.scaffold.guess import MOST_LABELS
from bocli.scaffold.survey import Request, Survey, survey
from bocli.scaffold.templates import drafting
from bocli.spec.load import FILE, load
from bocli.spec.schema import Spec
from bocli.store import cells, delimited
from bocli.store.columns import convert
from bocli.store.commit import commit
from bocli.store.record import Record
from bocli.store.table import Table
from bocli.words import plural

POOL = "candidates.csv"
SET_ASIDE = "unread.csv"


@dataclass(frozen=True)
class Made:
    guesses: list[tuple[bool, str, str, str]]  # whether it is doubtful, a column, what it was taken as, and why
    notes: list[str]


def from_table(folder: Path, table: Table, request: Request) -> Made:
    found = survey(table, request)
    is_crowded = any(guess.is_label and len(guess.distinct) > MOST_LABELS for guess in found.settings)
    candidates = _candidates(found) if request.pool or is_crowded else None
    draft = Draft(found, _declare_pool(found, candidates) if candidates else None)
    with drafting(folder) as scratch:
        (scratch / FILE).write_text(draft.text(), encoding="utf-8")
        if candidates:
            _save(candidates, scratch / POOL)
        notes = _import(_load(scratch, table), found, is_replay=request.pool)
        if candidates:
            cause = "" if request.pool else "There are too many labels to list. "
            advice = "" if request.pool else " Add untried ones to it."
            notes.append(f"{cause}The search is among the {plural(len(candidates), 'row')} of {POOL}.{advice}")
        if found.unreadable:
            _save(table.take(sorted(found.unreadable)), scratch / SET_ASIDE)
            notes.append(
                f"Set {plural(len(found.unreadable), 'row')} aside in {SET_ASIDE}. "
                "Correct any that are experiments, then use `bo observe --file`."
            )
    return Made(draft.explanation(), notes)


def _candidates(found: Survey) -> Table:
    """A row whose result cannot be read is still a candidate. Numbers are written as they were understood."""
    table = found.table.take([row for row in range(len(found.table)) if row not in found.no_candidates])
    numeric = {guess.name: guess.column for guess in found.settings if not guess.is_label}
    for name, values in convert(table, numeric).items():
        table.put(name, list(map(cells.text, values)))
    return table


def _declare_pool(found: Survey, candidates: Table) -> dict[str, str]:
    for name in (guess.name for guess in found.guesses if guess.is_id):
        if len({*filter(None, candidates.column(name))}) == len(candidates):
            return {"file": POOL, "id": name}
    return {"file": POOL}


def _load(scratch: Path, table: Table) -> Spec:
    try:
        return load(scratch / FILE)
    except InputError as error:  # the file was never written, so its lines mean nothing to the user
        cause = str(error).splitlines()[0].partition(": ")[2]
        raise InputError(
            f"{table.source}: makes no campaign, because of {cause} --rename and --ignore may help."
        ) from None


def _import(spec: Spec, found: Survey, *, is_replay: bool) -> list[str]:
    table = found.table.take([row for row in range(len(found.table)) if row not in found.unreadable])
    pool_id = spec.candidates and spec.candidates.id

    def record_the_rows(record: Record) -> Receipt:
        record.own_columns = [guess.name for guess in found.guesses if not guess.is_setting and guess.name != pool_id]
        return observe(record, table, Options(new=True, pending=not spec.candidates))

    if is_replay and not found.unreadable and not any(goal.empty for goal in found.objectives):
        commit(spec, "init", lambda _: None)
        return ["Every candidate has a result, so none was imported. `bo benchmark` replays a search on them."]
    trials = commit(spec, "init", record_the_rows).changed
    notes = [f"Imported {plural(len(trials) - (pending := sum(t['status'] == 'pending' for t in trials)), 'result')}."]
    if pending:
        notes.append(
            f"Kept {plural(pending, 'row')} without a result as pending. `bo cancel` withdraws any that will get none."
        )
    return notes


def _save(table: Table, path: Path) -> None:
    path.write_bytes(delimited.encode(table.header, map(table.row, range(len(table)))))
