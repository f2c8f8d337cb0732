"""Thompson sampling."""

import numpy as np
from botorch.acquisition.acquisition import AcquisitionFunction
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from bocli.acquisition.state import SearchState
from bocli.surrogates.tabulated import RowIndex


class ThompsonSample(AcquisitionFunction):  # type: ignore[misc]
    """The improvement in one joint sample over the shortlist. BoTorch's sample paths need a stationary kernel."""

    _log = True

    def __init__(self, state: SearchState, X_shortlist: Tensor, rng: np.random.Generator) -> None:
        super().__init__(state.conditioned_model)
        (sample,) = self.model.posterior(X_shortlist).sample_with(rng, 1)
        self.scores, self.index = state.front.log(state.front.improvement(state.merit(sample))), RowIndex(X_shortlist)

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        return self.scores[self.index(X[:, 0])]
