"""`bo cross-validate`."""

import math
from typing import Annotated

import typer

from bocli.cli.messages import say, working
from bocli.cli.options import HERE, CampaignPath, Device, FormatOption, comma_separated
from bocli.cli.tables import is_table, print_rows
from bocli.words import by_number


def cross_validate(
    campaign: CampaignPath = HERE,
    surrogate: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it, or use commas, to compare several.")
    ] = None,
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Which outcome.", show_default="all")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="Into how many parts the points are split.")] = 5,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Measure how well the model predicts trials that it has not seen."""
    from bocli.insight import validation
    from bocli.study import Study

    study = Study(campaign, device)
    names = validation.outcome_names(study.spec, outcome or list(study.spec.results))
    surrogates = validation.surrogate_names(study.spec, comma_separated(surrogate))
    with working(), study.modelling(study.read(), names=()) as models:
        rows = validation.compare(models.data, names, surrogates, folds)
    header = [*dict.fromkeys(key for row in rows for key in row if key != "verdict")]
    print_rows(header if is_table(form) else [*header, "verdict"], rows, form)
    if wrong := sorted({each.trial["trial"] for name in names for each in models.data.outliers_of(name).values()}):
        say(f"Not scored: {by_number(wrong)}, whose results look wrong. `bo check` says why.", style="yellow")
    for name in dict.fromkeys(row["outcome"] for row in rows):
        rivals = [row for row in rows if row["outcome"] == name]
        best = max(rivals, key=lambda row: row.get("r2", -math.inf))
        who = f"{name}: {best['surrogate']} does best here, and" if rivals[1:] else f"The model of {name}"
        say(f"{who} {best['verdict']}.")
