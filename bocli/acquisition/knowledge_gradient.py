"""The knowledge gradient: how far a result is expected to raise the best prediction (Frazier et al. 2009).

These are over a discrete set. BoTorch's optimise a further point for each fantasy, which needs a continuous space.
"""

from collections.abc import Callable

import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from bocli import defaults
from bocli.acquisition.hypervolume import ParetoFront
from bocli.acquisition.quadrature import marginal_samples
from bocli.acquisition.state import SearchState
from bocli.surrogates.posterior import JITTER


class KnowledgeGradient(AcquisitionFunction):  # type: ignore[misc]
    """The best prediction is taken over the candidate, the shortlist and the front so far."""

    _log = True

    def __init__(self, state: SearchState, X_shortlist: Tensor) -> None:
        super().__init__(state.conditioned_model)
        self.merit, self.front = state.merit, state.front
        if self.model.num_outputs > 1:  # with hundreds of rays, there is time only for the most promising
            promise = self.front.improvement(self.merit.upper_bound(self.model.posterior(X_shortlist), 1))
            X_shortlist = X_shortlist[promise.argsort()[-defaults.KG_RIVALS :]]
        self.rivals = self.model.posterior(X_shortlist)

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        # b x (1 + rivals) x m: each prediction, and how far it moves for each standard deviation of the result.
        means = torch.cat([posterior.mean[:, None], self.rivals.mean.expand(len(X), -1, -1)], dim=1)
        covariances = torch.cat([posterior.variance[:, None], posterior.covariance(self.rivals).permute(1, 2, 0)], 1)
        shifts = covariances / (posterior.variance + posterior.noise + JITTER).sqrt()[:, None]
        after = torch.stack(list(map(self._best, marginal_samples(means, shifts, defaults.KG_SAMPLES))))
        rise = (after.mean(dim=0) - self._best(means)).clamp_min(0)
        return torch.log(rise + 1e-9 * posterior.sd.mean(dim=-1))

    def _best(self, means: Tensor) -> Tensor:
        return self.front.joint_improvement(self.merit(means)).clamp_min(0)


class MultiFidelityKnowledgeGradient(AcquisitionFunction):  # type: ignore[misc]
    """Of a run at any level, through the prediction at the target for its own point. It is no logarithm.

    A cheap run achieves nothing by itself. A run at the target also turns a prediction into a result, so a share of its
    expected improvement counts too.
    """

    def __init__(self, state: SearchState, project: Callable[[Tensor], Tensor], link: float) -> None:
        """`project` takes points to the target. `link` is the share of its variance that cheap levels account for."""
        super().__init__(state.conditioned_model)
        self.state, self.project, self.link = state, project, link

    def shifts(self, X: Tensor) -> Tensor:
        """`b x m`: the standard deviation of what each run would do to the prediction at the target."""
        run, target = self.model.posterior(X), self.model.posterior(self.project(X))
        return torch.abs(target.covariance(run)[..., 0, 0] / (run.variance + run.noise + JITTER)[:, 0].sqrt())

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        state, at_target = self.state, (self.project(X) == X).all(dim=-1)
        mean, shifts = self.model.posterior(self.project(X)[:, 0]).mean, self.shifts(X)
        # The target's own model has few results, and far more variance than a close link leaves room for. Shrinking
        # the sd by this much, and not the variance, is a matter of tuning.
        shifts = torch.where(at_target, (1 - self.link) * shifts, shifts)
        known = state.predicted_front.improvement(state.merit.quantile(mean, 0 * mean, 0)).clamp_min(0)
        value = self._expected_improvement(state.predicted_front, mean, shifts) - known
        if len(state.X_baseline):
            confirmed = self._expected_improvement(state.front, mean, shifts)
            value = value.lerp(confirmed, defaults.CONFIRMATION_SHARE * at_target[:, 0].to(value))
        return value.clamp_min(0)

    def _expected_improvement(self, front: ParetoFront, mean: Tensor, sd: Tensor) -> Tensor:
        nodes = mean.new_tensor(defaults.TAIL_NODES)
        weights = (-(nodes**2) / 2).exp() * torch.gradient(nodes)[0]
        each = [front.improvement(self.state.merit.quantile(mean, sd, node)) for node in defaults.TAIL_NODES]
        return weights @ torch.stack(each).clamp_min(0) / weights.sum()
