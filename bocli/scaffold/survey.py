"""A table taken apart: what each of its columns is, and which of its rows can be read."""

import re
from dataclasses import dataclass

from bocli.errors import InputError
from bocli.ledger.samples import foreign_name
from bocli.scaffold import materials
from bocli.scaffold.guess import Guess, read_column, read_objective, unit_of
from bocli.scaffold.roles import choose_settings
from bocli.spec.inputs import LABELS
from bocli.spec.schema import OWN_COLUMNS
from bocli.store import results
from bocli.store.columns import Column, convert
from bocli.store.limits import column_for_sides
from bocli.store.table import HEADER, Table
from bocli.store.trial import STATUSES
from bocli.words import fold, hint

_DITTO = ('"', "''", "\N{DITTO MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}", "-||-", '-"-', "ditto", "same")


@dataclass(frozen=True, kw_only=True)
class Request:
    goals: dict[str, str]  # by column
    ignore: list[str]
    keep: list[str]
    only: list[str]
    types: dict[str, str]  # of labels, by column
    pool: bool
    skip_bad_rows: bool


@dataclass(frozen=True)
class Survey:
    table: Table  # with a name for each column that the campaign can use
    guesses: list[Guess]  # for the columns that are neither objectives nor bo's own
    objectives: list[Guess]
    own: list[str]  # the columns that mean to bo what their names say, such as `note`
    unreadable: set[int]  # rows
    no_candidates: set[int]  # those among them whose settings cannot be read

    @property
    def settings(self) -> list[Guess]:
        return [guess for guess in self.guesses if guess.is_setting]


def survey(table: Table, request: Request) -> Survey:
    """A second header or a row of means spoils the guesses, so they are made again without such rows."""
    if not len(table):
        raise InputError(f"{table.source}: has no rows.")
    if not request.goals:
        raise InputError(f"--from needs --maximize COLUMN or --minimize COLUMN. {hint('', table.header)}")
    goals = {_column(table, name): goal for name, goal in request.goals.items()}
    ignore, chosen = (
        [_column(table, name) for name in names] for names in (request.ignore, request.keep + request.only)
    )
    table = table.copy()
    own = _rename(table, goals, chosen)
    results.refuse_summaries(table, table.header)
    strays, spread = table.faulty, table.copy()
    results.spread(
        spread, {name: Column.numeric(name, unit_of(table, name).get("unit"), is_result=True) for name in goals}
    )
    objectives = [read_objective(spread, name, goal) for name, goal in goals.items()]
    convert(spread, {f"{goal.name}_sem": Column("amount", unit=goal.column.unit) for goal in objectives})
    names = [name for name in table.header if name not in (*goals, *own)]
    unusable = spread.faulty if len(spread.faulty) <= max(2, len(table) / 5) else strays
    for _ in range(3):
        rows = [row for row in range(len(table)) if row not in unusable] or list(range(len(table)))
        guesses = _guess(
            table.take(rows), names, [_of_rows(goal, rows) for goal in objectives], request, ignore, chosen
        )
        checked = table.copy()
        _check_settings(checked, [guess for guess in guesses if guess.is_setting])
        if checked.faulty <= unusable or len(checked.faulty) > len(table) / 2:
            break
        unusable = unusable | checked.faulty
    no_candidates = checked.faulty
    checked.faults += spread.faults
    _refuse_unless_skipped(checked, skip=request.skip_bad_rows)
    table.faults = []
    return Survey(table, guesses, objectives, own, checked.faulty, no_candidates)


def _column(table: Table, name: str) -> str:
    if not (found := table.named(name)):
        raise InputError(f'{table.where(None)}there is no column "{name}". {hint(name, table.header)}')
    return found[0]


