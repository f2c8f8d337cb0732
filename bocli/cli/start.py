"""The commands that make and check a campaign's files."""

import json
import shlex
from collections.abc import Sized
from pathlib import Path
from typing import Annotated

import typer

from bocli.cli.options import HERE, CampaignPath, Rename, Sheet, pairs
from bocli.cli.output import say
from bocli.errors import InputError, plural

Columns = list[str] | None


def init(
    campaign: Annotated[
        Path | None, typer.Argument(help="The folder to make. Without one, the templates are listed.")
    ] = None,
    template: Annotated[
        str | None, typer.Option(metavar="NAME", help="The template to start from.", show_default="basic")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="TABLE", help="Start from a table of earlier results.")
    ] = None,
    maximize: Annotated[Columns, typer.Option(metavar="COLUMN", help="An objective in the table.")] = None,
    minimize: Annotated[Columns, typer.Option(metavar="COLUMN", help="An objective in the table.")] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Search only among the table's rows.")] = False,
    ignore: Annotated[Columns, typer.Option(metavar="COLUMN", help="Leave this column out.")] = None,
    keep: Annotated[Columns, typer.Option(metavar="COLUMN", help="Make this column a parameter.")] = None,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Set rows that cannot be read aside.")] = False,
    rename: Rename = None,
    sheet: Sheet = None,
) -> None:
    """Start a campaign, from a template or from a table."""
    from bocli.scaffold.templates import from_template, templates

    if source and template:
        raise InputError("--template and --from are two ways to start. Choose one.")
    if not source and any((maximize, minimize, pool, ignore, keep, skip_bad_rows, rename, sheet)):
        raise InputError("these options describe a table. Add --from TABLE.")
    if campaign is None:
        if source or template:
            raise InputError("name a folder for the campaign, as in `bo init alloy`.")
        print("\n".join(f"{name:17}{description}" for name, description in templates().items()))
        say("\nStart from one with `bo init FOLDER --template NAME`.")
        return
    folder = campaign.parent if campaign.name == "campaign.yaml" else campaign
    if source:
        from bocli.scaffold.from_table import Request, from_table
        from bocli.store.table import read_table

        for name in {*(maximize or ())} & {*(minimize or ())}:
            raise InputError(f'"{name}" cannot be both maximised and minimised.')
        goals = dict.fromkeys(maximize or (), "maximize") | dict.fromkeys(minimize or (), "minimize")
        table = read_table(source, [*goals, *pairs(rename)], sheet)
        table.rename(pairs(rename))
        for note in from_table(folder, table, Request(goals, ignore or [], keep or [], pool, skip_bad_rows)):
            say(f"  {note if len(note) < 200 else note[:190] + ' ...'}")
    else:
        from_template(folder, template or "basic")
    step = (
        "Run it with `bo run {}`"
        if template == "demo"
        else "Check and edit it, then ask for a batch with `bo suggest {}`"
    )
    say(f"Made {folder / 'campaign.yaml'}. {step.format(shlex.quote(str(folder)))}.")


def check(campaign: CampaignPath = HERE) -> None:
    """Find faults in campaign.yaml, trials.csv and the files that they name."""
    from bocli.books import Books
    from bocli.runner.evaluation import check_evaluations

    books = Books(campaign)
    record = books.check()
    if any(record.spec.evaluation(level).model_fields_set for level in record.spec.levels):
        check_evaluations(record.spec)
    sizes: dict[str, Sized] = {
        "parameter": record.spec.settings,
        "objective": record.spec.objectives,
        "trial": record.trials,
    }
    say(f"No faults: {', '.join(plural(len(each), noun) for noun, each in sizes.items())}.")


def schema() -> None:
    """Print the JSON Schema of campaign.yaml, for editors."""
    from bocli.spec.schema import Spec

    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Spec.model_json_schema(), indent=2))
