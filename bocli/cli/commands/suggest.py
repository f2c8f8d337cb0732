"""`bo suggest`."""

import shlex
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import say, working
from bocli.cli.options import HERE, CampaignPath, Device, DryRun, Format, command_line, pairs
from bocli.cli.tables import is_table, print_rows, print_table
from bocli.errors import InputError

if TYPE_CHECKING:
    from bocli.spec.schema import Spec
    from bocli.study import Rows

BatchFormat = StrEnum("BatchFormat", ["table", "csv", "json", "env"])
_CHANCES = {"p_failed": "may fail", "p_feasible": "feasible"}


def suggest(
    campaign: CampaignPath = HERE,
    count: Annotated[
        int | None, typer.Option("-n", "--count", help="How many trials.", show_default="batch_size")
    ] = None,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Hold a parameter, or give today's value of a condition."),
    ] = None,
    fidelity: Annotated[str | None, typer.Option(metavar="LEVEL", help="Run all of the batch at this level.")] = None,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Asking again with the same key prints the same batch.")
    ] = None,
    dry_run: DryRun = False,
    form: Annotated[
        BatchFormat | None, typer.Option("--format", help="env prints one trial as shell variables.")
    ] = None,
    device: Device = None,
) -> None:
    """Record the next batch as pending, and print it."""
    from bocli.runner.placeholders import offered_names, trial_values, variable_names, variables
    from bocli.study import Study

    study = Study(campaign, device)
    spec, as_variables = study.spec, form == BatchFormat.env
    if as_variables:
        if (spec.batch_size if count is None else count) != 1:
            raise InputError("--format env prints one trial. Add -n 1.")
        variable_names(offered_names(spec))
    with working():
        batch = study.suggest(count, fix=pairs(fix, spec.inputs), fidelity=fidelity, key=key, dry_run=dry_run)
    if as_variables:
        for name, value in variables(trial_values(spec, batch.rows[0])).items():
            print(f"{name}={shlex.quote(value)}")
    elif not is_table(rows_form := Format(form) if form else None):
        print_rows(batch.header, batch.rows, rows_form, spec)
    else:
        _show_batch(spec, batch)
        if not dry_run:
            observe = command_line("observe", campaign, "-t", batch.rows[0]["trial"], f"{spec.measured[0]}=VALUE")
            say(f"\nRecord each result with {observe}, or type it into trials.csv.", style="dim")
    if dry_run:
        say("This was a dry run: nothing was recorded.")


def _show_batch(spec: "Spec", batch: "Rows") -> None:
    from bocli.ledger.display import plus_minus

    rows = [{name: row[name] for name in spec.recipe if name in row} for row in batch.rows]
    for row, predicted in zip(rows, batch.predictions(), strict=False):
        for name, outcome in spec.results.items():
            if (mean := predicted.get(f"{name}_mean")) is not None:
                spelt = f"{mean:.0%}" if outcome.is_binary else plus_minus(mean, predicted[f"{name}_sd"])
                row[f"predicted {spec.title(name)}"] = spelt
        row |= {title: f"{predicted[name]:.0%}" for name, title in _CHANCES.items() if name in predicted}
    print_table(list(rows[0]), rows, spec)
