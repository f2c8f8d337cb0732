"""The commands that question the model."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from bocli.cli.options import HERE, CampaignPath, Device, Format, FormatOption, Rename, Sheet, pairs
from bocli.cli.output import console, print_rows, print_table, printable, resolve, say, working
from bocli.errors import InputError, hint

if TYPE_CHECKING:
    from bocli.insight.explanation import Explanation
    from bocli.spec.schema import Spec

Outcomes = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Which outcome.", show_default="the objectives")
]
Export = StrEnum("Export", ["python", "latex"])


def predict(
    file: Annotated[
        Path, typer.Option("-f", "--file", metavar="TABLE", help="A table of settings; - is standard input.")
    ],
    campaign: CampaignPath = HERE,
    rename: Rename = None,
    sheet: Sheet = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Print a table with the model's predictions added."""
    from bocli.books import Books
    from bocli.ledger.intake import expected_names
    from bocli.store.table import read_table

    books = Books(campaign, device)
    table = read_table(file, [*expected_names(books.spec), *pairs(rename)], sheet)
    table.rename(pairs(rename))
    with working("Starting"):
        found = books.predict(table)
    print_rows(found.header, found.rows, form, books.spec)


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
    from bocli.books import Books
    from bocli.insight import validation
    from bocli.spec.execution import SurrogateName

    books = Books(campaign, device)
    spec, rows = books.spec, list[dict[str, Any]]()
    surrogates: list[Any] = ",".join(surrogate or [spec.strategy.surrogate]).split(",")
    for name in (name for name in surrogates if name not in get_args(SurrogateName)):
        raise InputError(f'--surrogate: there is no surrogate "{name}". {hint(name, get_args(SurrogateName))}')
    with working("Starting"), books.believing(books.read()) as beliefs:
        for name in validation.outcome_names(spec, outcome or list(spec.results)):
            for each in dict.fromkeys(
                s if not spec.results[name].is_binary else "auto" for s in surrogates
            ):  # all share one classifier
                if check := validation.cross_validate(beliefs, name, folds, each):
                    scores = {
                        key: float(f"{v:.4g}") if isinstance(v, float) else v
                        for key, v in check.scores().items()
                        if math.isfinite(v)
                    }
                    rows.append(
                        {
                            "outcome": name,
                            "surrogate": each,
                            "trials": len(check.trials),
                            **scores,
                            "verdict": check.verdict(),
                        }
                    )
    if not rows:
        raise InputError(
            f"cross-validation needs results at {validation.LEAST_POINTS} points or more, at the target fidelity."
        )
    header = [*dict.fromkeys(key for row in rows for key in row if key != "verdict")]
    print_rows(header + ["verdict"] * (resolve(form) != Format.TABLE), rows, form)
    for name in dict.fromkeys(row["outcome"] for row in rows):
        rivals = [row for row in rows if row["outcome"] == name]
        best = max(rivals, key=lambda row: row.get("r2", -math.inf))
        say(f"{name}: {best['surrogate']}{' does best here, and' * (len(rivals) > 1)} {best['verdict']}.")


