"""Fixed points at which to average over a normal distribution, so that a score is the same each time."""

from functools import cache

import numpy as np
import torch
from torch import Tensor


@cache
def normal_nodes(count: int, columns: int = 1) -> Tensor:
    """`count x columns`: the middles of equally likely slices of a normal, each column in an order of its own.

    Unlike a Sobol sample, they are symmetric and have exactly unit variance.
    """
    nodes = torch.special.ndtri((torch.arange(count, dtype=torch.float64, device="cpu") + 0.5) / count)
    orders = [np.arange(count), *(np.random.default_rng(column).permutation(count) for column in range(1, columns))]
    return torch.stack([nodes[order] / nodes.std(correction=0) for order in orders], dim=1)


def marginal_samples(mean: Tensor, sd: Tensor, count: int) -> Tensor:
    """From `... x m` to `count x ... x m`."""
    nodes = normal_nodes(count, mean.shape[-1]).to(mean)
    return mean + sd * nodes.view(count, *[1] * (mean.ndim - 1), -1)
