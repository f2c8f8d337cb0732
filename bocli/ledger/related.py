"""The results of the campaigns under `learn_from`, in this campaign's terms."""

from dataclasses import dataclass

from bocli.errors import InputError
from bocli.spec.load import load, locate
from bocli.spec.outcomes import Outcome
from bocli.spec.schema import Spec
from bocli.store.reading import read
from bocli.store.trial import OBSERVED, Trial
from bocli.words import fold, listing


@dataclass(frozen=True)
class Related:
    inputs: set[str]  # those that both campaigns have
    results: dict[str, Outcome]  # by our names, as the other campaign declares them
    trials: list[Trial]


def read_related(spec: Spec) -> list[Related]:
    related = []
    for index, path in enumerate(spec.learn_from):
        try:
            related.append(_translate(spec, load(locate(spec.folder / path))))
        except InputError as error:
            raise InputError(f"{spec.where('learn_from', index)}: {path}: {error}") from None
    return related


def _translate(ours: Spec, theirs: Spec) -> Related:
    """Names match whatever their case. A lone objective matches a lone objective whatever its name."""
    if ours.folder.samefile(theirs.folder):
        raise InputError("is this campaign itself. Remove it.")
    named = {fold(name): name for name in (*theirs.inputs, *theirs.results)}
    names = {name: named[fold(name)] for name in (*ours.inputs, *ours.results) if fold(name) in named}
    if len(ours.objectives) == len(theirs.objectives) == 1:
        names.setdefault(*ours.objectives, *theirs.objectives)
    inputs = {
        name
        for name, parameter in ours.inputs.items()
        if (other := theirs.inputs.get(names.get(name, ""))) and other.is_label == parameter.is_label
    }
    results = {name: theirs.results[names[name]] for name in ours.results if names.get(name) in theirs.results}
    if not inputs:
        raise InputError(f"has none of this campaign's parameters, only {listing(theirs.inputs)}.")
    if not results:
        raise InputError(f"has none of this campaign's outcomes, only {listing(theirs.results)}.")
    trials = [
        {name: trial[names[name]] for name in (*inputs, *results) if names[name] in trial}
        for trial in read(theirs).results(*OBSERVED)
        if trial.get("fidelity") == theirs.target
    ]
    return Related(inputs, results, trials)
