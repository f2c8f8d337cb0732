"""The commands that change the record by hand."""

import re
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bocli.cli.options import HERE, CampaignPath, Device, DryRun, Format, Rename, Sheet, duration, pairs
from bocli.cli.output import plus_minus, print_rows, print_table, resolve, say, working
from bocli.errors import InputError, listing, numbered, plural

if TYPE_CHECKING:
    from bocli.books import Books, Rows
    from bocli.ledger.observe import Receipt

BatchFormat = StrEnum("BatchFormat", ["table", "csv", "json", "env"])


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
    from bocli.books import Books
    from bocli.runner.placeholders import offered_names, trial_values, variable_names, variables

    books = Books(campaign, device)
    spec, as_variables = books.spec, form == BatchFormat.env
    if as_variables:
        if (spec.batch_size if count is None else count) != 1:
            raise InputError("--format env prints one trial. Add -n 1.")
        variable_names(offered_names(spec))
    with working("Starting"):
        batch = books.suggest(count, fix=pairs(fix, spec.inputs), fidelity=fidelity, key=key, dry_run=dry_run)
    if as_variables:
        for name, value in variables(trial_values(spec, batch.rows[0])).items():
            print(f"{name}={shlex.quote(value)}")
    elif (chosen := resolve(Format(form) if form else None)) != Format.TABLE:
        print_rows(batch.header, batch.rows, chosen, spec)
    else:
        _show_batch(books, batch)
        example = (
            f"bo observe {shlex.quote(str(campaign))} -t {batch.rows[0]['trial']} {shlex.quote(spec.measured[0])}=VALUE"
        )
        say(
            ""
            if dry_run
            else f"\nRecord each result with `{example.replace(' . -t', ' -t')}`, or type it into trials.csv.",
            style="dim",
        )
    if dry_run:
        say("This was a dry run: nothing was recorded.")


