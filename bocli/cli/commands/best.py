"""`bo best`."""

from typing import Annotated

from bocli.cli.messages import say, working
from bocli.cli.options import HERE, CampaignPath, Device, FormatOption, switch
from bocli.cli.tables import is_table, print_rows


def best(
    campaign: CampaignPath = HERE,
    predicted: Annotated[bool, switch("--predicted", "Judge by the model, which sees through noise.")] = False,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Print the best recipe, or the Pareto front with its knee marked."""
    from bocli.study import Study

    study = Study(campaign, device)
    with working("Ranking"):
        found = study.best(predicted=predicted)
    rows = [row | {"knee": "<-" if row.get("knee") else None} for row in found.rows] if is_table(form) else found.rows
    print_rows(found.header, rows, form, study.spec)
    if not rows:
        feasible = "is predicted to be feasible" if predicted else "is feasible"
        say(f"No trial yet {feasible}, has every objective and is at the target fidelity.")
