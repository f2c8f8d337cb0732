"""`bo observe`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import HERE, DryRun, Encoding, Rename, Sheet, is_campaign, pairs, switch
from bocli.errors import InputError
from bocli.words import listing, numbered, plural

if TYPE_CHECKING:
    from bocli.ledger.observe import Receipt


def observe(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CAMPAIGN] [NAME=VALUE]...", help="Outcomes, and any setting that differed."),
    ] = None,
    trial: Annotated[
        int | None, typer.Option("-t", "--trial", help="Leave it out for a trial that bo did not suggest.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("-f", "--file", metavar="TABLE", help="CSV, .xlsx or JSON; - is standard input.")
    ] = None,
    failed: Annotated[bool, switch("--failed", "The recipe does not work.")] = False,
    replicate: Annotated[bool, switch("--replicate", "A further measurement, in a row of its own.")] = False,
    cost: Annotated[str | None, typer.Option(metavar="X", help="What the trial really cost.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the trial.")] = None,
    overwrite: Annotated[bool, switch("--overwrite", "Replace what is recorded.")] = False,
    keep_both: Annotated[
        bool, switch("--keep-both", "A row that differs from an earlier one is another measurement.")
    ] = False,
    match: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Find each row's trial by this column of trials.csv.")
    ] = None,
    new: Annotated[bool, switch("--new", "Ignore the table's `trial` column.")] = False,
    again: Annotated[bool, switch("--again", "Add rows even if they are already recorded.")] = False,
    rename: Rename = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    dry_run: DryRun = False,
) -> None:
    """Record one result, or a table of them."""
    from bocli.ledger.intake import expected_names
    from bocli.ledger.observe import Options
    from bocli.store.formats import Reading
    from bocli.study import Study

    words = list(words or ())
    study = Study(words.pop(0) if words and ("=" not in words[0] or is_campaign(words[0])) else HERE)
    options = Options(overwrite=overwrite, replicate=replicate, keep_both=keep_both, new=new, again=again, match=match)
    flags = {"trial": trial, "status": "failed" if failed else None, "trial_cost": cost, "note": note or None}
    flags = {name: value for name, value in flags.items() if value is not None}
    if file and (words or flags):
        raise InputError(
            "--file takes everything from the table. Leave out -t, NAME=VALUE, --failed, --cost and --note."
        )
    if file:
        table = study.read_table(file, Reading(sheet=sheet, encoding=encoding, rename=pairs(rename)))
        receipt = study.observe(table, options, dry_run=dry_run)
    elif rename or sheet or encoding or new or match or keep_both:
        raise InputError("--match, --keep-both, --new, --rename, --sheet and --encoding go with --file.")
    elif not words and not flags.keys() - {"trial"}:
        raise InputError(f"there is nothing to record. Give -t TRIAL {study.spec.measured[0]}=VALUE, or --file TABLE.")
    else:
        values = pairs(words, expected_names(study.spec))
        for name in values.keys() & flags.keys():
            raise InputError(f"{name} is given twice.")
        receipt = study.observe_values(values | flags, options, dry_run=dry_run)
    _acknowledge(receipt, dry_run=dry_run)


def _acknowledge(receipt: "Receipt", *, dry_run: bool) -> None:
    verb = "Would record" if dry_run else "Recorded"
    if len(receipt.changed) == 1:
        (trial,) = receipt.changed
        advice = f" `bo observe -t {trial['trial']} --overwrite` with its result would put it to use."
        advice *= trial["status"] == "cancelled"
        say(f"{verb} trial {trial['trial']}: {trial['status']}.{advice}")
    elif receipt.changed:
        say(f"{verb} {plural(len(receipt.changed), 'trial')}: {listing(trial['trial'] for trial in receipt.changed)}.")
    if receipt.unchanged:
        say(f"Already recorded, so left alone: {numbered(receipt.unchanged)}.")
    if receipt.blank:
        say(f"Passed over {plural(receipt.blank, 'row')} without a result.")
    if not (receipt.changed or receipt.unchanged or receipt.blank):
        say("The table has no rows.")
