"""The BoTorch `Model` that every surrogate is."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from botorch.models.model import Model
from torch import Tensor

from bocli.surrogates.posterior import (
    ConditionedPosterior,
    GaussianPosterior,
    NoisyPosterior,
    Observations,
    SubsetPosterior,
)


class HeldOut(NamedTuple):
    """Each trial as predicted from the others: `n x m`, with NaN in `mean` where there is no such prediction."""

    mean: Tensor
    variance: Tensor
    noise: Tensor


class Surrogate(Model):  # type: ignore[misc]
    """A subclass gives `_posterior`, and gets the options of BoTorch's interface from here."""

    held_out: HeldOut | None = None

    def __init__(self, num_outputs: int = 1) -> None:
        super().__init__()
        self._num_outputs = num_outputs

    @abstractmethod
    def _posterior(self, X: Tensor) -> GaussianPosterior: ...

    def posterior(
        self,
        X: Tensor,
        output_indices: Sequence[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> GaussianPosterior:
        """At X, `... x q x d`."""
        posterior = self._posterior(X)
        if output_indices is not None:
            posterior = SubsetPosterior(posterior, output_indices)
        if observation_noise is not False:
            posterior = NoisyPosterior(posterior, None if observation_noise is True else observation_noise)
        return posterior_transform(posterior) if posterior_transform else posterior

    def forward(self, X: Tensor) -> Any:
        """The posterior's distribution, as a GPyTorch model gives it."""
        return self.posterior(X).distribution

    @property
    def num_outputs(self) -> int:
        return self._num_outputs

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def subset_output(self, idcs: Sequence[int]) -> "Surrogate":
        if not idcs or not {*idcs} <= {*range(self.num_outputs)}:
            raise IndexError(f"the outputs are numbered from 0 to {self.num_outputs - 1}, and not {list(idcs)}")
        return DerivedModel(lambda X: self.posterior(X, idcs), len(idcs))

    def condition_on_observations(self, X: Tensor, Y: Tensor, noise: Tensor | None = None) -> "Surrogate":
        """With further results Y (`... x p x m`, on the latent scale) at X (`... x p x d`). Nothing is refitted."""
        posterior = self.posterior(X)
        return self._conditioned(Observations(posterior, posterior.noise if noise is None else noise, Y), Y.shape[:-2])

    def condition_on_pending(self, X_pending: Tensor, noise_share: float = 1) -> "Surrogate":
        """As sure as it will be once there are results at X_pending (`p x d`), with this share of the usual noise."""
        if not len(X_pending):
            return self
        posterior = self.posterior(X_pending)
        return self._conditioned(Observations(posterior, noise_share * posterior.noise), self.batch_shape)

    def fantasize(self, X: Tensor, sampler: Any, observation_noise: Tensor | None = None) -> "Surrogate":
        """A batch of models, each conditioned on a sample of the results at X, for look-ahead acquisitions."""
        measured = self.posterior(X, observation_noise=True if observation_noise is None else observation_noise)
        return self.condition_on_observations(X, sampler(measured), observation_noise)

    def _conditioned(self, observations: Observations, batch_shape: torch.Size) -> "Surrogate":
        return DerivedModel(
            lambda X: ConditionedPosterior(self.posterior(X), observations), self.num_outputs, batch_shape
        )


class DerivedModel(Surrogate):
    """A model whose posterior is a function of those of others."""

    def __init__(
        self, posterior_at: Callable[[Tensor], GaussianPosterior], num_outputs: int, batch_shape: Sequence[int] = ()
    ) -> None:
        super().__init__(num_outputs)
        self.posterior_at, self._batch_shape = posterior_at, torch.Size(batch_shape)

    def _posterior(self, X: Tensor) -> GaussianPosterior:
        return self.posterior_at(X)

    @property
    def batch_shape(self) -> torch.Size:
        return self._batch_shape
