"""A row of numbers for each label of an input: which one it is, and what is known about it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bocli import defaults
from bocli.errors import refuse
from bocli.space.molecules import PLAIN, Features, similarities
from bocli.space.space import Points

_FORMULAS_AT_A_TIME = 20_000


class Description(NamedTuple):
    """What is known of an input's labels before any trial. Each array has a row for each label."""

    descriptors: Points  # quantities, such as a solvent's polarity or a formula's mean electronegativity
    composition: Points | None = None  # of formulas: the root of each element's fraction
    molecules: Features | None = None
    names: Sequence[str] = ()  # of the descriptors, if they have names that say something
    leading: int = 0  # how many of a molecule's descriptors come first, as the user's own or as those that all know

    def with_given(self, rows: list[list[float]], names: list[str]) -> "Description":
        """With the user's own descriptors."""
        if self.composition is not None:
            return self._replace(descriptors=np.column_stack([self.descriptors, rows]))
        descriptors, leading = np.column_stack([rows, self.descriptors]), len(names) + self.leading
        return self._replace(descriptors=descriptors, names=[*names, *self.names], leading=leading)


def describe_molecules(found: Features, names: Sequence[str]) -> Description:
    """Without the descriptors that hardly vary, or that say nearly the same as an earlier one."""
    sample = found.descriptors[:: len(found.sizes) // defaults.MOLECULES_TO_CHOOSE_BY + 1]
    usual = np.nanmedian(np.where(np.isnan(sample).all(axis=0), 0, sample), axis=0)
    sample, kept = np.where(np.isnan(sample), usual, sample), list[int]()
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in sample.T]).astype(float)
    ranks -= ranks.mean(axis=0)
    ranks /= np.linalg.norm(ranks, axis=0).clip(1e-12)
    alike = abs(ranks.T @ ranks) > defaults.ALIKE_DESCRIPTORS
    for column in np.flatnonzero((sample != usual).mean(axis=0) > defaults.RARE_DESCRIPTOR).tolist():
        kept += [column] * (not alike[column, kept].any())
    kept = kept[: max(defaults.DESCRIPTORS_FOR_EACH_MOLECULE * len(sample), sum(column < PLAIN for column in kept))]
    descriptors = np.where(np.isnan(chosen := found.descriptors[:, kept]), usual[kept], chosen).astype("f4", copy=False)
    rest = found._replace(descriptors=descriptors)
    return Description(
        descriptors, None, rest, [names[column] for column in kept], sum(column < PLAIN for column in kept)
    )


def by_fragments(found: Features, seen: Points) -> Points:
    """Coordinates from 0 to 1, between which distances are those of the min-max kernel (Nyström's method).

    They are nearly exact to the landmarks, which are all of a few molecules, and among many those that were tried.
    """
    landmarks: Points = np.arange(len(found.sizes))
    if len(landmarks) > defaults.MOST_LANDMARKS:
        tried = np.array(list(dict.fromkeys(seen[np.isfinite(seen)][::-1].tolist())) or [0], dtype=int)
        landmarks = tried[: defaults.MOST_LANDMARKS]
    to_landmarks = similarities(found, landmarks)
    values, vectors = np.linalg.eigh(to_landmarks[landmarks].astype(float))
    inverse_root = (vectors / np.sqrt(values.clip(1e-3))) @ vectors.T
    within = to_landmarks @ inverse_root.astype("f4")
    return np.column_stack([within, np.sqrt((1 - (within**2).sum(axis=1)).clip(0))]).clip(0, 1)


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
