"""Closed loops with imperfect measurements: gross outliers, detection limits and day-to-day offsets.

python -m tests.benchmarks.measurements [CASE...] [--seeds N] [--jobs N]

Each function is scaled to a mean of 50 and a standard deviation of 10 over its box, and measured with a noise of 0.5.
A case's shortfall is that of the true value of the recommended recipe from the optimum. Its trials are those that it
needs to try a recipe as good as the clean campaign has tried, over the clean campaign's.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tests.benchmarks import kept, race
from tests.benchmarks.truths import FUNCTIONS, SIGNAL, truth_of
from tests.campaigns import box, scratch_campaign

TRIALS, BATCH, NOISE = 44, 4, 0.5


@dataclass(frozen=True)
class Case:
    outliers: float = 0  # their share
    limit: str = ""  # "<" or ">": the side on which results are censored
    says_so: bool = False  # whether bo is told of the limit or of the batches, or only gets numbers
    offsets: float = 0  # the standard deviation of a batch's
    peer: bool = False


CASES = {
    "clean": Case(),
    "outliers": Case(outliers=0.05),
    "outliers, robust GP": Case(outliers=0.05, peer=True),
    "lower limit in their place": Case(limit="<"),
    "lower limit, censored": Case(limit="<", says_so=True),
    "upper limit in their place": Case(limit=">"),
    "upper limit, censored": Case(limit=">", says_so=True),
    "offsets": Case(offsets=SIGNAL),
    "offsets, batch_effects": Case(offsets=SIGNAL, says_so=True),
}


def measure(truth, case, x, rng):
    """The results of a batch, and which of them are limits. Every case draws the same random numbers."""
    y = truth(x) + NOISE * rng.standard_normal(len(x)) + case.offsets * rng.standard_normal()
    slipped, botched = 10 * y, y * rng.uniform(0, 0.5, len(x))
    shifted = y + SIGNAL * rng.uniform(3, 6, len(x)) * rng.choice([-1, 1], len(x))
    wrong = np.choose(rng.integers(3, size=len(x)), [slipped, botched, shifted])
    y = np.where(rng.random(len(x)) < case.outliers, wrong, y)
    if not case.limit:
        return y, np.zeros(len(x), dtype=bool)
    limit = truth.limits[case.limit]
    is_beyond = y < limit if case.limit == "<" else y > limit
    return np.where(is_beyond, limit, y), is_beyond


def play(name, case, seed):
    truth, rng = truth_of(name), np.random.default_rng(seed)
    start = rng.random((race.START, truth.width))
    tried, recommended, censored = (_robust_gp if case.peer else _bo)(truth, case, start, seed, rng)
    progress = np.maximum.accumulate(truth(tried)).tolist()
    return {"progress": progress, "shortfalls": (truth.optimum - truth(recommended)).tolist(), "censored": censored}


def _bo(truth, case, start, seed, rng):
    """The points tried, those that `best` and `best --predicted` recommend, and the share that was censored."""
    names, options = list(box(truth.width)), {"batch_effects": True} if case.offsets and case.says_so else {}
    with scratch_campaign(parameters=box(truth.width), seed=seed, **options) as campaign:
        rows, beyond = pd.DataFrame(start, columns=names), []
        while len(beyond) < TRIALS:
            rows = campaign.suggest(BATCH)[["trial", *names]] if beyond else rows
            y, is_beyond = measure(truth, case, rows[names].to_numpy(), rng)
            signs = np.where(is_beyond & case.says_so, case.limit, "")
            campaign.observe(rows.assign(y=[f"{sign}{value}" for sign, value in zip(signs, y, strict=True)]))
            beyond += is_beyond.tolist()
        recommended = pd.concat([campaign.best(), campaign.best(predicted=True)])
        return campaign.trials()[names].to_numpy(), recommended[names].to_numpy(), np.mean(beyond)


def _robust_gp(truth, case, x, seed, rng):
    """BoTorch's relevance pursuit (Ament et al. 2024), with qLogNEI. It recommends its best prediction."""
    import torch
    from botorch import acquisition, fit_gpytorch_mll, optim
    from botorch.models.robust_relevance_pursuit_model import RobustRelevancePursuitSingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    y, cube = measure(truth, case, x, rng)[0], torch.tensor([[0.0], [1.0]]).double().expand(2, truth.width)
    with warnings.catch_warnings(action="ignore"):
        while True:
            gp = RobustRelevancePursuitSingleTaskGP(X := torch.tensor(x), torch.tensor(y)[:, None])
            fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp), fractions_of_outliers=[0, 0.05, 0.1, 0.2])
            gp = gp.to_standard_model()
            if len(x) >= TRIALS:
                return x, x[[y.argmax(), int(gp.posterior(X).mean.argmax())]], 0
            worth = acquisition.qLogNoisyExpectedImprovement(gp, X)
            batch = optim.optimize_acqf(worth, cube, BATCH, num_restarts=4, raw_samples=256, sequential=True)[0].numpy()
            x, y = np.concatenate([x, batch]), np.concatenate([y, measure(truth, case, batch, rng)[0]])


def kept_or_played(name, case, seed):
    version = "robust-gp" if case.peer else kept.version_of_bo(case)
    return kept.kept_or_played(version, f"{name}-{seed}", lambda: play(name, case, seed))


def line(runs, clean):
    """Both are by function, and then by seed."""

    def stacked(runs, key):
        return np.array([[run[key] for run in each] for each in runs])

    shortfalls = stacked(runs, "shortfalls")
    errors = np.sqrt(shortfalls.var(axis=1).sum(axis=0) / shortfalls.shape[1]) / len(shortfalls)
    best, predicted = (
        f"{mean:5.2f} ± {error:.2f}" for mean, error in zip(shortfalls.mean(axis=(0, 1)), errors, strict=True)
    )
    trials = race.summary(list(zip(stacked(clean, "progress"), stacked(runs, "progress"), strict=True)))
    return (
        f"shortfall {best}, --predicted {predicted}; trials {trials}; censored {stacked(runs, 'censored').mean():.0%}"
    )


def main():
    options = race.parser(__doc__, seeds=20).parse_args()

    def runs(case):
        return [
            Parallel(options.jobs)(delayed(kept_or_played)(name, case, seed) for seed in range(options.seeds))
            for name in FUNCTIONS
        ]

    for name in options.names or CASES:
        print(f"{name:28}{line(runs(CASES[name]), runs(CASES['clean']))}", flush=True)


if __name__ == "__main__":
    main()
