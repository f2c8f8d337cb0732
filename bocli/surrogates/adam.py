"""Adam with a falling step. By hand, because `torch.optim` takes longer to import than a whole fit takes to run."""

from collections.abc import Callable

import torch
from torch import Tensor

from bocli import defaults


def maximize(objective: Callable[[Tensor], Tensor], start: Tensor, *, steps: int, learning_rate: float) -> Tensor:
    """`objective` gives a scalar, of which only the gradient is used."""
    (beta_1, beta_2), position = defaults.ADAM_BETAS, start
    first_moment, second_moment = torch.zeros_like(start), torch.zeros_like(start)
    for step in range(1, steps + 1):
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(objective(leaf := position.detach().requires_grad_()), leaf)
        first_moment = first_moment.lerp(gradient, 1 - beta_1)
        second_moment = second_moment.lerp(gradient**2, 1 - beta_2)
        size = (second_moment / (1 - beta_2**step)).sqrt() + defaults.ADAM_EPSILON
        rate = learning_rate * (1 - defaults.LEARNING_RATE_DECAY * (step - 1) / steps)
        position = position + rate * first_moment / (1 - beta_1**step) / size
    return position
