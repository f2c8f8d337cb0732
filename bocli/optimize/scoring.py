"""An acquisition function as a function of points."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from torch import Tensor

from bocli.space.space import Points
from bocli.surrogates.dataset import Dataset

_ENCODED_AT_ONCE = 8192


@dataclass(frozen=True)
class Scorer:
    acquisition: AcquisitionFunction
    data: Dataset

    def __call__(self, points: Points) -> Points:
        """At the target fidelity."""
        size = max(_ENCODED_AT_ONCE, self.data.chunk_size)
        parts = (
            self.of_encoded(self.data.encode(points[start : start + size])) for start in range(0, len(points), size)
        )
        return np.concatenate([[], *(part.cpu().numpy() for part in parts)])

    def of_encoded(self, X: Tensor) -> Tensor:
        """Of `N x d` encoded points. All scores are finite."""
        scores = torch.cat([self.acquisition(chunk[:, None]) for chunk in X.split(self.data.chunk_size)])
        return scores.nan_to_num(-math.inf).clamp(-1e300, 1e300)

    def best(self, points: Points, count: int) -> Points:
        """The best first."""
        return points[np.argsort(-self(points), kind="stable")[:count]]
