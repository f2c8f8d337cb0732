"""The user's own acquisition function."""

import numpy as np
import torch
from botorch.acquisition.acquisition import AcquisitionFunction, OneShotAcquisitionFunction
from botorch.acquisition.analytic import AnalyticAcquisitionFunction
from botorch.acquisition.multi_objective.base import MultiObjectiveAnalyticAcquisitionFunction
from botorch.utils.sampling import manual_seed
from torch import Tensor

from bocli.acquisition.feasibility import EVEN_ODDS
from bocli.acquisition.state import SearchState
from bocli.plugins import Plugin
from bocli.surrogates.export import objective_model, objective_results, plain_model

_ANALYTIC = AnalyticAcquisitionFunction, MultiObjectiveAnalyticAcquisitionFunction


class CustomAcquisition(AcquisitionFunction):  # type: ignore[misc]
    """What `score(model, train_X, train_Y, X_pending)` returns, with its faults named and its randomness seeded.

    Points that are more likely infeasible than not come after all others.
    """

    def __init__(self, score: Plugin, state: SearchState, rng: np.random.Generator) -> None:
        model, X_pending = objective_model(state.models), state.pending.X
        super().__init__(model)
        self.score, self.seed = score, int(rng.integers(2**31))
        train_X, train_Y = objective_results(state.models, feasible=True)
        self.function = self._build(plain_model(state.models) or model, train_X, train_Y, X_pending)
        if len(X_pending) and isinstance(self.function, _ANALYTIC):
            # Those cannot take pending points, and would give one point for the whole batch.
            train_X, train_Y = torch.cat([train_X, X_pending]), torch.cat([train_Y, model.posterior(X_pending).mean])
            self.function = self._build(state.pending.condition(model), train_X, train_Y, X_pending[:0])
        self.feasibility = state.conditioned_feasibility
        self._log = self.function._log and self.feasibility.is_certain

    def forward(self, X: Tensor) -> Tensor:
        with self.score.running(), manual_seed(self.seed):
            values = self.function(X)
        if not isinstance(values, Tensor) or values.numel() != len(X):
            found = f"the shape {[*values.shape]}" if isinstance(values, Tensor) else type(values).__name__
            raise self.score.error(f"its acquisition has to give a value for each of {len(X)} points, and gave {found}")
        if values.isnan().all() and len(X) > 1:
            raise self.score.error("its acquisition gives values that are not numbers")
        scores = values.reshape(-1).to(X)
        if self.feasibility.is_certain:
            return scores
        # The score may be on any scale, so no probability can be multiplied in. asinh keeps its order, above -711.
        log_probability = self.feasibility.log_probability(X[:, 0])
        return scores.asinh().clamp_min(-711).where(log_probability > EVEN_ODDS, log_probability - 1000)

    def _build(self, model: torch.nn.Module, *tensors: Tensor) -> AcquisitionFunction:
        with manual_seed(self.seed), torch.enable_grad():
            function = self.score(model, *(tensor.clone() for tensor in tensors))
        if not isinstance(function, AcquisitionFunction):
            raise self.score.error(
                f"has to return a BoTorch AcquisitionFunction, and returned {type(function).__name__}"
            )
        if isinstance(function, OneShotAcquisitionFunction):
            cause = f"{type(function).__name__} is a one-shot acquisition, which cannot score one point at a time"
            raise self.score.error(f"{cause}. See `acquisition: knowledge-gradient`")
        return function
