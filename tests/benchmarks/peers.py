"""Plain BoTorch and Optuna on their defaults: from points in the unit cube and their results, the next batch.

python -m tests.benchmarks.peers PEER RESULTS.csv BATCH    as a whole process, for timing
"""

import sys
import warnings

import numpy as np


def botorch(x, y, count, choices=None):
    import torch
    from botorch import acquisition, fit_gpytorch_mll, models, optim
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(len(x))
    x, y = torch.tensor(x), torch.tensor(y)
    with warnings.catch_warnings(action="ignore"):
        gp = models.SingleTaskGP(x, y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp))
        if y.shape[1] == 1:
            worth = acquisition.qLogNoisyExpectedImprovement(gp, x)
        else:
            worth = qLogNoisyExpectedHypervolumeImprovement(gp, y.amin(0) - 0.1 * y.std(0), x, prune_baseline=True)
        if choices is not None:
            return optim.optimize_acqf_discrete(worth, count, torch.tensor(choices))[0].numpy()
        cube = torch.tensor([[0.0], [1.0]]).to(x).expand(2, x.shape[1])
        return optim.optimize_acqf(worth, cube, count, num_restarts=10, raw_samples=512, sequential=True)[0].numpy()


def optuna(x, y, count):
    import optuna

    optuna.logging.disable_default_handler()
    cube = {str(index): optuna.distributions.FloatDistribution(0, 1) for index in range(x.shape[1])}
    with warnings.catch_warnings(action="ignore"):
        sampler = optuna.samplers.GPSampler(seed=len(x), n_startup_trials=1)
        study = optuna.create_study(sampler=sampler, directions=["maximize"] * y.shape[1])
        for point, values in zip(x.tolist(), y.tolist(), strict=True):
            study.add_trial(
                optuna.create_trial(params=dict(zip(cube, point, strict=True)), distributions=cube, values=values)
            )
        return np.array([list(study.ask(cube).params.values()) for _ in range(count)])


PEERS = {"botorch": botorch, "optuna": optuna}

if __name__ == "__main__":
    results = np.genfromtxt(sys.argv[2], delimiter=",", names=True)
    known = (np.column_stack([results[name] for name in results.dtype.names if name[0] == kind]) for kind in "xy")
    print(PEERS[sys.argv[1]](*known, int(sys.argv[3])))
