"""What has been achieved so far, and what a new result would add to it.

With one objective that is the improvement on the best. With several it is hypervolume, measured along rays from the
reference point (Golovin and Zhang 2020): the volume is the mean, over directions, of the front's radius to the power m.
That costs the same for any front, where BoTorch's exact box decompositions grow exponentially with m.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from bocli import defaults


@dataclass(frozen=True)
class ParetoFront:
    """Of merits, `... x m`, whose reference point is 0."""

    rays: Tensor  # R x m unit vectors
    weights: Tensor  # R, which sum to 1
    radii: Tensor  # R: how far the front extends along each ray

    @classmethod
    def empty(cls, importance: Sequence[float], tried: Tensor) -> "ParetoFront":
        """`importance` is each objective's `weight`. With one, even the worst of the merits `tried` improves it."""
        rays, favour = _rays(len(importance)).to(tried), tried.new_tensor(importance)
        floor = 0.0
        if len(importance) == 1:
            floor = float(tried.min()) - defaults.BELOW_THE_WORST if len(tried) else defaults.BEFORE_ANY_TRIAL
        weights = (rays.log() @ (2 * (favour / favour.min()).log())).softmax(dim=0)
        return cls(rays, weights, torch.full_like(weights, floor))

    def including(self, merits: Tensor) -> "ParetoFront":
        """With `n x m` more points."""
        return replace(self, radii=torch.cat([self.radii[None], self._radii(merits)]).amax(dim=0))

    def of(self, merits: Tensor) -> "ParetoFront":
        """The front of these `n x m` points alone, on the same rays."""
        return replace(self, radii=torch.zeros_like(self.radii)).including(merits)

    def improvement(self, merits: Tensor) -> Tensor:
        """What each point would add, `...`. For one that adds nothing, a negative number: how far it falls short."""
        return self._improvement(self._radii(merits))

    def joint_improvement(self, merits: Tensor) -> Tensor:
        """What a batch, `... x q x m`, would add together: `...`."""
        return self._improvement(self._radii(merits).amax(dim=-2))

    def shortfall(self, merits: Tensor) -> Tensor:
        """How far behind the front each point lies, `...`, along the ray where it is nearest. Negative if ahead."""
        return (self.radii - self._radii(merits)).amin(dim=-1)

    def log(self, improvement: Tensor) -> Tensor:
        """A logarithm that goes on below zero, so that a probability can be added to it and the order stays."""
        return (improvement.clamp_min(0) + self.negligible).log() + improvement.clamp_max(0) / defaults.SHORTFALL_SCALE

    @property
    def negligible(self) -> float:
        """An improvement this small is as good as none."""
        return defaults.NEGLIGIBLE_IMPROVEMENT if self.rays.shape[1] == 1 else defaults.NEGLIGIBLE_HYPERVOLUME

    def _improvement(self, radii: Tensor) -> Tensor:
        lead, m = (radii - self.radii).amax(dim=-1), self.rays.shape[1]
        if m == 1:
            return lead
        return (radii.clamp_min(0) ** m - self.radii**m).clamp_min(0) @ self.weights + lead.clamp_max(0)

    def _radii(self, merits: Tensor) -> Tensor:
        """`... x R`. One objective at a time, which needs m times less memory than all at once."""
        radii = merits[..., :1] / self.rays[:, 0]
        for index in range(1, self.rays.shape[1]):
            radii = torch.minimum(radii, merits[..., index, None] / self.rays[:, index])
        return radii


def _rays(m: int) -> Tensor:
    """Spread evenly over the directions in which every objective improves."""
    if m == 1:
        return torch.ones(1, 1, device="cpu")
    if m == 2:  # where half as many are ample
        angles = (torch.arange(defaults.RAYS // 2, dtype=torch.float64, device="cpu") + 0.5) / defaults.RAYS * math.pi
        return torch.column_stack([angles.cos(), angles.sin()])
    unit = torch.quasirandom.SobolEngine(m, scramble=True, seed=0).draw(defaults.RAYS, dtype=torch.float64)
    normal: Tensor = torch.special.ndtri(0.5 + unit.clamp(1e-6, 1 - 1e-6) / 2)
    return torch.nn.functional.normalize(normal, dim=1)