def _show_batch(books: "Books", batch: "Rows") -> None:
    spec = books.spec
    shown: list[dict[str, Any]] = [
        {n: row[n] for n in ("trial", *spec.identity, *spec.conditions) if n in row} for row in batch.rows
    ]
    for row, predicted in zip(shown, batch.predictions(), strict=False):
        for name in (name for name in spec.results if f"{name}_mean" in predicted):
            mean, binary = predicted[f"{name}_mean"], spec.results[name].is_binary
            row[f"predicted {spec.title(name)}"] = (
                f"{mean:.0%}" if binary else plus_minus(mean, predicted[f"{name}_sd"])
            )
        row |= {
            title: f"{predicted[n]:.0%}"
            for n, title in (("p_failed", "may fail"), ("p_feasible", "feasible"))
            if n in predicted
        }
    print_table(list(shown[0]), shown, spec)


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
    failed: Annotated[bool, typer.Option("--failed", help="The recipe does not work.")] = False,
    replicate: Annotated[bool, typer.Option("--replicate", help="A further measurement, in a row of its own.")] = False,
    cost: Annotated[str | None, typer.Option(metavar="X", help="What the trial really cost.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the trial.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is recorded.")] = False,
    new: Annotated[bool, typer.Option("--new", help="Ignore the table's `trial` column.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Add rows even if they are already recorded.")] = False,
    rename: Rename = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Record one result, or a table of them."""
    from bocli.books import Books
    from bocli.ledger.intake import expected_names
    from bocli.ledger.observe import Options
    from bocli.store.table import read_table

    words = list(words or ())
    books = Books(words.pop(0) if words and ("=" not in words[0] or _is_campaign(words[0])) else HERE)
    options, names = Options(overwrite=overwrite, replicate=replicate, new=new, again=again), expected_names(books.spec)
    flags = {"trial": trial, "status": "failed" if failed else None, "trial_cost": cost, "note": note or None}
    flags = {name: value for name, value in flags.items() if value is not None}
    if overwrite and replicate:
        raise InputError("--overwrite replaces a result and --replicate adds one. Choose one.")
    if file and (words or flags):
        raise InputError(
            "--file takes everything from the table. Leave out -t, NAME=VALUE, --failed, --cost and --note."
        )
    if file:
        table = read_table(file, [*names, *pairs(rename)], sheet)
        table.rename(pairs(rename))
        receipt = books.observe(table, options, dry_run=dry_run)
    elif rename or sheet or new:
        raise InputError("--rename, --sheet and --new go with --file.")
    elif not words and not flags.keys() - {"trial"}:
        raise InputError(f"there is nothing to record. Give -t TRIAL {books.spec.measured[0]}=VALUE, or --file TABLE.")
    else:
        values = pairs(words, names)
        for name in values.keys() & flags.keys():
            raise InputError(f"{name} is given twice.")
        receipt = books.observe_values(values | flags, options, dry_run=dry_run)
    _acknowledge(receipt, dry_run=dry_run)


def _is_campaign(word: str) -> bool:
    return len(word) < 255 and (
        Path(word, "campaign.yaml").is_file() or (word.endswith(".yaml") and Path(word).is_file())
    )


def _acknowledge(receipt: "Receipt", *, dry_run: bool) -> None:
    verb = "Would record" if dry_run else "Recorded"
    if len(receipt.changed) == 1:
        (trial,) = receipt.changed
        say(
            f"{verb} trial {trial['trial']}: {trial['status']}."
            + " --overwrite would put its result to use." * (trial["status"] == "cancelled")
        )
    elif receipt.changed:
        say(f"{verb} {plural(len(receipt.changed), 'trial')}: {listing(trial['trial'] for trial in receipt.changed)}.")
    if receipt.unchanged:
        say(f"Already recorded, so left alone: {numbered(receipt.unchanged)}.")
    if receipt.blank:
        say(f"Passed over {plural(receipt.blank, 'row')} without a result.")
    if not (receipt.changed or receipt.unchanged or receipt.blank):
        say("The table has no rows.")


def cancel(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[CAMPAIGN]", help="Its folder or its campaign.yaml.")
    ] = None,
    trial: Annotated[
        list[str] | None, typer.Option("-t", "--trial", metavar="TRIAL...", help="Numbers, or ranges such as 5-8.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Every pending trial this old, such as 2d.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Kept with the trials.", show_default=False)] = "",
) -> None:
    """Withdraw trials. The model ignores them, and their points may be suggested again."""
    from bocli.books import Books

    words, numbers = list(words or ()), list[int]()
    books = Books(
        words.pop(0) if words and (not trial or _is_campaign(words[0]) or not words[0][:1].isdecimal()) else HERE
    )
    if not trial and (words or older_than is None):
        raise InputError("say which trials: -t TRIAL..., or --older-than 2d.")
    for word in " ".join([*(trial or ()), *words]).replace(",", " ").split():
        if (
            not (span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word))
            or not 0 <= int(span[2] or span[1]) - int(span[1]) < 10**6
        ):
            raise InputError(f'-t: "{word}" is not a trial number or a range of them.')
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    cancelled = books.cancel(numbers, duration(older_than, "--older-than"), note).rows
    say(
        f"Cancelled {plural(len(cancelled), 'trial')}: {listing(t['trial'] for t in cancelled)}."
        if cancelled
        else "There was nothing to cancel."
    )


def restore(
    campaign: CampaignPath = HERE,
    accept: Annotated[bool, typer.Option("--accept", help="Let them go instead.")] = False,
) -> None:
    """Bring back rows and results that have vanished from trials.csv."""
    from bocli.books import Books

    numbers = Books(campaign).restore(accept=accept)
    say(
        f"{'Let go of' if accept else 'Restored'} {plural(len(numbers), 'trial')}: {listing(numbers)}."
        if numbers
        else "Nothing is missing."
    )
