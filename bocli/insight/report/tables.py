"""The trials, listed."""

from operator import attrgetter

from bocli.insight.report.figure import Section
from bocli.insight.report.structures import drawings
from bocli.ledger.display import shown
from bocli.ledger.outliers import Outlier, remarks
from bocli.ledger.recipes import REPLICATES
from bocli.ledger.standing import ranked
from bocli.ledger.summary import Summary
from bocli.spec.schema import Spec
from bocli.store.record import Record
from bocli.store.trial import Trial

MOST_LISTED = 5000


def best_section(summary: Summary) -> Section:
    spec, text = summary.spec, ""
    if summary.knee:
        best = [summary.knee, *(trial for trial in summary.best if trial is not summary.knee)][:10]
        text = f"The Pareto front has {len(summary.best)} trials, of which the knee is listed first."
    else:
        best = ranked(spec, summary.contenders)[:5]
    text = " ".join([text, *summary.failures]).strip()
    if any((count := spec.unused_name(REPLICATES)) in recipe for recipe in best):
        best, text = [{count: 1} | recipe for recipe in best], f"{text} Replicates are averaged."
    header = ["trial", *spec.identity, *spec.results, spec.unused_name(REPLICATES)]
    return Section("Best trials", text.strip(), table=_table(spec, header, best), drawings=drawings(spec, best))


def outliers_section(spec: Spec, found: list[Outlier]) -> Section:
    trials = {outlier.trial["trial"]: outlier.trial for outlier in sorted(found, key=attrgetter("key"))}
    header = ["trial", *spec.identity, *dict.fromkeys(outlier.name for outlier in found), "note"]
    return Section("Results to check", " ".join(remarks(spec, found)), table=_table(spec, header, [*trials.values()]))


def trials_section(record: Record) -> Section:
    text = f"The last {MOST_LISTED:,}; trials.csv has them all." if len(record.trials) > MOST_LISTED else ""
    return Section("All trials", text, table=_table(record.spec, record.header(), record.results()[-MOST_LISTED:]))


def _table(spec: Spec, header: list[str], trials: list[Trial]) -> list[list[str]]:
    names = [name for name in header if any(name in trial for trial in trials)]
    rows = [[shown(name, trial.get(name), spec) for name in names] for trial in trials]
    return [list(map(spec.title, names)), *rows] if rows else []
