"""The fitted models of a campaign's outcomes."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from bocli.ledger.outliers import Outlier
from bocli.spec.expression import Expression
from bocli.surrogates.combinations import averaged_over, model_list
from bocli.surrogates.dataset import SUCCESS, Dataset
from bocli.surrogates.fitting import OutcomeModel, fit_outcome
from bocli.surrogates.surrogate import Surrogate

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Models:
    """`Models(data)` has none. Only `fit` adds any."""

    data: Dataset
    outcomes: Mapping[str, OutcomeModel] = field(default_factory=dict)

    def fit(self, names: Iterable[str], surrogate: str | None = None) -> "Models":
        """These models, and one for each of `names` that lacks one and has results. `SUCCESS` needs a failure."""
        fitted = dict(self.outcomes)
        for name in (name for name in names if name not in fitted):
            log.debug("Fitting a model of %s", "failures" if name == SUCCESS else name)
            if model := fit_outcome(self.data, name, surrogate or self.data.spec.strategy.surrogate):
                fitted[name] = model
        return replace(self, outcomes=fitted)

    @property
    def outliers(self) -> list[Outlier]:
        """Those that show without a model, and those that these models have found."""
        found = (outlier for model in self.outcomes.values() for outlier in model.outliers.values())
        return list({outlier.key: outlier for outlier in (*self.data.outliers, *found)}.values())

    def __contains__(self, name: str) -> bool:
        return name in self.outcomes

    def __getitem__(self, name: str) -> OutcomeModel:
        return self.outcomes[name]

    def joint(self, names: Sequence[str], unknown: Collection[str] = (), *, discounted: bool = False) -> Surrogate:
        """One model with an output for each name, averaged over the values seen of the `unknown` conditions.

        The search takes its objectives `discounted`.
        """
        model, data = model_list([self[n].discounted if discounted else self[n].surrogate for n in names]), self.data
        if not unknown or len(data.scenarios) == 1:
            return model
        scenarios = data.encode(data.scenarios)
        is_unknown = torch.zeros_like(scenarios[0], dtype=torch.bool)
        for name in unknown:
            is_unknown[data.encoder.columns[name]] = True

        def under_each(X: Tensor) -> list[Tensor]:
            return [torch.where(is_unknown, scenario, X) for scenario in scenarios]

        return averaged_over(model, under_each)

    @property
    def outcome_constraints(self) -> list[Expression]:
        """The constraints on outcomes for which there are models."""
        results = self.data.spec.results
        return [
            rule for rule in self.data.spec.outcome_constraints if all(n in self for n in results.keys() & rule.names)
        ]
