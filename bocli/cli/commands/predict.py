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
    from bocli.books import Books
    from bocli.store.formats import Reading

    books = Books(campaign, device)
    table = books.read_table(file, Reading(sheet=sheet, encoding=encoding, rename=pairs(rename)))
    with working():
        found = books.predict(table)
    print_rows(found.header, found.rows, form, books.spec)
