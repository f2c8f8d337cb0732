"""A commented campaign.yaml for a table, with its results imported."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bocli.errors import InputError
from bocli.ledger.observe import Options, observe
from bocli.scaffold.draft import campaign_text
from bocli.scaffold.guess import MOST_LABELS, Guess, declare_objective, read_column
from bocli.scaffold.roles import AN_ID, choose_inputs
from bocli.scaffold.templates import drafting
from bocli.space import chemistry
from bocli.spec.load import FILE, load
from bocli.spec.schema import Spec
from bocli.store import delimited
from bocli.store.columns import Column, convert
from bocli.store.commit import commit
from bocli.store.pool import read_pool
from bocli.store.table import HEADER, Table
from bocli.store.trial import STATUSES
from bocli.words import fold, hint, plural

POOL = "candidates.csv"
SET_ASIDE = "unread.csv"


@dataclass(frozen=True)
class Request:
    goals: dict[str, str]  # by column
    ignore: list[str]
    keep: list[str]
    pool: bool
    skip_bad_rows: bool


def from_table(folder: Path, table: Table, request: Request) -> list[str]:
    """Returns what was guessed, in sentences."""
    inputs, left_out, objectives = _guess(table, request)
    table, set_aside = _readable_rows(table, inputs, objectives, skip=request.skip_bad_rows)
    if len(set_aside):
        inputs = [read_column(table, guess.name) for guess in inputs]
    crowded = any(guess.is_label and len(guess.distinct) > MOST_LABELS for guess in inputs)
    pool = _pool(table, left_out) if request.pool or crowded else None
    text, notes = campaign_text(table.source, inputs, left_out, objectives, pool)
    with drafting(folder) as draft:
        (draft / FILE).write_text(text, encoding="utf-8")
        if pool:
            _save(table, draft / POOL)
        read_pool(spec := load(draft / FILE))
        if request.pool and any(all(table.column(name)) for name in objectives):
            commit(spec, "init", lambda _: None)
            notes.append("Every candidate has a result, so none was imported. `bo benchmark` replays a search on them.")
        else:
            receipt = commit(spec, "init", lambda record: observe(record, _results(spec, table), Options(new=True)))
            notes.append(f"Imported {plural(len(receipt.changed), 'result')}.")
        if crowded and not request.pool:
            cause = "There are too many labels to list"
            notes.append(f"{cause}, so the search is among the rows of {POOL}. Add untried ones to it.")
        if len(set_aside):
            _save(set_aside, draft / SET_ASIDE)
            advice = "Correct them, then use `bo observe --file`"
            notes.append(f"Set {plural(len(set_aside), 'row')} aside in {SET_ASIDE}. {advice}.")
    return notes


def _guess(table: Table, request: Request) -> tuple[list[Guess], list[Guess], dict[str, dict[str, Any]]]:
    """The settings, the columns that are left out, and the declarations of the objectives."""
    if not len(table):
        raise InputError(f"{table.source}: has no rows.")
    if not request.goals:
        raise InputError(f"--from needs --maximize COLUMN or --minimize COLUMN. {hint('', table.header)}")
    goals = {_column(table, name): goal for name, goal in request.goals.items()}
    ignore, keep = ([_column(table, name) for name in names] for names in (request.ignore, request.keep))
    repeated = {name for name in table.header if table.header.count(name) > 1}
    for name in repeated & {*goals, *keep}:
        table.fault(None, f'"{name}" heads two columns. Remove or rename one')
    for index, name in enumerate(table.header):  # a campaign's names differ by more than letter case
        while name not in goals and fold(name) in map(fold, [*goals, *table.header[:index]]):
            table.header[index] = name = f"{name} (2)"
    objectives = [read_column(table, name) for name in goals]
    guesses = [read_column(table, name) for name in table.header if name not in goals and name not in ignore]
    for guess in guesses:
        if re.sub(r" \(\d+\)$", "", guess.name) in repeated:
            guess.left_out = "its name heads two columns"
    choose_inputs([guess for guess in guesses if not guess.left_out], objectives, list(table.header), pool=request.pool)
    if not (inputs := [guess for guess in guesses if not guess.left_out or guess.name in keep]):
        raise InputError(f"{table.source}: has no column that looks like a setting. Name one with --keep.")
    declared = {guess.name: declare_objective(table, guess, goals[guess.name]) for guess in objectives}
    return inputs, [guess for guess in guesses if guess not in inputs], declared


def _pool(table: Table, left_out: list[Guess]) -> dict[str, str]:
    for name in (guess.name for guess in left_out if guess.left_out == AN_ID):
        if len({*filter(None, table.column(name))}) == len(table):
            return {"file": POOL, "id": name}
    return {"file": POOL}


def _results(spec: Spec, table: Table) -> Table:
    """With only the columns that the campaign takes from it."""
    names = [*spec.inputs, *spec.objectives, *(f"{name}_sem" for name in spec.objectives), "note", "trial_cost"]
    wanted = set(map(fold, [*names, spec.candidates.id] if spec.candidates and spec.candidates.id else names))

    def is_wanted(name: str) -> bool:
        return fold(name) in wanted or (fold(name) == "status" and {*map(fold, table.column(name))} <= {"", *STATUSES})

    results = table.copy()
    results.rename({name: "" for name in table.header if not is_wanted(name)})
    return results


def _save(table: Table, path: Path) -> None:
    path.write_bytes(delimited.encode(table.header, map(table.row, range(len(table)))))


def _column(table: Table, name: str) -> str:
    if not (found := table.named(name)):
        raise InputError(f'{table.where(None)}there is no column "{name}". {hint(name, table.header)}')
    return found[0]


def _readable_rows(
    table: Table, inputs: list[Guess], objectives: dict[str, dict[str, Any]], *, skip: bool
) -> tuple[Table, Table]:
    """The table split into the rows that can be read and the others."""
    columns = {guess.name: Column("text" if guess.is_label else "number") for guess in inputs}
    columns |= {name: Column("flag" if "type" in declared else "number") for name, declared in objectives.items()}
    values = convert(table, columns)
    faulty = table.faulty
    for guess in inputs:
        causes = {}
        for label in guess.distinct if guess.is_formula else ():
            try:
                chemistry.atoms(label)
            except ValueError as error:
                causes[label] = f'cannot read the formula "{label}": {error}'
        for row, value in enumerate(values[guess.name]):
            if (value is None and row not in faulty) or value in causes:
                table.fault(row, f"{guess.name}: {causes.get(value, 'is empty')}")
    table.faults = list(dict.fromkeys(table.faults))
    bad = table.faulty
    can_skip = HEADER not in bad and len(bad) < len(table)
    try:
        if not (skip and can_skip):
            table.refuse_faults()
    except InputError as error:
        advice = " To start from the other rows, say --skip-bad-rows." if can_skip else ""
        raise InputError(f"{error}\nNo campaign was made.{advice}") from None
    return table.take([row for row in range(len(table)) if row not in bad]), table.take(sorted(bad))
