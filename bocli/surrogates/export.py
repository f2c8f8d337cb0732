"""The models as BoTorch's users get them: of the objectives, at the target fidelity, with more being better."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from botorch.models.gpytorch import GPyTorchModel
from botorch.models.model import Model
from botorch.models.model_list_gp_regression import ModelListGP
from torch import Tensor

from bocli.errors import InputError
from bocli.ledger.standing import satisfying
from bocli.surrogates.botorch_model import BotorchModel
from bocli.surrogates.models import Models
from bocli.surrogates.posterior import DerivedPosterior, GaussianPosterior
from bocli.surrogates.surrogate import DerivedModel, Surrogate


def objective_model(models: Models) -> Surrogate:
    """Takes the encoder's columns, with no fidelity."""
    data, targets = models.data, _latent_targets(models)
    joint, width = models.joint(list(data.spec.objectives), discounted=True), len(data.encoder.ordered)

    def posterior_at(X: Tensor) -> GaussianPosterior:
        if not isinstance(X, Tensor) or X.ndim < 2 or X.shape[-1] != width:
            found = f"the shape {[*X.shape]}" if isinstance(X, Tensor) else type(X).__name__
            raise InputError(f"expected a tensor of the shape ... x q x {width}, as `encode` gives, and got {found}.")
        posterior = joint.posterior(data.at_level(X.to(data.device, torch.float64)))
        return posterior if targets.isnan().all() else _ClosenessPosterior(posterior, targets)

    return DerivedModel(posterior_at, joint.num_outputs)


def plain_model(models: Models) -> Model | None:
    """The same, as the very models that `surrogate: gp` or the user's function built, if those need no wrapping."""
    surrogates = [models[name].discounted for name in models.data.spec.objectives]
    own: Sequence[Model] = [each.model for each in surrogates if isinstance(each, BotorchModel)]
    if len(own) < len(surrogates) or not _latent_targets(models).isnan().all():
        return None
    if len(own) == 1:
        return own[0]
    return ModelListGP(*own) if all(isinstance(model, GPyTorchModel) for model in own) else None


def objective_results(models: Models, *, feasible: bool = False) -> tuple[Tensor, Tensor]:
    """`n x d` and `n x m`, on the scale of `objective_model`: the trials at the target that have every objective.

    Outliers are left out, as they are of the model. With `feasible`, so are those that break a constraint, unless all
    do: they are nothing to beat.
    """
    data, names, targets = models.data, list(models.data.spec.objectives), _latent_targets(models)
    rows, columns = sorted(set.intersection(*(set(data.at_target(name)) for name in names))), []
    rows = [row for row in rows if not any(row in models[name].outliers for name in names)]
    if feasible:
        passing = set(map(id, satisfying(data.spec, [data.trials[row] for row in rows], data.spec.constraints)))
        rows = [row for row in rows if id(data.trials[row]) in passing] or rows
    for name in names:
        Y, transform = data.tensor([data.trials[row][name] for row in rows]), models[name].transform
        latent = transform.outcome.sign * (2 * Y - 1) if transform.outcome.is_binary else transform.transform(Y)
        columns.append(latent.clamp(*models[name].discounted_range))
    Y = torch.stack(columns, dim=-1)
    return data.X[rows, : len(data.encoder.ordered)], Y.where(targets.isnan(), -(Y - targets).abs())


def _latent_targets(models: Models) -> Tensor:
    """m, with NaN for an objective that has none."""
    data, goals = models.data, models.data.spec.objectives.items()
    return torch.cat(
        [
            data.tensor([math.nan])
            if goal.target is None
            else models[name].transform.transform(data.tensor([goal.target]))
            for name, goal in goals
        ]
    )


class _ClosenessPosterior(DerivedPosterior):
    """Where there is a target, of minus the distance from it: the Gaussian with the moments of a folded normal."""

    def __init__(self, base: GaussianPosterior, targets: Tensor) -> None:
        super().__init__(base)
        self.is_plain, self.gap = targets.isnan(), base.mean - targets.nan_to_num()
        self.slope = torch.where(self.is_plain, 1, -torch.erf(self.gap / base.sd / math.sqrt(2)))  # the expected one

    @cached_property
    def mean(self) -> Tensor:
        folded = self.base.sd * math.sqrt(2 / math.pi) * (-((self.gap / self.base.sd) ** 2) / 2).exp()
        return self.base.mean.where(self.is_plain, self.slope * self.gap - folded)

    @cached_property
    def variance(self) -> Tensor:
        folded = (self.gap**2 + self.base.variance - self.mean**2).maximum(self.slope**2 * self.base.variance)
        return self.base.variance.where(self.is_plain, folded)

    def covariance(self, other: Any) -> Tensor:
        slopes: Tensor = self.slope.mT[..., :, None] * other.slope.mT[..., None, :]
        return slopes * self.base.covariance(other.base)
