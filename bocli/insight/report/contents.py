"""What goes into a campaign's report, and in which order."""

import logging
from contextlib import suppress

from bocli.books import Books
from bocli.errors import Finished
from bocli.insight.explanation import Explanation, explain
from bocli.insight.report.cuts import Cuts
from bocli.insight.report.figure import Section
from bocli.insight.report.front import front_section
from bocli.insight.report.importance import importance_section
from bocli.insight.report.page import render
from bocli.insight.report.parallel import landscape_section
from bocli.insight.report.progress import progress_section
from bocli.insight.report.tables import best_section, trials_section
from bocli.insight.report.trust import trust_section
from bocli.insight.validation import LEAST_POINTS, spot_check
from bocli.ledger.summary import Summary
from bocli.models.beliefs import Beliefs
from bocli.search.batch import worth_of
from bocli.search.propose import propose
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, Trial

log = logging.getLogger(__name__)

MOST_MODELLED = 4  # objectives
MOST_UPCOMING = 24


def report(books: Books) -> str:
    record = books.view()
    summary, inputs = Summary.of(record), list(record.spec.inputs)
    facts = {"Aim": summary.aim()} | summary.lines()
    sections = [best_section(summary), progress_section(record, summary), front_section(summary)]
    if summary.lost:
        facts["Model"] = "not shown while trials.csv differs from what was recorded"
    elif not (names := _worth_modelling(record)):
        facts["Model"] = f"shown once there are {LEAST_POINTS} results"
    else:
        with books.believing(record) as beliefs:
            log.debug("Explaining the model")
            explanations = [explain(beliefs, name) for name in names]
            sections += _model_sections(record, summary, beliefs, explanations)
        inputs = [effect.input for effect in explanations[0].effects]
    return render(books.name, facts, [*sections, landscape_section(record, inputs), trials_section(record)])


def _worth_modelling(record: Record) -> list[str]:
    results = {name: [t[name] for t in record.rows(*OBSERVED) if name in t] for name in record.spec.objectives}
    return [name for name, found in results.items() if len(found) >= LEAST_POINTS and len({*found}) > 1][:MOST_MODELLED]


def _model_sections(
    record: Record, summary: Summary, beliefs: Beliefs, explanations: list[Explanation]
) -> list[Section]:
    centre = summary.choice or record.rows(*OBSERVED)[-1]
    cuts = Cuts(beliefs, centre, _upcoming(record, summary, beliefs), worth_of(record, beliefs))
    checks = list(filter(None, (spot_check(beliefs, each.outcome) for each in explanations)))
    poor = {each.outcome for each in explanations} - {check.name for check in checks if not check.is_poor}
    return [importance_section(record.spec, explanations, poor), *map(cuts.along, explanations), trust_section(checks)]


def _upcoming(record: Record, summary: Summary, beliefs: Beliefs) -> list[Trial]:
    """The pending trials, or else those that `bo suggest` would give."""
    if not summary.pending and not summary.finished:
        with suppress(Finished):
            proposal = propose(record, min(record.spec.batch_size, MOST_UPCOMING), beliefs=beliefs)
            return [trial | {"trial": "to come"} for trial in proposal.trials]
    return summary.pending[-MOST_UPCOMING:]
