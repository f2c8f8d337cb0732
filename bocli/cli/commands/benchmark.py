"""`bo benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bocli.cli.messages import say, working
from bocli.cli.options import HERE, CampaignPath, Device, FormatOption, comma_separated
from bocli.cli.plot import terminal_plot
from bocli.cli.tables import is_table, print_rows, print_table
from bocli.errors import InputError


def benchmark(
    campaign: CampaignPath = HERE,
    strategy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Such as forest, ucb or forest+ucb. Repeat it to compare.",
            show_default="the campaign's",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Replays of each strategy.")] = 5,
    trials: Annotated[int | None, typer.Option(min=1, help="In each replay.", show_default="the budget, or 40")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FOLDER", help="Write the curves and their plots here.")
    ] = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Replay strategies on a measured pool or a cheap evaluation, beside random search."""
    from bocli.insight.replay.factors import curve_rows, summary_rows
    from bocli.insight.replay.play import replay
    from bocli.insight.report.replays import replay_report
    from bocli.store import delimited
    from bocli.study import Study

    study = Study(campaign, device)
    spec = study.spec
    if output and output.exists() and not output.is_dir():
        raise InputError(f"--output: {output} is not a folder.")
    with working():
        results = replay(
            spec, comma_separated(strategy) or ["campaign"], seeds, trials or spec.budget.trials or 40, device
        )
    curves = curve_rows(results)
    summary = summary_rows(results, curves)
    header = list(dict.fromkeys(key for row in summary for key in row))
    if is_table(form):
        _draw([name for name in header if f"{name}_low" in header], summary, curves)
    else:
        print_rows(header, summary, form)
    if output:
        output.mkdir(parents=True, exist_ok=True)
        (output / "curves.csv").write_bytes(delimited.encode(list(curves[-1]), curves))
        (output / "benchmark.html").write_text(replay_report(study, header, summary, curves), encoding="utf-8")
        say(f"Wrote curves.csv and benchmark.html in {output}.")


def _draw(measures: list[str], summary: list[dict[str, Any]], curves: list[dict[str, Any]]) -> None:
    def spans(row: dict[str, Any]) -> dict[str, str]:
        known = (name for name in measures if f"{name}_low" in row)
        return {name: f"{row[name]:.3g} ({row[f'{name}_low']:.3g} to {row[f'{name}_high']:.3g})" for name in known}

    print_table(["strategy", *measures], [row | spans(row) for row in summary])
    lines: dict[str, dict[int, float]] = {}
    for row in curves:
        lines.setdefault(row["strategy"], {})[row["trial"]] = row["regret"]
    print(terminal_plot("mean regret, by trial", lines, height=16))
