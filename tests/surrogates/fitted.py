"""Surrogates of a smooth function of three inputs."""

import numpy as np
import torch

from bocli.spec.outcomes import Outcome
from bocli.surrogates.catalog import SurrogateBuilder
from bocli.surrogates.training_data import FeatureLayout, TrainingData

LAYOUT = FeatureLayout(torch.arange(3), torch.ones(3, dtype=torch.bool))


def uniform(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).random(shape))


def smooth(X):
    return torch.sin(4 * X[..., 0]) + X[..., 1] * X[..., 2]


@torch.no_grad()
def fit(name, X, Y, *, with_trees=False):
    """The model and its transform."""
    builder = SurrogateBuilder(name, np.random.default_rng(0), with_trees)
    fitted = builder.fit(Outcome(), TrainingData.exact(X, Y, LAYOUT))
    return fitted.model, fitted.transform
