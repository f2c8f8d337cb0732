"""A commented campaign.yaml for a table, with its results imported."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bocli.errors import InputError, hint, listing, plural
from bocli.ledger.observe import Options, observe
from bocli.scaffold.guess import MOST_LABELS, Guess, choose_inputs, find_mixture, is_binary, read_column, wants_log
from bocli.scaffold.templates import drafting
from bocli.space import chemistry
from bocli.spec.consistency import fold
from bocli.spec.load import FILE, load
from bocli.store import cells, delimited
from bocli.store.columns import Column, convert, refuse_faults
from bocli.store.commit import commit
from bocli.store.pool import read_pool
from bocli.store.table import Table

POOL = "candidates.csv"
SET_ASIDE = "unread.csv"

_HEAD = """\
# Guessed from {source}.
# Check it before the first `bo suggest`: above all the bounds, which are the lowest and highest values in the table,
# and the columns that were left out. `bo check` finds mistakes.
version: 1
"""
_TAIL = """
batch_size: 4            # trials to each `bo suggest`
# budget: {trials: 40}   # imported trials are free
"""


@dataclass(frozen=True)
class Request:
    goals: dict[str, str]  # by column
    ignore: list[str]
    keep: list[str]
    pool: bool
    skip_bad_rows: bool


def from_table(folder: Path, table: Table, request: Request) -> list[str]:
    """Returns what was guessed, in sentences."""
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
    choose_inputs([g for g in guesses if not g.left_out], objectives, list(table.header), pool=request.pool)
    inputs = [guess for guess in guesses if not guess.left_out or guess.name in keep]
    if not inputs:
        raise InputError(f"{table.source}: has no column that looks like a setting. Name one with --keep.")
    declared = {
        name: _objective(table, guess, goal) for (name, goal), guess in zip(goals.items(), objectives, strict=True)
    }
    table, set_aside = _readable_rows(table, inputs, declared, skip=request.skip_bad_rows)
    if len(set_aside):
        inputs = [read_column(table, guess.name) for guess in inputs]
    crowded = any(guess.is_label and len(guess.distinct) > MOST_LABELS for guess in inputs)
    pool = request.pool or crowded
    ids = [
        g.name
        for g in guesses
        if g.left_out == "it looks like an id"
        and len({*filter(None, table.columns[table.header.index(g.name)])}) == len(table)
    ]
    left_out = [guess for guess in guesses if guess.left_out and guess.name not in keep]
    text, notes = _write(
        table.source, inputs, left_out, declared, {"file": POOL} | ({"id": ids[0]} if ids else {}) if pool else None
    )
    measured = any(all(table.columns[table.header.index(name)]) for name in goals)
    with drafting(folder) as draft:
        (draft / FILE).write_text(text, encoding="utf-8")
        for name, part in [(POOL, table)] * pool + [(SET_ASIDE, set_aside)] * bool(len(set_aside)):
            rows = (dict(zip(part.header, row, strict=True)) for row in zip(*part.columns, strict=True))
            (draft / name).write_text(delimited.write(part.header, rows), encoding="utf-8")
        spec = load(draft / FILE)
        read_pool(spec)
        wanted = {
            *map(fold, (*spec.inputs, *goals, *ids[: 1 * pool], *(f"{name}_sem" for name in goals))),
            "note",
            "trial_cost",
        }
        results = table.copy()
        results.rename(
            {name: "" for name in table.header if fold(name) not in wanted and not _holds_statuses(table, name)}
        )
        if request.pool and measured:
            commit(spec, "init", lambda _: None)
            notes.append("Every candidate has a result, so none was imported. `bo benchmark` replays a search on them.")
        else:
            receipt = commit(spec, "init", lambda record: observe(record, results, Options(new=True)))
            notes.append(f"Imported {plural(len(receipt.changed), 'result')}.")
    if crowded and not request.pool:
        notes.append(
            f"There are too many labels to list, so the search is among the rows of {POOL}. Add untried ones to it."
        )
    if len(set_aside):
        notes.append(
            f"Set {plural(len(set_aside), 'row')} aside in {SET_ASIDE}. Correct them, then use `bo observe --file`."
        )
    return notes


def _column(table: Table, name: str) -> str:
    if found := next((column for column in table.header if column == name), None) or next(
        (c for c in table.header if fold(c) == fold(name)), None
    ):
        return found
    raise InputError(f'{table.where(None)}there is no column "{name}". {hint(name, table.header)}')


def _holds_statuses(table: Table, name: str) -> bool:
    words = set(map(fold, table.columns[table.header.index(name)]))
    return fold(name) == "status" and words <= {"", "pending", "partial", "completed", "failed", "cancelled"}


def _objective(table: Table, guess: Guess, goal: str) -> dict[str, Any]:
    if is_binary(table, guess.name):
        return {"goal": goal, "type": "binary"}
    numbers = [] if guess.is_label else [value for value in guess.values if value is not None]
    return {"goal": goal} | ({"scale": "log"} if wants_log(numbers) else {})


def _readable_rows(
    table: Table, inputs: list[Guess], objectives: dict[str, dict[str, Any]], *, skip: bool
) -> tuple[Table, Table]:
    """The table split into the rows that can be read and the others."""
    columns = {guess.name: Column("text" if guess.is_label else "number") for guess in inputs}
    columns |= {name: Column("flag" if "type" in declared else "number") for name, declared in objectives.items()}
    values = convert(table, columns)
    faulty = {row for row, _ in table.faults}
    for guess in inputs:
        causes = {}
        for label in guess.distinct if guess.declaration["type"] == "formula" else ():
            try:
                chemistry.atoms(label)
            except ValueError as error:
                causes[label] = f'cannot read the formula "{label}": {error}'
        for row, value in enumerate(values[guess.name]):
            if (value is None and row not in faulty) or value in causes:
                table.fault(row, f"{guess.name}: {causes.get(value, 'is empty')}")
    table.faults = list(dict.fromkeys(table.faults))
    bad = {row for row, _ in table.faults}
    if not skip or -1 in bad or len(bad) == len(table):
        try:
            refuse_faults(table)
        except InputError as error:
            advice = " To start from the other rows, say --skip-bad-rows." * (-1 not in bad and len(bad) < len(table))
            raise InputError(f"{error}\nNo campaign was made.{advice}") from None

    def part(rows: list[int]) -> Table:
        return replace(
            table,
            columns=[[column[row] for row in rows] for column in table.columns],
            lines=[table.lines[row] for row in rows],
            faults=[],
        )

    return part([row for row in range(len(table)) if row not in bad]), part(sorted(bad))


def _write(
    source: str, inputs: list[Guess], left_out: list[Guess], objectives: dict[str, Any], pool: dict[str, str] | None
) -> tuple[str, list[str]]:
    """The text of campaign.yaml, and its guesses one to a line."""
    mixtures: dict[str, Any] = {}
    while not pool and (found := find_mixture(inputs)):
        inputs = [guess for guess in inputs if not any(guess is part for part in found[0])]
        mixtures[f"mixture {len(mixtures) + 1}" if mixtures else "mixture"] = found[1]

    def declare(guess: Guess) -> dict[str, Any]:
        few = not guess.is_label or len(guess.distinct) <= 30
        return {
            key: value
            for key, value in guess.declaration.items()
            if key in ("type", "scale") or not (pool or (guess.left_out and guess in left_out and not few))
        }

    sections = {
        "parameters": {guess.name: declare(guess) for guess in inputs},
        "mixtures": mixtures,
        "objectives": objectives,
    }
    lines, notes = [_HEAD.format(source=" ".join(source.split()))], []
    if pool:
        lines.append(f"candidates: {_yaml(pool)}   # only the rows of this table are suggested\n")
    for section, entries in sections.items():
        spelt = [f"{_yaml(name)}: {_yaml(declared)}" for name, declared in entries.items()]
        notes += spelt
        if section == "parameters":
            spelt += [
                f"# {_yaml(guess.name)}: {_yaml(declare(guess))}   # left out: {guess.left_out}" for guess in left_out
            ]
        lines += [f"{section}:", *(f"  {line}" for line in spelt), ""] if spelt else []
    for reason in dict.fromkeys(guess.left_out for guess in left_out):
        notes.append(f"Left out {listing(guess.name for guess in left_out if guess.left_out == reason)}: {reason}.")
    notes += ["--keep COLUMN and --ignore COLUMN change that."] * bool(left_out)
    return "\n".join(lines).rstrip() + "\n" + _TAIL, notes


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    plain = not isinstance(value, str) or (re.fullmatch(r"[^\W\d][\w .()/%°+-]*", value) and value != "null")
    return cells.text(value) if plain else json.dumps(value, ensure_ascii=not value.isprintable())
