"""Points as the features that a model sees, in the unit cube, and back."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bocli import defaults
from bocli.errors import InputError
from bocli.space import molecules
from bocli.space.labels import Description, describe_molecules
from bocli.space.scales import LabelScale, NumberScale, View
from bocli.space.space import Mask, Points, SearchSpace


class Blend(NamedTuple):
    """Features that are computed from all the parts of a mixture."""

    parts: set[str]
    width: int
    compute: Callable[[Points], Points]
    weight: float | None = None  # as of a `View`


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
        widths = (sum(view.width for view in scale.views) for scale in self.scales.values())
        edges = pairwise(accumulate(widths, initial=0))
        self.columns = {name: slice(*ends) for name, ends in zip(self.scales, edges, strict=True)}
        views = [view for scale in self.scales.values() for view in scale.views]
        views += [View(blend.width, weight=blend.weight) for blend in self.blends]
        self.views = views = [view for view in views if view.width]
        # Whether a column is a quantity, or else says which label it is, and which columns share a length scale
        self.ordered = np.concatenate([np.full(view.width, view.is_ordered) for view in views])
        self.groups = np.concatenate([np.arange(v.width) == 0 if v.shares_a_scale else np.ones(v.width) for v in views])
        self.groups = self.groups.cumsum().astype(int) - 1

    @property
    def weighted(self) -> tuple[tuple[int, int, float], ...]:
        """For each view that has a weight: the start and stop of its numbers in `groups`, and that weight."""
        edges = pairwise(accumulate((1 if view.shares_a_scale else view.width for view in self.views), initial=0))
        return tuple((*ends, view.weight) for view, ends in zip(self.views, edges, strict=True) if view.weight)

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
        own = [np.full(own.stop - own.start, name in inputs) for name, own in self.columns.items()]
        return np.concatenate([*own, *(np.full(blend.width, blend.parts <= {*inputs}) for blend in self.blends)])


def _blend(space: SearchSpace, name: str) -> Blend | None:
    """How the elements of a mixture differ, such as in size. Means of their properties add nothing to a few parts."""
    mixture = space.spec.mixtures[name]
    if mixture.type == "molecule":
        return _blend_of_molecules(space, name)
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


def _blend_of_molecules(space: SearchSpace, name: str) -> Blend | None:
    """The means and spreads of their plain descriptors, by which a part that was never used is like others."""
    mixture, rows = space.spec.mixtures[name], []
    for part, smiles in mixture.parts.items():
        try:
            rows.append(molecules.features([smiles]))
        except ValueError as error:
            raise InputError(f"{space.spec.where('mixtures', name, 'parts', part)}: {error}.") from None
    described = describe_molecules(molecules.Features.joined(rows), molecules.names())
    table, columns = (
        described.descriptors[:, : described.leading].astype(float),
        [space.index[p] for p in mixture.parts],
    )
    table = (table - table.min(axis=0)) / np.ptp(table, axis=0)

    def features(points: Points) -> Points:
        amounts = np.nan_to_num(points[:, columns]).clip(0)
        shares = amounts / amounts.sum(axis=1, keepdims=True).clip(1e-12)
        return np.column_stack([mean := shares @ table, 4 * (shares @ table**2 - mean**2)]).clip(0, 1)

    return Blend(set(mixture.parts), 2 * table.shape[1], features, len(columns) * defaults.PART_VIEWS["descriptors"])
