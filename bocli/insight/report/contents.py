"""What goes into a campaign's report, and in which order."""

import logging
from contextlib import suppress

from bocli.acquisition.catalog import Turn, build_screening
from bocli.acquisition.state import initial_state
from bocli.errors import Finished
from bocli.insight.explanation import Explanation, explain
from bocli.insight.report.cuts import Cuts
from bocli.insight.report.figure import Section
from bocli.insight.report.front import front_section
from bocli.insight.report.importance import importance_section
from bocli.insight.report.page import render
from bocli.insight.report.parallel import landscape_section
from bocli.insight.report.progress import progress_section
from bocli.insight.report.tables import best_section, outliers_section, trials_section
from bocli.insight.report.trust import trust_section
from bocli.insight.validation import LEAST_POINTS, spot_check
from bocli.ledger.summary import Summary
from bocli.optimize.propose import propose, region_of
from bocli.optimize.scoring import Scorer
from bocli.sources import read_problem
from bocli.store.record import Record
from bocli.store.trial import OBSERVED, Trial
from bocli.study import Study
from bocli.surrogates.models import Models

log = logging.getLogger(__name__)

MOST_MODELLED = 4  # objectives
MOST_UPCOMING = 24


def report(study: Study) -> str:
    record = study.view()
    summary, inputs = Summary.of(levelled := study.levelled(record)), list(record.spec.inputs)
    doubts = summary.outliers
    facts = {"Aim": summary.aim()} | summary.lines()
    sections = [best_section(summary), progress_section(levelled, summary), front_section(summary)]
    if summary.lost:
        facts["Model"] = "not shown while trials.csv differs from what was recorded"
    elif not (names := _worth_modelling(record)):
        facts["Model"] = f"shown once there are {LEAST_POINTS} results"
    else:
        with study.modelling(record) as models:
            log.debug("Explaining the model")
            explanations = [explain(models, name) for name in names]
            doubts = models.outliers
            sections += _model_sections(record, summary, models, explanations)
        inputs = [effect.input for effect in explanations[0].effects]
    sections.insert(1, outliers_section(record.spec, doubts))
    return render(study.name, facts, [*sections, landscape_section(record, inputs), trials_section(record)])


def _worth_modelling(record: Record) -> list[str]:
    results = {name: [t[name] for t in record.results(*OBSERVED) if name in t] for name in record.spec.objectives}
    return [name for name, found in results.items() if len(found) >= LEAST_POINTS and len({*found}) > 1][:MOST_MODELLED]


def _model_sections(record: Record, summary: Summary, models: Models, explanations: list[Explanation]) -> list[Section]:
    centre = summary.choice or record.results(*OBSERVED)[-1]
    cuts = Cuts(models, centre, _upcoming(record, summary, models), _acquisition(models))
    checks = list(filter(None, (spot_check(models.data, each.outcome) for each in explanations)))
    poor = {each.outcome for each in explanations} - {check.name for check in checks if not check.is_poor}
    return [importance_section(record.spec, explanations, poor), *map(cuts.along, explanations), trust_section(checks)]


def _acquisition(models: Models) -> Scorer | None:
    """The score that guides the search, as it stands before any pending trial. None for a search without a model."""
    data = models.data
    if not data.spec.strategy.has_a_model:
        return None
    region = region_of(data.problem, {})
    state = initial_state(models, data.objectives_to_search(), data.trials, region, conditions=data.spec.conditions)
    return Scorer(build_screening(state, Turn(len(data.trials), 0, 1), region.rng), data)


def _upcoming(record: Record, summary: Summary, models: Models) -> list[Trial]:
    """The pending trials, or else those that `bo suggest` would give."""
    if not summary.pending and not summary.finished:
        with suppress(Finished):
            proposal = propose(read_problem(record), min(record.spec.batch_size, MOST_UPCOMING), models=models)
            return [trial | {"trial": "to come"} for trial in proposal.trials]
    return summary.pending[-MOST_UPCOMING:]
