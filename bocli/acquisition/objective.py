"""From a model's outputs to merits, on which more is better and all objectives have one scale."""

from collections.abc import Sequence
from statistics import NormalDist

import torch
from torch import Tensor

from bocli import defaults
from bocli.acquisition.quadrature import marginal_samples
from bocli.spec.outcomes import Objective
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.transforms import OutcomeTransform


class Merit:
    """Takes `... x m` latent values to `Objective.merit`, scaled from the reference point (0) to the best so far (1).

    A lone objective that is maximised or minimised stays on its latent scale, where its posterior is Gaussian.
    """

    def __init__(
        self, goals: Sequence[Objective], transforms: Sequence[OutcomeTransform], tried: Tensor, feasible: Tensor
    ) -> None:
        """`tried` (`n x m`) are the latent values at past trials. The `feasible` ones, if any, set the scale."""
        self.goals, self.transforms = goals, transforms
        self.is_latent = len(goals) == 1 and goals[0].target is None and not goals[0].is_binary
        self.origin, self.span = tried.new_zeros(len(goals)), tried.new_ones(len(goals))
        if len(tried) and (len(goals) > 1 or goals[0].target is not None):
            merits = self(tried)
            self.origin, self.span = self._scale(merits, merits[feasible] if feasible.any() else merits)

    def __call__(self, samples: Tensor, X: Tensor | None = None) -> Tensor:  # noqa: ARG002 - BoTorch passes X
        if self.is_latent:
            return samples
        each = zip(self.goals, self.transforms, samples.unbind(-1), strict=True)
        merits = torch.stack([goal.merit(transform.untransform(latent)) for goal, transform, latent in each], dim=-1)
        return (merits - self.origin) / self.span

    def quantile(self, mean: Tensor, sd: Tensor, sigmas: float) -> Tensor:
        """From `... x m` latent moments: each merit at the quantile that lies this many sd up a normal."""
        merits = self(mean + sigmas * sd)
        if any(matched := [goal.target is not None for goal in self.goals]):  # where a higher outcome is no better
            samples = self(marginal_samples(mean, sd, defaults.QUANTILE_SAMPLES))
            merits = merits.where(mean.new_tensor(matched) == 0, samples.quantile(NormalDist().cdf(sigmas), dim=0))
        return merits

    def upper_bound(self, posterior: GaussianPosterior, sigmas: float) -> Tensor:
        return self.quantile(posterior.mean, posterior.sd, sigmas)

    def _scale(self, merits: Tensor, contenders: Tensor) -> tuple[Tensor, Tensor]:
        front, several = merits, len(self.goals) > 1
        if several:
            import moocore

            kept = moocore.is_nondominated(contenders.cpu().numpy(), maximise=True)
            front = contenders[torch.as_tensor(kept, device=merits.device)]
        best, worst, top = front.amax(dim=0), front.amin(dim=0), merits.amax(dim=0)
        # A front of one point has no extent, so the spread of all the trials sets a least one.
        usual = (top - merits.median(dim=0).values).clamp_min(1e-3 * (top - merits.amin(dim=0)))
        extent = torch.maximum(best - worst, defaults.LEAST_FRONT_EXTENT * usual) if several else usual
        extent = extent.where(extent > 0, best.abs().clamp_min(1e-9))
        origin = worst - defaults.REFERENCE_MARGIN * extent if several else best - extent
        for index, goal in enumerate(self.goals):
            if goal.threshold is not None and several:
                origin[index] = goal.merit(goal.threshold)
        return origin, torch.maximum(best - origin, defaults.LEAST_SPAN * extent)
