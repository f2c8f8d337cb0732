"""benchmark.html: the curves of replayed strategies."""

from itertools import cycle

from bocli.insight.report.figure import PALETTE, Figure, Section, band, column, scatter, titled
from bocli.insight.report.page import render
from bocli.store import cells
from bocli.store.trial import Trial
from bocli.study import Study


def replay_report(study: Study, header: list[str], summary: list[Trial], curves: list[Trial]) -> str:
    spec, figures = study.spec, []
    best = f"best {spec.title(*spec.objectives)}" if len(spec.objectives) == 1 else "hypervolume"
    for name, title in {"best": best, "regret": "regret", "top_found": "share of the best 5% found"}.items():
        data = []
        for strategy, colour in zip(column(summary, "strategy"), cycle(PALETTE)):
            if rows := [row for row in curves if row["strategy"] == strategy and f"{name}_low" in row]:
                x, mean, low, high = (column(rows, key) for key in ("trial", name, f"{name}_low", f"{name}_high"))
                data.append(band(x, low, high, colour) | {"showlegend": False})
                data.append(scatter(strategy, x, mean, "lines", line={"color": colour}))
        if data:
            figures.append(Figure(title, data, {"xaxis": titled("trial"), "yaxis": titled(title)}))
    table = [header, *([cells.text(row.get(key)) for key in header] for row in summary)]
    section = Section("Strategies", "Means over seeds, with 90% intervals.", figures, table)
    return render(f"{study.name}: replays", {}, [section])
