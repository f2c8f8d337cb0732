"""The probability that a trial does not fail and keeps the constraints on outcomes, and scores that use it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from bocli import defaults
from bocli.acquisition.quadrature import marginal_samples
from bocli.space.space import Points
from bocli.spec.expression import Expression
from bocli.surrogates.models import Models
from bocli.surrogates.posterior import GaussianPosterior
from bocli.surrogates.surrogate import Surrogate

EVEN_ODDS = math.log(0.5)


def constrained_outcomes(models: Models) -> list[str]:
    return models.data.spec.results_in(models.outcome_constraints)


def log_probability_of_yes(posterior: GaussianPosterior) -> Tensor:
    """`... x q x m`, from a classifier's latent posterior."""
    return torch.special.log_ndtr(posterior.mean / (posterior.variance + posterior.noise).sqrt())


def log_probability_of_rules(
    models: Models, rules: Sequence[Expression], inputs: Mapping[str, Points], X: Tensor, mean: Tensor, sd: Tensor
) -> Tensor:
    """That all the rules hold at the N points X, given the `N x m` latent moments of the `constrained_outcomes`.

    A rule can be any expression of several outcomes, so this is by sampling. A sample that breaks one counts a little,
    the less the further it misses, so that a search which has seen nothing feasible still knows which way to go.
    """
    transforms = {name: models[name].transform for name in constrained_outcomes(models)}
    values, log_weights = dict(inputs), mean.new_zeros(defaults.FEASIBILITY_SAMPLES, len(mean))
    if transforms:
        samples = marginal_samples(mean, sd, defaults.FEASIBILITY_SAMPLES).detach()
        for (name, transform), latent in zip(transforms.items(), samples.unbind(-1), strict=True):
            found = transform.untransform(latent)
            found = apart.mixed_into(found, X) if (apart := models[name].apart) else found
            values[name] = (found > 0.5 if transform.outcome.is_binary else found).double().cpu().numpy()
        if mean.requires_grad:  # the rules have no gradient, but the density of the samples has (the score function)
            log_density = (-(((samples - mean) / sd) ** 2) / 2 - sd.log()).sum(dim=-1)
            log_weights = log_density - log_density.detach()
    logs, (at_the_edge, per_sd) = np.zeros(log_weights.shape), defaults.LOG_WEIGHT_OF_A_MISS
    for rule in rules:
        slack = np.nan_to_num(rule.slack(values) + np.zeros_like(logs), nan=-1e6).clip(-1e100, 1e100)
        spread = slack.std(axis=0) + 1e-3 * abs(slack).mean(axis=0) + 1e-100
        logs += np.where(rule.holds(values), 0, at_the_edge + per_sd * abs(slack) / spread)
    return (mean.new_tensor(logs) + log_weights).logsumexp(dim=0) - math.log(len(logs))


@dataclass(frozen=True)
class Feasibility:
    """Of `N x d` points."""

    models: Models
    outcomes: Surrogate | None  # of the `constrained_outcomes`
    success: Surrogate | None  # the classifier of failures

    @property
    def is_certain(self) -> bool:
        return not (self.success or self.models.outcome_constraints)

    def log_probability(self, X: Tensor, *, cautious: bool = False) -> Tensor:
        """A trend into failures, or over a cliff, promises much. So if `cautious`, poor odds count several times."""

        def with_caution(log_probability: Tensor) -> Tensor:
            return log_probability + cautious * defaults.FAILURE_CAUTION * (log_probability - EVEN_ODDS).clamp_max(0)

        total = X.new_zeros(len(X))
        if self.success:
            total = with_caution(log_probability_of_yes(self.success.posterior(X))[:, 0])
        if rules := self.models.outcome_constraints:
            inputs = self.models.data.inputs_at(X, [name for rule in rules for name in rule.names])
            posterior = self.outcomes.posterior(X) if self.outcomes else None
            mean, sd = (posterior.mean, self._sd(posterior)) if posterior else (X[:, :0], X[:, :0])
            of_the_rules = log_probability_of_rules(self.models, rules, inputs, X, mean, sd)
            has_cliffs = any(self.models[name].apart for name in constrained_outcomes(self.models))
            total = total + (with_caution(of_the_rules) if has_cliffs else of_the_rules)
        return total

    def _sd(self, posterior: GaussianPosterior) -> Tensor:
        """Of the outcomes without noise, except that the noise of a binary one is what makes it a matter of chance."""
        is_binary = [self.models.data.outcome(name).is_binary for name in constrained_outcomes(self.models)]
        return (posterior.sd**2 + posterior.noise * posterior.noise.new_tensor(is_binary)).sqrt()


class FeasibilityWeighted(AcquisitionFunction):  # type: ignore[misc]
    """Another acquisition times the probability of feasibility (Gardner et al. 2014), in logarithms."""

    _log = True

    def __init__(self, acquisition: AcquisitionFunction, feasibility: Feasibility) -> None:
        super().__init__(acquisition.model)
        self.acquisition, self.feasibility = acquisition, feasibility

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        return self.acquisition(X) + self.feasibility.log_probability(X[:, 0], cautious=True)


class FeasibilitySearch(AcquisitionFunction):  # type: ignore[misc]
    """While nothing feasible is known: its probability, with some weight on uncertainty to spread the batch out."""

    _log = True

    def __init__(self, model: Surrogate, feasibility: Feasibility) -> None:
        super().__init__(model)
        self.feasibility = feasibility

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        models = filter(None, [self.model, self.feasibility.outcomes])
        log_sd = torch.cat([model.posterior(X[:, 0]).sd for model in models], dim=-1).log().mean(dim=-1)
        return defaults.FEASIBILITY_SPREAD * log_sd + self.feasibility.log_probability(X[:, 0])
