"""A row of numbers for each label of an input: which one it is, and what is known about it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bocli import defaults
from bocli.errors import refuse
from bocli.space.space import Points

_FORMULAS_AT_A_TIME = 20_000


class Description(NamedTuple):
    """What is known of an input's labels before any trial. Each array has a row for each label."""

    descriptors: Points  # quantities, such as a solvent's polarity or a formula's mean electronegativity
    composition: Points | None = None  # of formulas: the root of each element's fraction


def describe_formulas(formulas: Sequence[str], where: str) -> Description:
    """`where` begins the message about a formula that cannot be read."""
    from bocli.space import chemistry

    parts, faults = [], []
    for start in range(0, len(formulas), _FORMULAS_AT_A_TIME):
        read = []
        for formula in formulas[start : start + _FORMULAS_AT_A_TIME]:
            try:
                read.append(chemistry.atoms(formula))
            except ValueError as error:
                faults.append(f'{where}: cannot read the formula "{formula[:80]}": {error}.')
        if not faults:
            fractions = (counts := chemistry.counts(read)) / counts.sum(axis=1, keepdims=True)
            # The root lets a dopant count for more than its share of the atoms.
            parts.append([chemistry.statistics(fractions).astype("f4"), np.sqrt(fractions).astype("f4")])
    refuse(faults)
    statistics, composition = map(np.concatenate, zip(*parts, strict=True))
    return Description(statistics, composition[:, composition.any(axis=0)])


def describe_elements(labels: Sequence[str]) -> Points:
    """A few properties of each, if all the labels are symbols of elements, and otherwise no columns."""
    if len(labels) > 2 and all(re.fullmatch("[A-Z][a-z]?", label) for label in labels):
        from bocli.space import chemistry

        if chemistry.symbols().keys() >= set(labels):
            return chemistry.properties()[[chemistry.symbols()[label] for label in labels], chemistry.BRIEF]
    return np.zeros((len(labels), 0))


def one_hot(count: int, seen: Points) -> Points:
    """For `count` labels, of which `seen` are the codes in past trials. Among very many, only those get a column."""
    codes: Points = np.arange(count)
    if count > defaults.MOST_INDICATORS:
        tried, uses = np.unique(seen[np.isfinite(seen)], return_counts=True)
        codes = tried[np.argsort(-uses, kind="stable")[: defaults.MOST_INDICATORS]]
    return np.asarray(np.arange(count)[:, None] == codes, dtype="f4")