def _rename(table: Table, goals: dict[str, str], chosen: list[str]) -> list[str]:
    """Keeps the columns' names apart from each other and from bo's. Returns those that bo takes for its own."""
    own, seen = [], set(map(fold, goals))
    errors = {fold(column): column for name in goals for column in (f"{name}_sem", column_for_sides(name))}
    for index, name in enumerate(list(table.header)):
        key, is_asked_for = fold(name).replace(" ", "_"), name in (*goals, *chosen)
        if is_asked_for and (table.header.count(name) > 1 or key in OWN_COLUMNS):
            cause = "is the name of a column of bo's own" if key in OWN_COLUMNS else "heads two columns"
            advice = f'Say --rename "{name}=NEW"' if key in OWN_COLUMNS else "Remove or rename one"
            raise InputError(f'{table.where(None)}"{name}" {cause}. {advice}.')
        is_a_status = key == "status" and {*map(fold, table.columns[index])} <= {"", *STATUSES}
        if (key in ("note", "trial_cost") or is_a_status or fold(name) in errors) and fold(name) not in seen:
            own.append(new := errors.get(fold(name), key))
        else:
            new = foreign_name(name) if key in OWN_COLUMNS else name
            while name not in goals and fold(new) in seen:  # a campaign's names differ by more than letter case
                new = f"{new} (2)"
        seen |= {fold(new), fold(name)}
        table.header[index] = new
        chosen[:] = [new if each == name else each for each in chosen]
    return own


def _of_rows(goal: Guess, rows: list[int]) -> Guess:
    return Guess(goal.name, [goal.values[row] for row in rows], goal.declaration)


def _guess(
    table: Table, names: list[str], objectives: list[Guess], request: Request, ignore: list[str], chosen: list[str]
) -> list[Guess]:
    types = {_column(table, name): kind for name, kind in request.types.items()}
    for kind in {*types.values()} - {*LABELS}:
        raise InputError(f'--type: "{kind}" is not a type of label. {hint(kind, LABELS)}')
    guesses = [read_column(table, name, types.get(name)) for name in names]
    taken = {fold(name) for name in table.header}
    for guess in guesses:
        stem, _, end = guess.name.rpartition("_")
        if guess.name in chosen:
            guess.is_chosen, guess.reason = True, "as you asked"
            _require_values(table, guess)
        elif guess.name in ignore or request.only:
            guess.leave_out("as you asked")
        elif guess.name.endswith(foreign_name("")):
            guess.leave_out("bo has a column of that name")
        elif end.lower() in ("sem", "mean", "sd") and fold(stem) in taken:
            guess.leave_out(f"it describes {stem}")
        elif (twin := re.sub(r"( \(2\))+$", "", guess.name)) != guess.name and twin in table.header:
            guess.leave_out("its name heads two columns", doubtful=True)
    choose_settings(guesses, objectives, list(table.header), pool=request.pool)
    if not any(guess.is_setting for guess in guesses):
        raise InputError(f"{table.source}: has no column that looks like a setting. Name one with --keep.")
    for guess in (guess for guess in guesses if guess.is_setting and guess.is_ambiguous):
        options = f'--type "{guess.name}=molecule", or formula, or for names categorical'
        example = max(guess.distinct[:20], key=len)
        raise InputError(
            f'{table.source}: {guess.name}: "{example}" and the rest could be SMILES or formulas. Say {options}.'
        )
    return guesses


def _require_values(table: Table, guess: Guess) -> None:
    if guess.empty > len(table) / 2 or len(guess.distinct) < 2:
        cause = f"is empty in {guess.empty:,} of {len(table):,} rows" if guess.empty else "never varies"
        raise InputError(
            f'{table.source}: "{guess.name}" {cause}, so it cannot be a parameter. '
            "Without being named, it is kept in trials.csv as a plain column."
        )


def _check_settings(table: Table, settings: list[Guess]) -> None:
    values = convert(table, {guess.name: guess.column for guess in settings})
    faulty = table.faulty
    for guess in settings:
        causes = dict.fromkeys(_DITTO, "is a ditto mark. Write the value out")
        for label in {*values[guess.name]} - {None} if guess.is_material else ():
            causes |= {label: cause} if (cause := materials.fault_of(guess.declaration["type"], label)) else {}
        for row, value in enumerate(values[guess.name]):
            if (value is None and row not in faulty) or value in causes:
                table.fault(row, f"{guess.name}: {causes.get(value, 'is empty')}")


def _refuse_unless_skipped(table: Table, *, skip: bool) -> None:
    bad = table.faulty
    can_skip = HEADER not in bad and len(bad) < len(table)
    try:
        if not (skip and can_skip):
            table.refuse_faults()
    except InputError as error:
        advice = f" --skip-bad-rows starts from the other {len(table) - len(bad):,} of {len(table):,} rows." * can_skip
        raise InputError(f"{error}\nNo campaign was made.{advice}") from None
