"""All that the engine knows of a campaign, as plain values. `sources.py` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass

from bocli.ledger.budget import Account
from bocli.ledger.related import Related
from bocli.plugins import Plugin
from bocli.space.labels import Description
from bocli.space.space import SearchSpace
from bocli.spec.schema import Spec
from bocli.store.trial import Trial


@dataclass(frozen=True)
class Problem:
    space: SearchSpace
    trials: list[Trial]  # all but the cancelled ones
    rows: int  # with the cancelled ones, so that a trial which is withdrawn is not suggested straight back
    account: Account
    related: list[Related]
    descriptions: Mapping[str, Description]  # of the labels of each input that has some
    plugins: Mapping[str, Plugin]  # by their `file.py:function` under `strategy`

    @property
    def spec(self) -> Spec:
        return self.space.spec