def explain(
    campaign: CampaignPath = HERE,
    trial: Annotated[int | None, typer.Option("-t", "--trial", help="Explain this trial or suggestion alone.")] = None,
    outcome: Outcomes = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Show which inputs matter, and in which direction."""
    from bocli.books import Books
    from bocli.insight import explanation, validation

    books = Books(campaign, device)
    record = books.read()
    if trial is not None and trial not in record.trials:
        raise InputError(f"there is no trial {trial}. `bo trials` lists them.")
    spec, row = record.spec, None if trial is None else record.trials[trial]
    with working("Starting"), books.believing(record, [row] if row else []) as beliefs:
        names = list(filter(beliefs.has_lessons, validation.outcome_names(spec, outcome)))
        found = [explanation.explain(beliefs, name, row) for name in names]
        checks = [validation.cross_validate(beliefs, name) for name in names]
    if not names:
        raise InputError("that outcome has too few different results to explain.")
    if resolve(form) == Format.TABLE:
        for each in found:
            _draw(spec, each, row)
    else:
        rows = []
        for each in found:
            for effect in each.effects:
                partner = next(
                    ((b if a == effect.input else a, size) for a, b, size in each.pairs if effect.input in (a, b)),
                    (None, None),
                )
                own = {"value": row.get(effect.input), "shap": effect.size} if row else {}
                rows.append(
                    {
                        "outcome": each.outcome,
                        "input": effect.input,
                        "importance": abs(effect.size),
                        **own,
                        "direction": effect.direction,
                        "interacts_with": partner[0],
                        "interaction": partner[1],
                    }
                )
        print_rows(list(rows[0]), rows, form)
    for name, check in zip(names, checks, strict=True):
        if not check or check.is_poor:
            why = (
                f"on held-out trials it {check.verdict().partition(';')[0]}"
                if check
                else "it has too few trials to be checked"
            )
            say(f"The model of {name} is too poor to be believed yet: {why}.", style="yellow")


def _draw(spec: "Spec", found: "Explanation", trial: dict[str, Any] | None) -> None:
    from bocli.ledger.summary import shown

    title, largest = spec.title(found.outcome), max(abs(effect.size) for effect in found.effects) or 1
    total = found.usual + sum(effect.size for effect in found.effects)
    heading = (
        f"Trial {trial['trial']}: {title} is predicted as {total:.4g}, where {found.usual:.4g} is usual"
        if trial
        else f"What {title} depends on"
    )
    console().print(printable(heading), style="bold")
    rows = [
        {
            "input": e.input,
            "value": trial and shown(e.input, trial.get(e.input), spec),
            "effect": float(f"{e.size:.3g}"),
            "": "█" * round(20 * abs(e.size) / largest),
            "the outcome": e.direction,
        }
        for e in found.effects[:20]
    ]
    print_table(["input", "value", "effect", ""] if trial else ["input", "effect", "", "the outcome"], rows)
    print(
        printable("Interactions: " + ", ".join(f"{a} with {b} ({size:.2g})" for a, b, size in found.pairs[:3])) + "\n"
        if found.pairs
        else ""
    )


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
    from bocli.books import Books
    from bocli.insight.formula import fit_formulas, recommended
    from bocli.insight.validation import outcome_names

    books = Books(campaign, "cpu")
    name = outcome_names(books.spec, [outcome] if outcome else None)[0]
    with working("Starting"), books.believing(books.read()) as beliefs:
        front = fit_formulas(beliefs, name, effort)
    chosen = [front[0], *(formula for formula in front if formula.size <= size)][-1] if size else recommended(front)
    if export:
        print(chosen.python(name).rstrip() if export == Export.python else chosen.latex())
        return
    errors = ({"rmse": f.error, "held_out_rmse": f.held_out_error, "held_out_r2": f.held_out_r2} for f in front)
    rows: list[dict[str, Any]] = [
        {
            "size": f.size,
            **{key: float(f"{value:.4g}") for key, value in error.items()},
            "of_logs": int(f.on_logs),
            "chosen": int(f is chosen),
            "formula": f.expression.text,
        }
        for f, error in zip(front, errors, strict=True)
    ]
    if resolve(form) != Format.TABLE:
        print_rows(list(rows[0]), rows, form)
        return
    print(f"  {'size':>4} {'RMSE':>10} {'held out':>10} {'R²':>7}  {printable(name)} =")  # unwrapped, for pasting
    for row in rows:
        errors_of = f"{row['rmse']:10.4g} {row['held_out_rmse']:10.4g} {row['held_out_r2']:7.3f}"
        print(f"{' *'[row['chosen']]} {row['size']:4} {errors_of}  {printable(row['formula'])}")
    logs = " Errors are of natural logarithms." * chosen.on_logs
    say(f"\n* is the shortest that does about as well as any on the held-out quarter of the points.{logs}", style="dim")


def report(
    campaign: CampaignPath = HERE,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Where to write it.", show_default="report.html in the campaign"),
    ] = None,
    device: Device = None,
) -> None:
    """Write one HTML file with the results, the model and the figures."""
    from bocli.books import Books
    from bocli.insight.report import page
    from bocli.store.sharing import replace_bytes

    books = Books(campaign, device)
    if (output := output or books.folder / "report.html").suffix not in (".html", ".htm") or not output.parent.is_dir():
        raise InputError(f"--output: {output} is not an .html file in a folder that exists.")
    with working("Starting"):
        replace_bytes(output, page.report(books).encode())
    say(f"Wrote {output}.")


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
    from bocli.books import Books
    from bocli.cli.view import terminal_plot
    from bocli.insight.factors import curve_rows, summary_rows
    from bocli.insight.replay import replay
    from bocli.insight.report.page import replay_report
    from bocli.store import delimited

    books = Books(campaign, device)
    spec = books.spec
    if output and output.exists() and not output.is_dir():
        raise InputError(f"--output: {output} is not a folder.")
    with working("Starting"):
        results = replay(
            spec, ",".join(strategy or ["campaign"]).split(","), seeds, trials or spec.budget.trials or 40, device
        )
    summary, curves = summary_rows(results), curve_rows(results)
    header = list(dict.fromkeys(key for row in summary for key in row))
    measure = f"best {spec.title(*spec.objectives)}" if len(spec.objectives) == 1 else "hypervolume"
    if resolve(form) == Format.TABLE:
        names = [name for name in header if f"{name}_low" in header]
        spans = [
            {n: f"{row[n]:.3g} ({row[f'{n}_low']:.3g} to {row[f'{n}_high']:.3g})" for n in names if f"{n}_low" in row}
            for row in summary
        ]
        print_table(["strategy", *names], [row | span for row, span in zip(summary, spans, strict=True)])
        lines = {
            words: {row["trial"]: row["regret"] for row in curves if row["strategy"] == words} for words in results
        }
        print(terminal_plot("mean regret, by trial", lines, height=16))
    else:
        print_rows(header, summary, form)
    if output:
        output.mkdir(parents=True, exist_ok=True)
        (output / "curves.csv").write_text(delimited.write(list(curves[-1]), curves), encoding="utf-8")
        (output / "benchmark.html").write_text(
            replay_report(books.folder.resolve().name, measure, summary, curves), encoding="utf-8"
        )
        say(f"Wrote curves.csv and benchmark.html in {output}.")
