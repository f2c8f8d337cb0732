"""`bo predict`."""

from pathlib import Path
from typing import Annotated

import typer

from bocli.cli.messages import working
from bocli.cli.options import HERE, CampaignPath, Device, Encoding, FormatOption, Rename, Sheet, pairs
from bocli.cli.tables import print_rows


def predict(
    file: Annotated[
        Path, typer.Option("-f", "--file", metavar="TABLE", help="A table of settings; - is standard input.")
    ],
    campaign: CampaignPath = HERE,
    rename: Rename = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Print a table with the model's predictions added."""
    from bocli.store.formats import Reading
    from bocli.study import Study

    study = Study(campaign, device)
    table = study.read_table(file, Reading(sheet=sheet, encoding=encoding, rename=pairs(rename)))
    with working():
        found = study.predict(table)
    print_rows(found.header, found.rows, form, study.spec)
