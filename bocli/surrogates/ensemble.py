"""Bagged models, whose disagreement is their uncertainty.

BoTorch's `EnsembleModel` samples its members as they are. Here their spread is calibrated on the trials out of bag
(Ling et al. 2017), and taken as Gaussian, so that pending trials narrow it.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from bocli import defaults
from bocli.spec.arithmetic import Array
from bocli.surrogates.low_rank import LowRankPosterior
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import HeldOut, Surrogate

Member = Callable[[Array], Array]
Learner = Callable[[Array, Array, int], Member]  # from features, targets and a seed


class Ensemble(Surrogate):
    def __init__(
        self, predict: Callable[[Tensor], Tensor], X: Tensor, Y: Tensor, bags: Array, noise: float | None = None
    ) -> None:
        """`predict` takes `N x d` to `M x N`, and `bags` has the numbers of the trials that each member was fitted to.

        Unless the `noise` is known, it and the spread are calibrated on the errors at the other trials.
        """
        super().__init__()
        self.predict = predict
        out_of_bag = X.new_tensor(np.array([np.bincount(bag, minlength=len(X)) == 0 for bag in bags]))
        predicted, count = predict(X), out_of_bag.sum(dim=0)
        mean = (predicted * out_of_bag).sum(dim=0) / count
        spread = ((predicted - mean).square() * out_of_bag).sum(dim=0) / (count - 1) + defaults.ENSEMBLE_NUGGET
        known = count > 1
        self.inflation, self.noise = (1.0, noise) if noise else _calibrate((Y - mean)[known], spread[known])
        mean = mean.where(known, torch.nan)[:, None]
        self.held_out = HeldOut(mean, self.inflation * spread[:, None], torch.full_like(mean, self.noise))

    @classmethod
    def bagged(
        cls,
        learn: Learner,
        members: int,
        X: Tensor,
        Y: Tensor,
        rng: np.random.Generator,
        noise: float | None = None,
        share: float | None = None,
    ) -> "Ensemble":
        """Each member learns from a bootstrap sample, or from this `share` of the trials."""
        features, values = _array(X), Y.cpu().numpy()
        bags, seeds = rng.integers(len(X), size=(members, len(X))), rng.integers(2**31, size=members).tolist()
        if share:
            bags = rng.random(bags.shape).argsort(axis=1)[:, : int(share * len(X))]
        with ThreadPoolExecutor(torch.get_num_threads() if len(X) > defaults.TRIALS_WORTH_THREADS else 1) as threads:
            fitted = list(threads.map(lambda bag, seed: learn(features[bag], values[bag], seed), bags, seeds))

        def predict(X: Tensor) -> Tensor:
            features = _array(X)
            return X.new_tensor(np.array([member(features).ravel() if len(X) else [] for member in fitted]))

        return cls(predict, X, Y, bags, noise)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        predicted = self.predict(X.flatten(end_dim=-2))
        members = predicted.T.reshape(*X.shape[:-1], len(predicted))
        mean = members.mean(dim=-1)
        factors = (members - mean[..., None]) * (self.inflation / len(predicted)) ** 0.5
        return LowRankPosterior(X, mean, factors, self.noise, self.inflation * defaults.ENSEMBLE_NUGGET)


def _array(X: Tensor) -> Array:
    return np.ascontiguousarray(X.detach().cpu().numpy(), dtype=np.float32)


def _calibrate(errors: Tensor, spread: Tensor) -> tuple[float, float]:
    """Split the held-out error, in the likeliest way, into a multiple of the spread and a constant noise."""
    if len(errors) < 3:
        return 1.0, defaults.UNCALIBRATED_NOISE
    shares = errors.new_tensor(defaults.NOISE_SHARES)
    shapes = (1 - shares[:, None]) * spread / spread.mean() + shares[:, None]
    sizes = (errors.square() / shapes).mean(dim=1).clamp_min(defaults.ENSEMBLE_NUGGET)
    best = int((sizes.log() + shapes.log().mean(dim=1)).argmin())
    return float(sizes[best] * (1 - shares[best]) / spread.mean()), float(sizes[best] * shares[best])
