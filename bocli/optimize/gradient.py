"""Finishing the numeric settings of a few points by the gradient of an acquisition.

The method is Rprop (Riedmiller and Braun 1993): each coordinate has a step of its own, which grows while its derivative
keeps its sign. So all points move at once, with one evaluation a step. Importing BoTorch's L-BFGS-B takes about as
long as this takes for a whole small batch.
"""

import numpy as np
import torch

from bocli import defaults
from bocli.optimize.scoring import Scorer
from bocli.space.region import BoxRegion
from bocli.space.space import Points


def gradient_ascent(score: Scorer, region: BoxRegion, starts: Points, wanted: int, steps: int) -> Points:
    """Allowed points near local maxima. Labels, lists of values and the parts of mixtures stay as they are.

    It stops after `steps`, or once the best `wanted` of the points no longer rise.
    """
    data, space = score.data, region.space
    free = [name for name, p in space.spec.parameters.items() if p.bounds and space.index[name] not in region.fixed]
    if not free or not steps:
        return starts[:0]
    places, columns = [space.index[name] for name in free], [data.encoder.columns[name].start for name in free]
    corners = starts[[0, 0]]
    corners[:, places] = np.transpose([space.spec.parameters[name].bounds or () for name in free])
    (low, high), X = data.encode(corners)[:, columns], data.encode(starts)

    best, best_scores = X.clone(), torch.full_like(X[:, 0], -torch.inf)
    sizes, directions = torch.full_like(X[:, columns], defaults.FIRST_STEP), torch.zeros_like(X[:, columns])
    tolerance = defaults.GRADIENT_TOLERANCE if score.acquisition._log else 0  # other scores have no known scale
    records: list[float] = []
    for _ in range(steps):
        with torch.enable_grad():
            scores = score.of_encoded(leaf := X.clone().requires_grad_())
            gradient = torch.autograd.grad(scores.sum(), leaf, allow_unused=True)[0] if scores.requires_grad else None
        if gradient is None:  # as with trees
            return starts[:0]
        best, best_scores = X.where((scores > best_scores)[:, None], best), best_scores.maximum(scores)
        records.append(float(best_scores.topk(min(wanted, len(X))).values.mean()))
        if len(records) > defaults.PATIENCE and records[-1] - records[-1 - defaults.PATIENCE] < tolerance:
            break
        signs = gradient[:, columns].nan_to_num().sign()
        overshot, (shrink, grow) = signs * directions < 0, defaults.STEP_FACTORS
        sizes = torch.where(overshot, shrink * sizes, torch.where(signs * directions > 0, grow * sizes, sizes))
        directions = signs.masked_fill(overshot, 0)
        X[:, columns] = (X[:, columns] + directions * sizes.clamp_max_(defaults.LARGEST_STEP)).clamp(low, high)

    ends = starts.copy()
    ends[:, places] = data.encoder.decode(best.cpu().numpy(), free)[:, places]
    return region.settle(ends)
