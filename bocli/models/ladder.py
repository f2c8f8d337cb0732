"""Co-kriging, one rung at a time (Le Gratiet 2013; Perdikaris et al. 2017).

The rungs are related campaigns, then the fidelities from the cheapest up. Each has a model of its own results, on its
own scale, which takes the predictions of the rungs below as hints. So an offset, a factor, a bent link or none at all
are learnt as any other effect of an input is. Linearising in the hints passes their uncertainty up the ladder.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from bocli.models.surrogate import Forecast, Surrogate
from bocli.models.warp import Warp

UNTESTED = 0.15  # the variance by which a level without results is taken to differ from the one below


@dataclass(frozen=True)
class Rung:
    model: Surrogate | None  # None while it has too few results
    warp: Warp | None
    columns: Tensor | slice
    hints: tuple[int, ...]  # the rungs below that it learns from


class Ladder(Surrogate):
    """The last column of its input is the number of the rung."""

    def __init__(self, rungs: list[Rung]) -> None:
        super().__init__()
        self.rungs = rungs

    def forecast(self, x: Tensor, anchors: Tensor) -> Forecast:
        if len(self.rungs) == 1 and (only := self.rungs[0].model):
            features = x[:, :-1]
            return only.forecast(features, features if anchors is x else anchors[:, :-1])
        inputs, reach = self.climb(x)
        their_inputs, their_reach = (inputs, reach) if anchors is x else self.climb(anchors)
        own = Forecast.stack([self._own(*pair) for pair in zip(self.rungs, inputs, their_inputs, strict=True)])
        rung, rows = x[:, -1].long(), torch.arange(len(x), device=x.device)
        cross = (reach[:, :, None] * own.cross * their_reach[:, None, :]).sum(dim=0)
        return Forecast(own.mean[rung, rows], (reach**2 * own.variance).sum(dim=0), own.noise[rung, rows], cross)

    def mean(self, x: Tensor) -> Tensor:
        return self._mean(self.rungs[0], x[:, :-1]) if len(self.rungs) == 1 else super().mean(x)

    def climb(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        """The input of each rung's model, and how far each row moves with each rung's own error: rungs x N."""
        inputs: list[Tensor] = []
        means: list[Tensor] = []
        reach = x.new_ones(len(self.rungs)).diag()[:, :, None].repeat(1, 1, len(x))
        for number, rung in enumerate(self.rungs):
            inputs.append(torch.column_stack([x[:, :-1][:, rung.columns], *(means[hint] for hint in rung.hints)]))
            means.append(self._mean(rung, inputs[-1]))
            for place, hint in enumerate(rung.hints, start=-len(rung.hints)):
                nudged = inputs[-1].clone()
                nudged[:, place] += 0.25
                reach[number] += (self._mean(rung, nudged) - means[-1]) / 0.25 * reach[hint]
        return inputs, reach[x[:, -1].long(), :, torch.arange(len(x), device=x.device)].T

    @staticmethod
    def _mean(rung: Rung, x: Tensor) -> Tensor:
        if rung.model and len(x):
            return rung.model.mean(x)
        return x[:, -1] if rung.hints else x.new_zeros(len(x))

    def _own(self, rung: Rung, x: Tensor, anchors: Tensor) -> Forecast:
        if rung.model:
            return rung.model.forecast(x, anchors)
        variance = x.new_full((len(x),), UNTESTED)
        return Forecast(
            self._mean(rung, x), variance, variance / 100, UNTESTED * (-4 * torch.cdist(x, anchors) ** 2).exp()
        )
