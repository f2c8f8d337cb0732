"""What one model is fitted to."""

from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor


@dataclass(frozen=True)
class FeatureLayout:
    """What a model knows about the columns of X."""

    groups: Tensor  # d: columns with the same number share a length scale
    ordered: Tensor  # d: whether a column is a quantity, or else says which label it is
    # Further columns after those d: predictions of the same outcome by a cheaper fidelity, a related campaign or a
    # physical prior.
    sources: int = 0
    has_cheaper_fidelity: bool = False  # among the sources. Unlike the others, it is meant to resemble this outcome.
    is_linked: bool = False  # to that fidelity, as far as the results so far can tell
    # The length scales that belong to one view of a molecule, as the start and stop of their numbers, and
    # the number of inputs that they count as together.
    views: tuple[tuple[int, int, float], ...] = ()
    has_molecules: bool = False  # as labels, and not only as the parts of a mixture


@dataclass(frozen=True)
class TrainingData:
    """The results of one outcome, in the user's units. Every tensor has a row for each."""

    X: Tensor  # n x d
    Y: Tensor
    Yvar: Tensor  # the variance of its error where that is known, or else 0
    sides: Tensor  # -1 where the result is below Y, 1 where it is above, and 0 where it is Y
    batches: Tensor  # the number of its batch under `batch_effects`, or else -1
    places: Tensor  # of its trial in the dataset
    counts: Tensor  # the replicates that it is the mean of
    scatter: Tensor  # their variance
    layout: FeatureLayout

    @classmethod
    def exact(cls, X: Tensor, Y: Tensor, layout: FeatureLayout) -> "TrainingData":
        """Single results, of which nothing else is known."""
        zeros, places = torch.zeros_like(Y), torch.arange(len(Y), device=Y.device)
        return cls(X, Y, zeros, zeros, torch.full_like(places, -1), places, zeros + 1, zeros, layout)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Tensor) -> "TrainingData":
        columns = (field.name for field in fields(self) if field.name != "layout")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    @property
    def has_batches(self) -> bool:
        return bool((self.batches >= 0).any())
