"""From an acquisition's name to the function for the next pick. Every acquisition is built here."""

from typing import NamedTuple

import numpy as np
from botorch.acquisition.acquisition import AcquisitionFunction

from bocli import defaults
from bocli.acquisition.confidence_bound import ConfidenceBoundImprovement, Uncertainty
from bocli.acquisition.feasibility import FeasibilitySearch, FeasibilityWeighted
from bocli.acquisition.knowledge_gradient import KnowledgeGradient
from bocli.acquisition.state import SearchState
from bocli.acquisition.thompson import ThompsonSample


class Turn(NamedTuple):
    """Which pick it is."""

    trials: int  # before it, with the picks so far
    place: int  # in the batch, from 0
    batch_size: int


def build_acquisition(state: SearchState, turn: Turn, rng: np.random.Generator) -> AcquisitionFunction:
    """The function that decides. Those that need a shortlist are `build_screening` until the state has one."""
    name, X_shortlist = state.models.data.spec.strategy.acquisition, state.X_shortlist
    if state.seeks_feasibility:
        return build_screening(state, turn, rng)
    if name in ("ei", "ehvi", "pi"):  # whose module takes long to import
        from bocli.acquisition.improvement import ProbabilityOfImprovement, noisy_expected_improvement

        function = ProbabilityOfImprovement(state) if name == "pi" else noisy_expected_improvement(state, rng)
    elif name == "thompson" and X_shortlist is not None:
        function = ThompsonSample(state, X_shortlist, rng)
    elif name == "knowledge-gradient" and X_shortlist is not None:
        function = KnowledgeGradient(state, X_shortlist)
    else:
        return build_screening(state, turn, rng)
    return weighted_by_feasibility(function, state)


def build_screening(state: SearchState, turn: Turn, rng: np.random.Generator) -> AcquisitionFunction:
    """The function that draws the shortlist from thousands of candidates. For a costly one, a bound stands in."""
    spec, plugins = state.models.data.spec, state.models.data.problem.plugins
    if state.seeks_feasibility:
        return FeasibilitySearch(state.conditioned_model, state.conditioned_feasibility)
    match spec.strategy.acquisition:
        case name if name in plugins and len(state.objectives) == len(spec.objectives):
            from bocli.acquisition.custom import CustomAcquisition

            return CustomAcquisition(plugins[name], state, rng)
        case name if name in defaults.SCREENING_SIGMAS:
            function: AcquisitionFunction = ConfidenceBoundImprovement(state, defaults.SCREENING_SIGMAS[name])
        case "ucb":
            function = ConfidenceBoundImprovement(state, defaults.UCB_SIGMAS)
        case "exploit":
            function = ConfidenceBoundImprovement(state, 0)
        case "explore":
            function = Uncertainty(state)
        case "sweep":  # Häse et al. 2018. Single suggestions take the steps in turn.
            steps, step = (turn.batch_size, turn.place) if turn.batch_size > 1 else (defaults.SWEEP_STEPS, turn.trials)
            left = 1 - step % steps / (steps - 1)
            function = ConfidenceBoundImprovement(state, defaults.SWEEP_SIGMAS * left**defaults.SWEEP_POWER)
        case _ if spec.candidates:
            function = ConfidenceBoundImprovement(state, defaults.POOL_SIGMAS[turn.trials % len(defaults.POOL_SIGMAS)])
        case _ if len(spec.objectives) > 1:
            function = ConfidenceBoundImprovement(state, defaults.FRONT_SIGMAS, spaced=True)
        case _:
            is_wider = turn.trials % defaults.WIDER_BOUNDS_EVERY == defaults.WIDER_BOUNDS_EVERY - 1
            wider = defaults.WIDER_BOUNDS if is_wider else ()
            function = ConfidenceBoundImprovement(state, defaults.SIGMAS, wider, spaced=True)
    return weighted_by_feasibility(function, state)


def weighted_by_feasibility(function: AcquisitionFunction, state: SearchState) -> AcquisitionFunction:
    return function if state.feasibility.is_certain else FeasibilityWeighted(function, state.conditioned_feasibility)
