"""The default acquisition, and pure exploration."""

from collections.abc import Sequence

import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from bocli import defaults
from bocli.acquisition.state import SearchState
from bocli.surrogates.posterior import ConditionedPosterior, GaussianPosterior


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
        self.spaced = spaced

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        improvement = self.front.improvement(self.merit.upper_bound(posterior, self.sigmas))
        for sigmas, share in self.wider:
            further = self.front.improvement(self.merit.upper_bound(posterior, sigmas))
            improvement = torch.where(further > 0, improvement.maximum(share * further), improvement)
        return self.front.log(improvement) + (_log_novelty(posterior) if self.spaced else 0)


class Uncertainty(AcquisitionFunction):  # type: ignore[misc]
    """The mean over the objectives of the log of the posterior's standard deviation.

    A classifier's is largest at the edges of the space, where the answer may be in no doubt. So for a binary objective
    it is weighted by the probability that the predicted answer is wrong, which is largest at the boundary.
    """

    _log = True

    def __init__(self, state: SearchState) -> None:
        super().__init__(state.conditioned_model)
        self.is_binary = [goal.is_binary for goal in state.merit.goals]

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        if not any(self.is_binary):
            return posterior.sd.log().mean(dim=-1)
        alone = posterior.base if isinstance(posterior, ConditionedPosterior) else posterior
        log_wrong = X.new_tensor(self.is_binary) * torch.special.log_ndtr(-alone.mean.abs() / alone.sd)
        return (posterior.sd.log() + defaults.BOUNDARY_WEIGHT * log_wrong).mean(dim=-1) + _log_novelty(posterior)


def _log_novelty(posterior: GaussianPosterior) -> Tensor | float:
    """0, except at points where pending trials have removed most of the variance."""
    if not isinstance(posterior, ConditionedPosterior):
        return 0
    return ((posterior.variance / posterior.base.variance).mean(dim=-1) / defaults.NOVEL_VARIANCE).clamp_max(1).log()
