"""`bo status`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import HERE, CampaignPath, Format, command_line
from bocli.cli.plot import terminal_plot
from bocli.cli.tables import print_facts, print_rows

if TYPE_CHECKING:
    from bocli.ledger.summary import Summary


def status(
    campaign: CampaignPath = HERE,
    form: Annotated[Format | None, typer.Option("--format", help="Text, unless csv or json is asked for.")] = None,
) -> None:
    """How it is going, and what to do next."""
    from bocli.ledger import differences, outliers
    from bocli.ledger.progress import measure_of_progress, progress
    from bocli.ledger.summary import Summary
    from bocli.study import Study

    study = Study(campaign)
    summary = Summary.of(study.levelled(record := study.read()))
    for remark in (*differences.remarks(record), *outliers.remarks(record.spec, summary.outliers), *summary.failures):
        say(remark, style="yellow")
    if form in (Format.CSV, Format.JSON):
        print_rows(list(facts := summary.facts()), [facts], form)
        return
    heading = {"Campaign": f"{study.name}: {summary.aim()}"}
    print_facts(heading | summary.lines() | {"Next": _next_step(summary, campaign)})
    if sys.stdout.isatty() and len(trials := summary.contenders) > 2:
        curve = dict(zip((trial["trial"] for trial in trials), progress(summary.spec, trials), strict=True))
        print(terminal_plot(f"{measure_of_progress(summary.spec)}, by trial", {"": curve}))


def _next_step(summary: "Summary", campaign: Path) -> str:
    def bo(command: str, *words: object) -> str:
        return command_line(command, campaign, *words)

    spec = summary.spec
    runs = spec.evaluation(spec.target).is_given
    if summary.lost:
        return bo("restore")
    if summary.pending and not runs:
        observe = bo("observe", "-t", summary.pending[0]["trial"], f"{spec.measured[0]}=VALUE")
        return f"record results with {observe}, or withdraw trials with `bo cancel`"
    if summary.finished and not summary.pending:
        return f"finished: {summary.finished}. See {bo('best')} and {bo('report')}"
    return bo("run" if runs else "suggest")
