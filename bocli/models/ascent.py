"""Adam with a falling step. `torch.optim` takes longer to import than a whole fit takes to run."""

from collections.abc import Callable

import torch
from torch import Tensor


def ascend(
    start: Tensor, gradient: Callable[[Tensor], Tensor], *, steps: int, rate: float, calm: float = 0.1
) -> Tensor:
    """Gradients well below `calm` move a coordinate in proportion, so that it can come to rest."""
    position, drift, energy = start, torch.zeros_like(start), torch.zeros_like(start)
    for step in range(1, steps + 1):
        with torch.enable_grad():
            slope = gradient(position.detach().requires_grad_()).detach()
        drift, energy = drift.lerp(slope, 0.4), energy.lerp(slope**2, 0.1)
        direction = drift / (1 - 0.6**step) / ((energy / (1 - 0.9**step)).sqrt() + calm)
        position = position + rate * (1 - 0.8 * (step - 1) / steps) * direction
    return position
