"""The probability of improvement, and noisy expected improvement of one objective or of hypervolume."""

import math
import warnings

import numpy as np
import torch
from botorch.acquisition.acquisition import AcquisitionFunction
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective import logei
from botorch.acquisition.multi_objective.objective import GenericMCMultiOutputObjective
from botorch.acquisition.objective import GenericMCObjective
from botorch.sampling import SobolQMCNormalSampler
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from bocli import defaults
from bocli.acquisition.quadrature import marginal_samples
from bocli.acquisition.state import SearchState

# BoTorch would otherwise compile a C++ kernel on first use: for half a minute, for this processor only, and behind a
# lock that a killed job leaves for ever. It has no public switch.
logei._load_attempted = True


class ProbabilityOfImprovement(AcquisitionFunction):  # type: ignore[misc]
    """By more than a negligible amount, or the surest step would always be the smallest."""

    _log = True

    def __init__(self, state: SearchState) -> None:
        super().__init__(state.conditioned_model)
        self.merit, self.front = state.merit, state.front

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        samples = marginal_samples(posterior.mean, posterior.sd, defaults.IMPROVEMENT_SAMPLES // 2)
        margins = self.front.improvement(self.merit(samples)) - self.front.negligible
        # A smooth step, whose tail ranks the points that no sample favours.
        width = (defaults.PI_SMOOTHING * margins.std(dim=0)).clamp_min(1e-9)
        return torch.nn.functional.logsigmoid(margins / width).logsumexp(dim=0) - math.log(len(margins))


def noisy_expected_improvement(state: SearchState, rng: np.random.Generator) -> AcquisitionFunction:
    """BoTorch's qLogNEI or qLogNEHVI. Pending trials are in the baseline, which is how those allow for them."""
    m, model, X_baseline = state.model.num_outputs, state.model, state.X_baseline
    most = defaults.BASELINE_FOR_BOXES if m <= defaults.MOST_OBJECTIVES_FOR_BOXES else defaults.BASELINE_FOR_RAYS
    if len(X_baseline) > most:
        promise = state.front.improvement(state.merit.upper_bound(model.posterior(X_baseline), defaults.UCB_SIGMAS))
        X_baseline = X_baseline[promise.topk(most).indices]
    if m > defaults.MOST_OBJECTIVES_FOR_BOXES or not len(X_baseline):
        return NoisyImprovementAlongRays(state, X_baseline, rng)
    sampler = SobolQMCNormalSampler(torch.Size([defaults.IMPROVEMENT_SAMPLES // m]), seed=int(rng.integers(2**31)))
    options = {"X_baseline": X_baseline, "sampler": sampler, "cache_root": False, "prune_baseline": False}
    with warnings.catch_warnings(action="ignore"):
        if m == 1:
            objective = GenericMCObjective(lambda samples, X=None: state.merit(samples, X)[..., 0])
            return qLogNoisyExpectedImprovement(model, objective=objective, **options)
        options["objective"] = GenericMCMultiOutputObjective(state.merit)
        return logei.qLogNoisyExpectedHypervolumeImprovement(model, [0.0] * m, **options)


class NoisyImprovementAlongRays(AcquisitionFunction):  # type: ignore[misc]
    """The expectation of qNEHVI, where its boxes would be too many: one front for each sample of the baseline."""

    _log = True

    def __init__(self, state: SearchState, X_baseline: Tensor, rng: np.random.Generator) -> None:
        count, m = defaults.IMPROVEMENT_SAMPLES // 2, state.model.num_outputs
        model, self.fronts = state.conditioned_model, [state.front] * count
        if len(X_baseline):
            baseline = state.model.posterior(X_baseline)
            samples = baseline.sample_with(rng, count)
            model = state.model.condition_on_observations(X_baseline, samples, 0 * baseline.noise)
            self.fronts = [state.front.of(merits) for merits in state.merit(samples)]
        super().__init__(model)
        self.merit, self.normals = state.merit, X_baseline.new_tensor(rng.standard_normal((count, 1, m)))

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        posterior = self.model.posterior(X[:, 0])
        samples = self.merit(posterior.mean + posterior.sd * self.normals)
        logs = [front.log(front.improvement(merits)) for front, merits in zip(self.fronts, samples, strict=True)]
        return torch.stack(logs).logsumexp(dim=0) - math.log(len(logs))
