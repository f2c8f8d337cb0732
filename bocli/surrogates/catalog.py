"""From a surrogate's name to a fitted model of one outcome at one level. Every such model is built here."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from bocli import defaults
from bocli.plugins import Plugin
from bocli.spec.outcomes import Outcome
from bocli.surrogates import learners
from bocli.surrogates.combinations import stacked
from bocli.surrogates.ensemble import Ensemble
from bocli.surrogates.fitted import Fitted
from bocli.surrogates.hyperparameters import fit_gaussian_process
from bocli.surrogates.likelihoods import Probit, WarpedGaussian
from bocli.surrogates.noise import pool_replicates
from bocli.surrogates.outliers import without_outliers
from bocli.surrogates.surrogate import DerivedModel, Surrogate
from bocli.surrogates.training_data import TrainingData
from bocli.surrogates.transforms import OutcomeTransform, candidate_transforms


@dataclass(frozen=True)
class SurrogateBuilder:
    surrogate: str | Plugin
    rng: np.random.Generator
    with_trees: bool = False  # for `auto`: where candidates are separate things, with no smooth path between them
    has_materials: bool = False  # no two formulas or molecules are so alike that one could contradict the other

    def fit(self, outcome: Outcome, data: TrainingData, below: OutcomeTransform | None = None) -> Fitted:
        """`below` is the transform of the next cheaper fidelity."""
        if outcome.is_binary:
            return fit_gaussian_process(Probit(data, OutcomeTransform(outcome)), self.rng)
        if self.surrogate != "auto" and len(data) > 1:
            return self._fit_named(outcome, data)

        def process(data: TrainingData, rng: np.random.Generator) -> Fitted:
            return fit_gaussian_process(WarpedGaussian(data, _transforms(outcome, data, below)), rng)

        # A second fit starts from the same draws, so that only the data differ.
        start, first = deepcopy(self.rng), process(pool_replicates(data, outcome), self.rng)
        gp = first if self.has_materials else without_outliers(first, lambda fewer: process(fewer, deepcopy(start)))
        # Trees could not follow a source beyond the values that they have seen.
        if not self.with_trees or data.layout.sources or len(gp.data) < defaults.LEAST_FOR_TREES:
            return gp
        trees = self._trees(
            gp.data.X, gp.targets, float(gp.model.posterior(gp.data.X[: defaults.MOST_TUNED]).noise.median())
        )
        share = defaults.SHARE_OF_THE_PROCESS[data.layout.has_molecules]
        return replace(gp, model=stacked(gp.model, trees, gp.targets, share), optimism=defaults.OPTIMISM_WITH_TREES)

    def _fit_named(self, outcome: Outcome, data: TrainingData) -> Fitted:
        """They know nothing of limits or of batches, so the default process says what those results stand for."""
        linear = WarpedGaussian(data, _transforms(outcome, data)[:1])
        Y, offsets = linear.targets, None
        if data.sides.any() or data.has_batches:
            process = fit_gaussian_process(linear, self.rng)
            Y, offsets = process.targets, process.offsets
        model = self._named(replace(data, Y=Y, Yvar=linear.transform.variance(data.Y, data.Yvar)))
        return Fitted(model, linear.transform, data, Y, offsets or {}, defaults.OPTIMISM_WITH_TREES)

    def _trees(self, X: Tensor, Y: Tensor, noise: float) -> Ensemble:
        if len(X) > defaults.WORTH_BOOSTING:
            members, share = defaults.STACKED_BOOSTERS
            return Ensemble.bagged(learners.boosting, members, X, Y, self.rng, share=share)
        return Ensemble.bagged(learners.tree, defaults.STACKED_TREES, X, Y, self.rng, noise)

    def _named(self, data: TrainingData) -> Surrogate:
        """`data` is on the latent scale. Each library is imported only if it is used, since that takes time."""
        X, Y = data.X, data.Y
        match self.surrogate:
            case Plugin() as build:
                return _fit_in_the_unit_cube(build, data, self.rng)
            case "gp":
                from bocli.surrogates.botorch_model import fit_single_task_gp

                return fit_single_task_gp(X, Y, data.Yvar, self.rng)
            case "ridge" | "random-features" as name:
                from bocli.surrogates.linear import BayesianLinear

                return BayesianLinear(X, Y) if name == "ridge" else BayesianLinear.of_random_features(X, Y, self.rng)
            case "neural":
                from bocli.surrogates.network import fit_network

                return fit_network(X, Y, self.rng)
            case "symbolic":
                from bocli.surrogates.symbolic import learner

                learn = learner(X.cpu().numpy(), Y.cpu().numpy())
            case "svr":
                learn = learners.svr(X.cpu().numpy(), Y.cpu().numpy(), self.rng)
            case name:
                learn = learners.boosting if name == "boosting" else learners.tree
        return Ensemble.bagged(learn, defaults.ENSEMBLE_MEMBERS[self.surrogate], X, Y, self.rng)


def _transforms(outcome: Outcome, data: TrainingData, below: OutcomeTransform | None = None) -> list[OutcomeTransform]:
    """Those that the evidence may choose from."""
    transforms = candidate_transforms(outcome, data.Y, has_limits=bool(data.sides.any()))
    # A physical prior is of the outcome as declared, and a transform would bend it out of shape. A few results
    # cannot choose a transform and a link to their sources at once. Boosted trees predict better without one.
    # The offset of a batch is the same for all its results only as they were measured.
    too_few = data.layout.sources and len(data) < defaults.LEAST_TO_WARP_WITH_SOURCES
    hardly_measured = data.sides.any() and (data.sides == 0).sum() < defaults.LEAST_TO_WARP_WITH_LIMITS
    if outcome.prior or too_few or hardly_measured or data.has_batches or len(data) > defaults.WORTH_BOOSTING:
        transforms = transforms[:1]
    if below and data.layout.has_cheaper_fidelity and (inherited := below.standardising(data.Y)):
        transforms.append(inherited)
    return transforms


def _fit_in_the_unit_cube(build: Plugin, data: TrainingData, rng: np.random.Generator) -> Surrogate:
    """The columns of sources are on a latent scale, and the user was promised the unit cube."""
    from bocli.surrogates.botorch_model import fit_plugin

    if not data.layout.sources:
        return fit_plugin(build, data.X, data.Y, rng)
    low, high = data.X.aminmax(dim=0)
    low[: -data.layout.sources], high[: -data.layout.sources] = 0, 1
    span = (high - low).where(high > low, 1)
    model = fit_plugin(build, (data.X - low) / span, data.Y, rng)
    return DerivedModel(lambda X: model.posterior((X - low) / span), 1)
