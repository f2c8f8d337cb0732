"""Points as the features that a model sees, in the unit cube, and back."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bocli import defaults
from bocli.errors import InputError
from bocli.space.labels import Description
from bocli.space.scales import LabelScale, NumberScale
from bocli.space.space import Mask, Points, SearchSpace


class Blend(NamedTuple):
    """Features that are computed from all the parts of a mixture."""

    parts: set[str]
    width: int
    compute: Callable[[Points], Points]


class Encoder:
    """The columns of each input in turn, and then those of the blends."""

    def __init__(self, space: SearchSpace, descriptions: Mapping[str, Description], seen: Points) -> None:
        """`seen` are the points of past trials, which may lie outside today's bounds."""
        self.space, self.scales = space, dict[str, NumberScale | LabelScale]()
        for name, index in space.index.items():
            if name not in space.labels:
                self.scales[name] = NumberScale(space, name, seen[:, index])
            elif space.labels[name]:  # which a condition lacks until one has been recorded
                self.scales[name] = LabelScale(descriptions[name], seen[:, index])
        self.blends = [blend for name in space.spec.mixtures if (blend := _blend(space, name))]
        edges = pairwise(accumulate((len(scale.ordered) for scale in self.scales.values()), initial=0))
        self.columns = {name: slice(*ends) for name, ends in zip(self.scales, edges, strict=True)}
        kinds = [*(scale.ordered for scale in self.scales.values()), *(np.ones(b.width, bool) for b in self.blends)]
        self.ordered = np.concatenate(kinds)  # whether a column is a quantity, or else says which label it is
        self.groups = np.concatenate(list(map(_starts_a_group, kinds))).cumsum() - 1  # which share a length scale

    def encode(self, points: Points) -> Points:
        own = [scale.encode(points[:, self.space.index[name]]) for name, scale in self.scales.items()]
        return np.column_stack([*own, *(blend.compute(points) for blend in self.blends)]).astype(float, copy=False)

    def decode(self, features: Points, names: Iterable[str], *, declared: bool = False) -> Points:
        """Points with the inputs among `names`, not rounded to their steps, and NaN for all else.

        With `declared`, a label is one of today's `values`, and not one that only past trials have.
        """
        points = np.full((len(features), len(self.space.names) + 1), np.nan)
        for name in self.scales.keys() & names:
            scale, own, index = self.scales[name], features[:, self.columns[name]], self.space.index[name]
            if declared and isinstance(scale, LabelScale):
                points[:, index] = scale.decode(own, len(self.space.spec.inputs[name].values) or None)
            else:
                points[:, index] = scale.decode(own)
        return points

    def columns_within(self, inputs: Collection[str]) -> Mask:
        """Those that depend on these inputs alone."""
        own = [np.full(len(scale.ordered), name in inputs) for name, scale in self.scales.items()]
        return np.concatenate([*own, *(np.full(blend.width, blend.parts <= {*inputs}) for blend in self.blends)])


def _starts_a_group(ordered: Mask) -> Mask:
    """A few labels each get a length scale, so that the model can learn which are alike. Many share one."""
    return np.asarray(ordered | ((~ordered).sum() <= defaults.FEW_LABELS) | (np.arange(len(ordered)) == 0))


def _blend(space: SearchSpace, name: str) -> Blend | None:
    """How the elements of a mixture differ, such as in size. Means of their properties add nothing to a few parts."""
    mixture = space.spec.mixtures[name]
    mapped = [formula for part, formula in mixture.parts.items() if formula != part]
    if not mapped and not all(re.fullmatch(r"[A-Z(][A-Za-z\d.()]*", part) for part in mixture.parts):
        return None
    from bocli.space import chemistry

    if not mapped and not all(map(chemistry.is_formula, mixture.parts)):
        return None
    read = []
    for part, formula in mixture.parts.items():
        try:
            read.append(chemistry.atoms(formula))
        except ValueError as error:
            where = space.spec.where("mixtures", name, "parts", part)
            raise InputError(f'{where}: cannot read the formula "{formula}": {error}.') from None
    columns, counts = [space.index[part] for part in mixture.parts], chemistry.counts(read)

    def features(amounts: Points) -> Points:
        atoms = np.nan_to_num(amounts).clip(0) @ counts
        return chemistry.moments(atoms / atoms.sum(axis=1, keepdims=True).clip(1e-12), chemistry.BRIEF)

    pure = np.eye(len(columns))
    corners = features((pure[:, None] + pure).reshape(-1, len(columns)))
    low, span = corners.min(axis=0), np.ptp(corners, axis=0)
    kept = (span > 1e-6) & ((np.arange(len(span)) >= len(span) // 2) | (len(columns) > len(span) // 2))
    return Blend(set(mixture.parts), int(kept.sum()), lambda p: (features(p[:, columns]) - low)[:, kept] / span[kept])
