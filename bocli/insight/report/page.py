"""Gathering the sections that apply, and writing them as one page."""

import logging
from contextlib import suppress
from importlib.resources import files

from jinja2 import Environment

from bocli.books import Books
from bocli.errors import Finished
from bocli.insight.explanation import explain
from bocli.insight.report import model, results
from bocli.insight.report.figure import PALETTE, Figure, Section, band, scatter, titled
from bocli.insight.validation import LEAST_POINTS, cross_validate
from bocli.ledger.summary import Summary
from bocli.models.beliefs import Beliefs
from bocli.search.batch import worth_of
from bocli.search.propose import propose
from bocli.store import cells
from bocli.store.columns import Trial
from bocli.store.record import Record

log = logging.getLogger(__name__)

MOST_MODELLED = 4  # objectives
MOST_LISTED = 5000  # trials


def report(books: Books) -> str:
    record = books.view()
    spec, summary = record.spec, Summary.of(record)
    sections = [
        results.best_section(summary),
        results.progress_section(record, summary),
        results.front_section(summary),
    ]
    inputs, done = list(spec.inputs), record.rows("completed", "partial")
    names = [
        name
        for name in spec.objectives
        if len(values := [t[name] for t in done if name in t]) >= LEAST_POINTS and len(set(values)) > 1
    ]
    modelled: list[Section | None] = []
    if names and not summary.lost:
        with books.believing(record) as beliefs:
            modelled, inputs = _model_sections(books, record, summary, beliefs, names[:MOST_MODELLED])
    sections += [*modelled, results.landscape_section(record, inputs)]
    if rows := record.rows():
        text = f"The last {MOST_LISTED:,}; trials.csv has them all." * (len(rows) > MOST_LISTED)
        sections.append(Section("All trials", text, table=results.table(spec, record.header(), rows[-MOST_LISTED:])))
    facts = {"Aim": summary.aim()} | summary.lines()
    if not modelled:
        facts["Model"] = (
            f"shown once there are {LEAST_POINTS} results" if not summary.lost else "not shown while results are lost"
        )
    return render(books.folder.resolve().name, facts, list(filter(None, sections)))


def _model_sections(
    books: Books, record: Record, summary: Summary, beliefs: Beliefs, names: list[str]
) -> tuple[list[Section | None], list[str]]:
    upcoming = summary.pending[-24:]
    if not upcoming and not summary.finished:
        with suppress(Finished):
            upcoming = [
                trial | {"trial": "to come"}
                for trial in propose(record, min(record.spec.batch_size, 24), {}, None, books.device).trials
            ]
    centre = summary.knee or next(iter(summary.best), None) or record.rows("completed", "partial")[-1]
    cuts = model.Cuts(beliefs, centre, upcoming, worth_of(record, beliefs))
    log.debug("Explaining the model")
    explanations = [explain(beliefs, name) for name in names]
    checks = list(filter(None, (cross_validate(beliefs, name) for name in names)))
    poor = set(names) - {check.name for check in checks if not check.is_poor}
    sections = [
        model.importance_section(beliefs, explanations, poor),
        *map(cuts.along, explanations),
        model.trust_section(checks),
    ]
    return sections, [effect.input for effect in explanations[0].effects]


def replay_report(name: str, measure: str, summary: list[Trial], curves: list[Trial]) -> str:
    figures = []
    for column, title in {"best": measure, "regret": "regret", "top_found": "share of the best 5% found"}.items():
        data = []
        for index, strategy in enumerate(row["strategy"] for row in summary):
            rows, colour = (
                [row for row in curves if row["strategy"] == strategy and f"{column}_low" in row],
                PALETTE[index % len(PALETTE)],
            )
            x, mean, low, high = (
                [row[key] for row in rows] for key in ("trial", column, f"{column}_low", f"{column}_high")
            )
            data += [
                band(x, low, high, colour) | {"showlegend": False},
                scatter(strategy, x, mean, "lines", line={"color": colour}),
            ] * bool(rows)
        figures += [Figure(title, data, {"xaxis": titled("trial"), "yaxis": titled(title)})] * bool(data)
    header = list(dict.fromkeys(key for row in summary for key in row))
    table = [header, *([cells.text(row.get(key)) for key in header] for row in summary)]
    return render(
        f"{name}: replays", {}, [Section("Strategies", "Means over seeds, with 90% intervals.", figures, table)]
    )


def render(title: str, facts: dict[str, str], sections: list[Section]) -> str:
    template = Environment(autoescape=True).from_string(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    )
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    figures = [
        {"title": figure.title, "data": figure.data, "layout": figure.layout}
        for section in sections
        for figure in section.figures
    ]
    return template.render(
        title=title,
        facts=facts,
        sections=sections,
        figures=figures,
        plotly=plotly,
        now=cells.now(),
    )
