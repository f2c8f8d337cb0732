"""What one model is fitted to."""

from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class TrainingData:
    """The results of one outcome, in the user's units."""

    X: Tensor  # n x d
    Y: Tensor  # n
    Yvar: Tensor  # n: the squares of the standard errors that were reported, or 0
    layout: FeatureLayout

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Tensor) -> "TrainingData":
        return replace(self, X=self.X[rows], Y=self.Y[rows], Yvar=self.Yvar[rows])
