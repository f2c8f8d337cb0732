"""`bo trials`."""

from typing import Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import HERE, CampaignPath, FormatOption, comma_separated
from bocli.cli.tables import is_table, print_rows


def trials(
    campaign: CampaignPath = HERE,
    status: Annotated[
        list[str] | None, typer.Option(help="Only pending, partial, completed, failed or cancelled ones.")
    ] = None,
    form: FormatOption = None,
) -> None:
    """Print the trials."""
    from bocli.study import Study

    study = Study(campaign)
    found = study.trials(comma_separated(status))
    print_rows(found.header, found.rows, form, study.spec)
    if not found.rows and is_table(form):
        say("There are none.")
