"""`bo report`."""

from pathlib import Path
from typing import Annotated

import typer

from bocli.cli.messages import say, working
from bocli.cli.options import HERE, CampaignPath, Device
from bocli.errors import InputError


def report(
    campaign: CampaignPath = HERE,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Where to write it.", show_default="report.html in the campaign"),
    ] = None,
    device: Device = None,
) -> None:
    """Write one HTML file with the results, the model and the figures."""
    from bocli.insight.report import contents
    from bocli.store.sharing import replace_bytes
    from bocli.study import Study

    study = Study(campaign, device)
    if (output := output or study.folder / "report.html").suffix not in (".html", ".htm") or not output.parent.is_dir():
        raise InputError(f"--output: {output} is not an .html file in a folder that exists.")
    with working():
        replace_bytes(output, contents.report(study).encode())
    say(f"Wrote {output}.")
