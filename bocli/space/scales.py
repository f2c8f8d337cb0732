"""One input as columns of the unit cube, and back."""

from typing import NamedTuple

import numpy as np

from bocli import defaults
from bocli.space.labels import Description, by_fragments, one_hot
from bocli.space.space import Points, SearchSpace

_QUANTILES = 256  # the knots of a rank scale


class HalfRanked:
    """Halfway between a linear scale and ranks, so that a few extreme rows do not squeeze the rest into a corner.

    It takes the `known` values to the unit interval, and is linear if there are only two of them.
    """

    def __init__(self, known: Points) -> None:
        self.low, self.span = known.min(), np.ptp(known) or 1
        quantiles = np.sort(known)[np.linspace(0, len(known) - 1, _QUANTILES).round().astype(int)]
        self.knots, repeats = np.unique(quantiles, return_counts=True)
        ranks = repeats.cumsum() - repeats / 2
        gaps = (ranks - ranks[0]) / (np.ptp(ranks) or 1) - (self.knots - self.low) / self.span
        self.bend = defaults.RANK_SHARE * gaps

    def __call__(self, values: Points) -> Points:
        return np.asarray((values - self.low) / self.span + np.interp(values, self.knots, self.bend))

    def inverse(self, unit: Points) -> Points:
        return np.asarray(self.low + self.span * (unit - np.interp(unit, self(self.knots), self.bend)))


class View(NamedTuple):
    """Columns of one input that are of one kind."""

    width: int
    is_ordered: bool = True  # whether they are quantities, or else say which label it is
    shares_a_scale: bool = False  # whether they have one length scale, or else one each
    # As how many inputs they count together before any evidence, which then weighs them as a whole too. With None, each
    # length scale counts as one.
    weight: float | None = None


class NumberScale:
    """One column. A missing value gets the mean of those `seen`."""

    def __init__(self, space: SearchSpace, name: str, seen: Points) -> None:
        parameter, seen = space.spec.inputs[name], seen[np.isfinite(seen)]
        pooled = space.pool is not None and name in space.spec.settings
        declared = space.pool_points[:, space.index[name]] if pooled else parameter.bounds or parameter.numbers
        known = np.concatenate([declared, seen]) if len(declared) or len(seen) else np.array([1.0, 2.0])
        self.is_log, self.has_zero = parameter.scale == "log", (known <= 0).any()
        # On a log scale, an undoped control goes a decade below the least dose.
        self.floor = known[known > 0].min() / 10 if (known > 0).any() else 1.0
        ends = np.array([self._scaled(known).min(), self._scaled(known).max()])
        self.unit = HalfRanked(self._scaled(np.asarray(declared)) if pooled else ends)
        self.typical = self.unit(self._scaled(seen)).mean() if len(seen) else 0.5
        is_a_molecule = any(name in each.parts and each.type == "molecule" for each in space.spec.mixtures.values())
        self.views = [View(1, weight=defaults.PART_VIEWS["amount"] if is_a_molecule else None)]

    def encode(self, values: Points) -> Points:
        return np.where(np.isnan(values), self.typical, self.unit(self._scaled(values)))[:, None]

    def decode(self, features: Points) -> Points:
        """Without the last digits, so that a value which was encoded comes back as it was."""
        values = self.unit.inverse(features[:, 0])
        if self.is_log:
            values = np.exp(values.clip(-700, 700))
            values = np.where(self.has_zero & (values < 1.001 * self.floor), 0, values)
        size = abs(values) if self.is_log else np.maximum(abs(values), self.unit.span)
        factor = 10 ** (12 - np.floor(np.log10(size.clip(1e-290))))
        return np.asarray(np.round(values * factor) / factor)

    def _scaled(self, values: Points) -> Points:
        return np.log(np.where(values <= 0, self.floor, values)) if self.is_log else values


class LabelScale:
    """Columns that say which label it is, or which elements or fragments it has, and then its descriptors.

    A missing label gets the mean of all.
    """

    def __init__(self, description: Description, seen: Points) -> None:
        varies = np.ptp(description.descriptors, axis=0) > 0
        descriptors, identity = description.descriptors[:, varies], description.composition
        for column in descriptors.T:
            column[:] = HalfRanked(column)(column)
        if description.molecules:
            parts = _of_molecules(description, descriptors, int(varies[: description.leading].sum()), seen)
        else:
            identity = one_hot(len(descriptors), seen) if identity is None else identity
            shares_a_scale = identity.shape[1] > defaults.FEW_LABELS  # a few can each learn which they are like
            parts = [(identity, View(identity.shape[1], False, shares_a_scale)), (descriptors, View(int(varies.sum())))]
        self.table, self.views = np.column_stack([table for table, _ in parts]), [view for _, view in parts]

    def encode(self, codes: Points) -> Points:
        rows: Points = self.table[np.nan_to_num(codes).astype(int)]
        if (unknown := np.isnan(codes)).any():
            rows[unknown] = self.table.mean(axis=0)
        return rows

    def decode(self, features: Points, among: int | None = None) -> Points:
        """The nearest of the labels, or of the first `among`."""
        table = self.table[:among].astype(float)
        return np.asarray(((table**2).sum(axis=1) - 2 * features @ table.T).argmin(axis=1), dtype=float)


def _of_molecules(
    description: Description, descriptors: Points, leading: int, seen: Points
) -> list[tuple[Points, View]]:
    assert description.molecules
    weights, count = defaults.MOLECULE_VIEWS, len(descriptors)
    labels = {
        "identity": one_hot(count * (count <= defaults.MOST_LANDMARKS), seen),
        "fragments": by_fragments(description.molecules, seen),
    }
    quantities = {"plain descriptors": descriptors[:, :leading], "other descriptors": descriptors[:, leading:]}
    return [
        (table, View(table.shape[1], name in quantities, name in labels, weights[name]))
        for name, table in (labels | quantities).items()
        if table.shape[1] and weights[name]
    ]
