"""The commands that show where a campaign stands."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.options import HERE, CampaignPath, Device, Format, FormatOption
from bocli.cli.output import console, print_rows, printable, resolve, say, working

if TYPE_CHECKING:
    from bocli.ledger.summary import Summary


def status(
    campaign: CampaignPath = HERE,
    form: Annotated[Format | None, typer.Option("--format", help="Text, unless csv or json is asked for.")] = None,
) -> None:
    """How it is going, and what to do next."""
    from bocli.books import Books
    from bocli.ledger.summary import Summary, progress

    books = Books(campaign)
    summary = Summary.of(books.read())
    if form in (Format.CSV, Format.JSON):
        facts = {
            "trials": sum(summary.counts.values()),
            **summary.counts,
            "charged": summary.charged,
            "cost": summary.spent,
        }
        facts |= {f"cost_{level}": cost for level, (_, cost) in summary.by_level.items()}
        row = facts | {
            "best": (summary.knee or next(iter(summary.best), {})).get("trial"),
            "finished": summary.finished,
            "lost": summary.lost,
        }
        print_rows(list(row), [row], form)
        return
    lines = {
        "Campaign": f"{books.folder.resolve().name}: {summary.aim()}",
        **summary.lines(),
        "Next": _next_step(summary, campaign),
    }
    if not sys.stdout.isatty():
        print("\n".join(f"{title:10}{printable(text)}" for title, text in lines.items()))
        return
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    for title, text in lines.items():
        grid.add_row(title, printable(text), style="red" if title == "Lost" else None)
    console().print(grid)
    if len(summary.contenders) > 2:
        curve = dict(
            zip((t["trial"] for t in summary.contenders), progress(summary.spec, summary.contenders), strict=True)
        )
        title = (
            "share of today's hypervolume" if summary.knee else f"best {summary.spec.title(*summary.spec.objectives)}"
        )
        print(terminal_plot(f"{title}, by trial", {"": curve}))


def _next_step(summary: "Summary", campaign: Path) -> str:
    spec, where = summary.spec, "" if campaign == HERE else f" {shlex.quote(str(campaign))}"
    runs = spec.evaluation(spec.target).command or spec.evaluation(spec.target).python
    if summary.lost:
        return f"`bo restore{where}`"
    if summary.pending and not runs:
        record = f"`bo observe{where} -t {summary.pending[0]['trial']} {shlex.quote(spec.measured[0])}=VALUE`"
        return f"record results with {record}, or withdraw trials with `bo cancel`"
    if summary.finished and not summary.pending:
        return f"finished: {summary.finished}. See `bo best{where}` and `bo report{where}`"
    return f"`bo run{where}`" if runs else f"`bo suggest{where}`"


def terminal_plot(title: str, lines: dict[str, dict[int, float]], height: int = 11) -> str:
    """Values by trial."""
    import plotext

    figure, last = plotext.figure, max(max(line) for line in lines.values())
    figure.clear()
    if len(lines) == 1 or not sys.stdout.isatty():
        figure.theme("colorless")
    figure.plot_size(min(console().width, 72), height)
    for name, line in lines.items():
        numbers = [*list(line)[:: len(line) // 300 + 1], max(line)]
        signal = figure.signal(numbers, [line[number] for number in numbers]).lines()
        figure.draw(signal.label(name) if len(lines) > 1 else signal)
    figure.title(printable(title))
    figure.ruler("x").ticks(sorted({max(1, last * part // 4) for part in range(5)}))
    drawn = str(figure.build()).rstrip()
    return "\n" + (drawn if sys.stdout.isatty() else str(plotext.uncolorize(drawn)))


def trials(
    campaign: CampaignPath = HERE,
    status: Annotated[
        list[str] | None, typer.Option(help="Only pending, partial, completed, failed or cancelled ones.")
    ] = None,
    form: FormatOption = None,
) -> None:
    """Print the trials."""
    from bocli.books import Books

    books = Books(campaign)
    found = books.trials(status or ())
    print_rows(found.header, found.rows, form, books.spec)
    if not found.rows and resolve(form) == Format.TABLE:
        say("There are none.")


def best(
    campaign: CampaignPath = HERE,
    predicted: Annotated[
        bool, typer.Option("--predicted", help="Rank by the model, which sees through noise.")
    ] = False,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Print the best trial, or the Pareto front with its knee marked."""
    from bocli.books import Books

    books = Books(campaign, device)
    with working("Ranking"):
        found = books.best(predicted=predicted)
    rows = (
        [row | {"knee": "<-" if row.get("knee") else None} for row in found.rows]
        if resolve(form) == Format.TABLE
        else found.rows
    )
    print_rows(found.header, rows, form, books.spec)
    if not rows:
        say("No trial yet is feasible, has every objective and is at the target fidelity.")
