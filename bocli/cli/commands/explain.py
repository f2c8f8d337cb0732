"""`bo explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import console, printable, say, working
from bocli.cli.options import HERE, CampaignPath, Device, FormatOption
from bocli.cli.tables import is_table, print_rows, print_table
from bocli.errors import InputError
from bocli.words import significant

if TYPE_CHECKING:
    from bocli.insight.explanation import Explanation
    from bocli.spec.schema import Spec

Outcomes = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Which outcome.", show_default="the objectives")
]


def explain(
    campaign: CampaignPath = HERE,
    trial: Annotated[int | None, typer.Option("-t", "--trial", help="Explain this trial or suggestion alone.")] = None,
    outcome: Outcomes = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Show which inputs matter, and in which direction."""
    from bocli.insight import explanation, validation
    from bocli.ledger import outliers
    from bocli.study import Study

    study = Study(campaign, device)
    record = study.read()
    if trial is not None and trial not in record.trials:
        raise InputError(f"there is no trial {trial}. `bo trials` lists them.")
    spec, row = record.spec, None if trial is None else record.trials[trial]
    names = validation.outcome_names(spec, outcome)
    with working(), study.modelling(record, names, [row] if row else []) as models:
        if not (names := list(filter(models.data.is_informative, names))):
            raise InputError("that outcome has too few different results to explain.")
        found = [explanation.explain(models, name, row) for name in names]
        checks = [validation.spot_check(models.data, name) for name in names]
    if is_table(form):
        for each in found:
            _draw(spec, each)
    else:
        rows = [line for each in found for line in each.rows()]
        print_rows(list(rows[0]), rows, form)
    for remark in outliers.remarks(spec, models.outliers):
        say(remark, style="yellow")
    for name, check in zip(names, checks, strict=True):
        if not check or check.is_poor:
            skill = check.skill() if check else validation.TOO_FEW
            say(f"Do not believe this yet: the model of {name} {skill}.", style="yellow")


def _draw(spec: "Spec", found: "Explanation") -> None:
    from bocli.ledger.display import shown

    title, trial = spec.title(found.outcome), found.trial
    if trial:
        heading = f"Trial {trial['trial']}: {title} is predicted as {found.total:.4g}, where {found.usual:.4g} is usual"
    else:
        heading = f"What {title} depends on"
    console().print(printable(heading), style="bold")
    largest = abs(found.effects[0].size) or 1
    rows = [
        {
            "input": effect.input,
            "value": trial and shown(effect.input, trial.get(effect.input), spec),
            "effect": significant(effect.size, 3),
            "": "█" * round(20 * abs(effect.size) / largest),
            "the outcome": effect.direction,
        }
        for effect in found.effects[:20]
    ]
    print_table(["input", "value", "effect", ""] if trial else ["input", "effect", "", "the outcome"], rows)
    if found.pairs:
        print(printable("Interactions: " + ", ".join(f"{a} with {b} ({size:.2g})" for a, b, size in found.pairs[:3])))
    print()
