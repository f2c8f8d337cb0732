"""`bo fit-formula`."""

from enum import StrEnum
from typing import Annotated

import typer

from bocli.cli.messages import printable, say, working
from bocli.cli.options import HERE, CampaignPath, FormatOption
from bocli.cli.tables import is_table, print_rows
from bocli.words import numbered

Export = StrEnum("Export", ["python", "latex"])


def fit_formula(
    campaign: CampaignPath = HERE,
    outcome: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which outcome.", show_default="the first objective")
    ] = None,
    export: Annotated[Export | None, typer.Option(help="Print one formula as a function or as LaTeX.")] = None,
    size: Annotated[
        int | None, typer.Option(min=1, help="Export the best one up to this size.", show_default="the marked one")
    ] = None,
    effort: Annotated[float, typer.Option(min=0.05, max=100, help="Search this many times as long.")] = 1,
    form: FormatOption = None,
) -> None:
    """Find short formulas for an outcome, ready to paste into `prior:`."""
    from bocli.insight.formulas.search import choose, fit_formulas
    from bocli.insight.validation import outcome_names
    from bocli.study import Study

    study = Study(campaign, "cpu")
    name = outcome_names(study.spec, [outcome] if outcome else None)[0]
    with working(), study.modelling(study.read(), names=()) as models:
        front = fit_formulas(models.data, name, effort)
    if left_out := sorted({*models.data.at_target(name)} - {*models.data.sound_at_target(name)}):
        which = numbered([models.data.trials[row] for row in left_out])
        say(f"Left out, as beyond a limit or looking wrong: {which}.", style="yellow")
    chosen = choose(front, size)
    rows = [formula.row(chosen=formula is chosen) for formula in front]
    if export:
        print(chosen.python(name).rstrip() if export == Export.python else chosen.latex())
    elif not is_table(form):
        print_rows(list(rows[0]), rows, form)
    else:  # unwrapped, for pasting
        print(f"  {'size':>4} {'RMSE':>10} {'held out':>10} {'R²':>7}  {printable(name)} =")
        for row in rows:
            errors = f"{row['rmse']:10.4g} {row['held_out_rmse']:10.4g} {row['held_out_r2']:7.3f}"
            print(f"{' *'[row['chosen']]} {row['size']:4} {errors}  {printable(row['formula'])}")
        note = "* is the shortest that does about as well as any on the held-out quarter of the points."
        say(f"\n{note}{' Errors are of natural logarithms.' if chosen.on_logs else ''}", style="dim")
