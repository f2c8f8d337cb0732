"""What comes of fitting a model to the results of one outcome at one level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from bocli import defaults
from bocli.surrogates.surrogate import Surrogate
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform


class Surprise(NamedTuple):
    """A result that was left out of a fit, since the others speak against it."""

    place: int  # of its trial in the dataset
    expected: float  # in the user's units
    is_surrounded: bool  # by close neighbours, which leaves no room for it to be true


@dataclass(frozen=True)
class Fitted:
    model: Surrogate
    transform: OutcomeTransform
    data: TrainingData  # with a row for each of the model's `held_out`
    targets: Tensor  # those rows on the latent scale: without batch offsets, and with an estimate in place of a limit
    offsets: Mapping[int, float] = field(default_factory=dict)  # by batch, on the latent scale
    optimism: float = defaults.OPTIMISM_OF_A_PROCESS  # the errors of fresh results are 1 + this / n times the held-out
    batch_variance: float = 0  # of those offsets
    surprises: Sequence[Surprise] = ()

    def held_out_errors(self) -> tuple[Tensor, Tensor]:
        """Their sizes on the latent scale, and in standard deviations. A limit has none."""
        held = self.model.held_out
        assert held
        misses = (self.targets - held.mean[:, 0]).abs() * (self.data.sides == 0)
        return misses, misses / (held.variance + held.noise)[:, 0].sqrt()
