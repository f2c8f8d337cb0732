"""A Bayesian neural network: several fits, each anchored to its own draw from the prior (Pearce et al. 2020)."""

import math

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.surrogates import adam
from bocli.surrogates.ensemble import Ensemble


def fit_network(X: Tensor, Y: Tensor, rng: np.random.Generator) -> Ensemble:
    options = defaults.NETWORK
    shapes = [(X.shape[1] + 1, options.width), (options.width + 1, options.width), (options.width + 1, 1)]
    anchors = X.new_tensor(rng.standard_normal((options.members, sum(map(math.prod, shapes)))))
    centre, spread = X.mean(dim=0), X.var(dim=0, correction=0).sum().sqrt().clamp_min(1e-3)
    bags = rng.integers(len(X), size=(options.members, len(X)))

    def forward(weights: Tensor, inputs: Tensor) -> Tensor:
        """From `N x d`, or `M x N x d`, to `M x N`. The first row of a layer has its biases."""
        signal = (inputs - centre) / spread * math.sqrt(inputs.shape[-1])
        for shape, flat in zip(shapes, weights.split(list(map(math.prod, shapes)), dim=1), strict=True):
            layer = flat.view(options.members, *shape)
            signal = signal @ layer[:, 1:] * options.weight_sd / math.sqrt(shape[0]) + layer[:, :1] * options.bias_sd
            signal = signal.tanh() if shape[1] > 1 else signal[:, :, 0]
        return signal

    def log_posterior(weights: Tensor) -> Tensor:
        rows = torch.as_tensor(bags[:, rng.permutation(len(X))[: options.minibatch]], device=X.device)
        misfit = (forward(weights, X[rows]) - Y[rows]).square().mean(dim=1).sum() * len(X) / options.noise
        return -(misfit + (weights - anchors).square().sum()) / 2

    steps = min(options.most_steps, options.least_steps + len(X))
    weights = adam.maximize(log_posterior, anchors, steps=steps, learning_rate=options.learning_rate)
    return Ensemble(lambda X: forward(weights, X), X, Y, bags)
