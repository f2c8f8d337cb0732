"""`bo init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import Encoding, Rename, Sheet, command_line, pairs, switch
from bocli.errors import InputError

if TYPE_CHECKING:
    from bocli.scaffold.from_table import Made

Columns = list[str] | None

_WIDEST = 40  # letters to which a column of the guesses is padded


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
    pool: Annotated[bool, switch("--pool", "Search only among the table's rows.")] = False,
    ignore: Annotated[Columns, typer.Option(metavar="COLUMN", help="Make this a plain column.")] = None,
    keep: Annotated[Columns, typer.Option(metavar="COLUMN", help="Make this column a parameter.")] = None,
    only: Annotated[Columns, typer.Option(metavar="COLUMN", help="Make these the parameters, and no others.")] = None,
    types: Annotated[
        Columns,
        typer.Option("--type", metavar="COLUMN=TYPE", help="Read its labels as molecule, formula or categorical."),
    ] = None,
    skip_bad_rows: Annotated[bool, switch("--skip-bad-rows", "Set rows that cannot be read aside.")] = False,
    rename: Rename = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Start a campaign, from a template or from a table."""
    from bocli.scaffold.templates import from_template, templates

    if source and template:
        raise InputError("--template and --from are two ways to start. Choose one.")
    if not source and any(
        (maximize, minimize, pool, ignore, keep, only, types, skip_bad_rows, rename, sheet, encoding)
    ):
        raise InputError("these options describe a table. Add --from TABLE.")
    if campaign is None:
        if source or template:
            raise InputError("name a folder for the campaign, as in `bo init alloy`.")
        print("\n".join(f"{name:17}{description}" for name, description in templates().items()))
        say("\nStart from one with `bo init FOLDER --template NAME`.")
        return
    folder = campaign.parent if campaign.name == "campaign.yaml" else campaign
    if source:
        from bocli.scaffold.from_table import from_table
        from bocli.scaffold.survey import Request
        from bocli.store.formats import Reading, read_table

        for name in {*(maximize or ())} & {*(minimize or ())}:
            raise InputError(f'"{name}" cannot be both maximised and minimised.')
        goals = dict.fromkeys(maximize or (), "maximize") | dict.fromkeys(minimize or (), "minimize")
        table = read_table(source, goals, Reading(sheet=sheet, encoding=encoding, rename=pairs(rename)))
        request = Request(
            goals=goals,
            ignore=ignore or [],
            keep=keep or [],
            only=only or [],
            types=pairs(types),
            pool=pool,
            skip_bad_rows=skip_bad_rows,
        )
        _explain(from_table(folder, table, request))
    else:
        from_template(folder, template or "basic")
    if template == "demo":
        step = f"Run it with {command_line('run', folder)}"
    else:
        step = f"Check and edit it, then ask for a batch with {command_line('suggest', folder)}"
    say(f"Made {folder / 'campaign.yaml'}. {step}.")


def _explain(made: "Made") -> None:
    rows = [
        (False, "column", "taken as", "why"),
        *((doubt, " ".join(name.split()), *rest) for doubt, name, *rest in made.guesses),
    ]
    widths = [min(_WIDEST, max(len(str(row[place])) for row in rows)) for place in (1, 2)]
    for index, (is_doubtful, name, taken, reason) in enumerate(rows):
        line = f"{'?' if is_doubtful else ' '} {name:{widths[0]}}  {taken:{widths[1]}}  {reason}"
        say(line, style="yellow" if is_doubtful else "" if index else "bold")
    doubts = "? marks a doubtful guess. " * any(row[0] for row in rows)
    say(f"\n{doubts}To change one, start again with --keep, --ignore or --only COLUMN, or edit campaign.yaml.")
    for note in made.notes:
        say(note)
