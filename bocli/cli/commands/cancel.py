"""`bo cancel`."""

from typing import Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import HERE, duration, is_campaign, trial_numbers
from bocli.errors import InputError
from bocli.words import listing, plural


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
    from bocli.study import Study

    words = list(words or ())
    is_named = words and (not trial or is_campaign(words[0]) or not words[0][:1].isdecimal())
    study = Study(words.pop(0) if is_named else HERE)
    if not trial and (words or older_than is None):
        raise InputError("say which trials: -t TRIAL..., or --older-than 2d.")
    numbers = trial_numbers([*(trial or ()), *words])
    if cancelled := study.cancel(numbers, duration(older_than, "--older-than"), note).rows:
        say(f"Cancelled {plural(len(cancelled), 'trial')}: {listing(each['trial'] for each in cancelled)}.")
    else:
        say("There was nothing to cancel.")
