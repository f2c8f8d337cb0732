"""Hill climbing by mutation, in many chains at once.

It needs no gradient, so it serves every surrogate, label, mixture and constraint, and it scores each candidate
exactly as it would be written. BoTorch's optimisers take only linear or smooth constraints.
"""

import numpy as np

from bocli import defaults
from bocli.optimize.scoring import Scorer
from bocli.space.region import BoxRegion
from bocli.space.space import Points


def local_search(score: Scorer, region: BoxRegion, chains: Points, rounds: int, least: int) -> tuple[Points, Points]:
    """From the starts of the chains: their ends, the best first and at least `least`, and points visited on the way."""
    rng, scores, combined, visited = region.rng, score(chains), chains, [chains]
    for turn in range(1, rounds + 1):
        each = max(defaults.LEAST_NEIGHBOURS, defaults.NEIGHBOURS // len(chains))
        parents = chains.repeat(each, axis=0)
        donors = chains[rng.integers(len(chains), size=len(parents))]
        of_parents, of_settings = defaults.CROSSOVER
        swapped = (rng.random((len(parents), 1)) < of_parents) & (rng.random(parents.shape) < of_settings)
        parents = np.where(swapped, donors, parents)
        parents[::each] = combined
        neighbours = region.vary(parents, still=np.arange(len(parents)) % each == 0)
        allowed = np.isfinite(neighbours[:, -1])
        found: Points = np.full(len(neighbours), -np.inf)
        found[allowed] = score(neighbours[allowed])
        neighbours, found = neighbours.reshape(len(chains), each, -1), found.reshape(len(chains), each)
        combined = _with_all_improvements(chains, scores, neighbours, found)
        best = np.arange(len(chains)), found.argmax(axis=1)
        visited.append(neighbours[best][np.isfinite(found[best])])
        chains = np.where((found[best] > scores)[:, None], neighbours[best], chains)
        scores = np.maximum(scores, found[best])
        if turn % defaults.CULLING_ROUNDS == 0:  # the time goes to the chains that are ahead
            kept = max(int(defaults.CULLING_KEEPS * len(chains)), defaults.GRADIENT_STARTS, least)
            ahead = np.argsort(-scores, kind="stable")[:kept]
            chains, scores, combined = chains[ahead], scores[ahead], combined[ahead]
    return chains[np.argsort(-scores, kind="stable")], np.concatenate(visited)


def _with_all_improvements(chains: Points, scores: Points, neighbours: Points, found: Points) -> Points:
    """Each chain with all the changes that helped, which is how progress is made in many settings at once."""
    helpful = (neighbours != chains[:, None]) & (found > scores[:, None])[:, :, None]
    helped = np.where(helpful, found[:, :, None], -np.inf)
    changes = np.take_along_axis(neighbours, helped.argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.where(np.isfinite(helped.max(axis=1)), changes, chains)
