"""The default acquisition, and pure exploration."""

from collections.abc import Sequence

import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from torch import Tensor

from bocli import defaults
from bocli.acquisition.state import SearchState


class ConfidenceBoundImprovement(AcquisitionFunction):  # type: ignore[misc]
    """The logarithm of what `mean + sigmas * sd` would add to the front. For one objective it ranks as UCB does."""

    _log = True

    def __init__(
        self, state: SearchState, sigmas: float, wider: Sequence[tuple[float, float]] = (), *, spaced: bool = False
    ) -> None:
        """`wider` has further sigmas, each with the share of its improvement that counts. They take over once an
        optimum is so well known that little is left to gain there, and lead the search on to others.

        If `spaced`, a point counts for less where pending trials have removed most of its variance. A rough model sees
        a little to gain even right beside a pending trial, though that is really the same experiment.
        """
        super().__init__(state.conditioned_model)
        self.merit, self.front, self.sigmas, self.wider = state.merit, state.front, sigmas, wider
        self.spaced = spaced and len(state.pending.X_all) > 0

    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        improvement = self.front.improvement(self.merit.upper_bound(posterior, self.sigmas))
        for sigmas, share in self.wider:
            further = self.front.improvement(self.merit.upper_bound(posterior, sigmas))
            improvement = torch.where(further > 0, improvement.maximum(share * further), improvement)
        score = self.front.log(improvement)
        if self.spaced:
            variance_left = (posterior.variance / posterior.base.variance).mean(dim=-1)
            score = score + (variance_left / defaults.NOVEL_VARIANCE).clamp_max(1).log()
        return score


class Uncertainty(AcquisitionFunction):  # type: ignore[misc]
    """The mean over the objectives of the log of the posterior's standard deviation.

    A classifier's is largest at the edges of the space, where the answer may be in no doubt. So for a binary objective
    it is weighted by the probability that the predicted answer is wrong, which is largest at the boundary.
    """

    _log = True

    def __init__(self, state: SearchState) -> None:
        super().__init__(state.conditioned_model)
        self.is_binary = [goal.is_binary for goal in state.merit.goals]

    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        log_wrong = torch.special.log_ndtr(-posterior.mean.abs() / posterior.sd)
        score: Tensor = posterior.sd.log() + defaults.BOUNDARY_WEIGHT * X.new_tensor(self.is_binary) * log_wrong
        return score.mean(dim=-1)
