"""A Bayesian neural network: several fits, each tied to its own draw from the prior (Pearce et al. 2020)."""

import math

import numpy as np
import torch
from torch import Tensor

from bocli.models.ascent import ascend
from bocli.models.ensemble import Ensemble, left_out

MEMBERS = 16
WIDTH = 32
MINIBATCH = 128
NOISE = 0.02  # the variance that training assumes. The one that is reported comes from held-out trials.


def network(x: Tensor, targets: Tensor, rng: np.random.Generator) -> Ensemble:
    shapes = [(x.shape[1] + 1, WIDTH), (WIDTH + 1, WIDTH), (WIDTH + 1, 1)]
    draws = x.new_tensor(rng.standard_normal((MEMBERS, sum(map(math.prod, shapes)))))
    centre, spread = x.mean(dim=0), x.var(dim=0, correction=0).sum().sqrt().clamp_min(1e-3)
    bags = rng.integers(len(x), size=(MEMBERS, len(x)))

    def forward(weights: Tensor, inputs: Tensor) -> Tensor:
        signal = (inputs - centre) / spread * math.sqrt(inputs.shape[-1])
        for shape, flat in zip(shapes, weights.split(list(map(math.prod, shapes)), dim=1), strict=True):
            layer = flat.view(MEMBERS, *shape)
            signal = signal @ layer[:, 1:] * 1.5 / math.sqrt(shape[0]) + layer[:, :1] / 2
            signal = signal.tanh() if shape[1] > 1 else signal[:, :, 0]
        return signal

    def gradient(weights: Tensor) -> Tensor:
        rows = torch.as_tensor(bags[:, rng.permutation(len(x))[:MINIBATCH]], device=x.device)
        misfit = (forward(weights, x[rows]) - targets[rows]).square().mean(dim=1).sum() * len(x) / (2 * NOISE)
        return -torch.autograd.grad(misfit, weights)[0] - (weights - draws)

    weights = ascend(draws, gradient, steps=min(1500, 150 + len(x)), rate=0.06)
    return Ensemble(lambda x: forward(weights, x), x, targets, x.new_tensor(left_out(bags, len(x))))
