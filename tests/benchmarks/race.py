"""Experiments needed, beside plain BoTorch, Optuna and random search, from the same random starts.

python -m tests.benchmarks.race [GROUP or PROBLEM...] [--tables FOLDER] [--seeds N] [--jobs N]

A saving of 2 means that the other needed twice the trials to make the same progress.
"""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib import import_module
from unittest import mock

import numpy as np
from joblib import Parallel, delayed

from tests.benchmarks import kept, problems
from tests.benchmarks.peers import PEERS
from tests.campaigns import scratch_campaign

START = 8  # random trials, which all players share


@dataclass
class Bo:
    constants: dict = field(default_factory=dict)  # other values for those in defaults.py


def play(problem, player, seed):
    """The progress after each trial. A player is `Bo`, "random" or the name of a peer."""
    rng = np.random.default_rng(seed)
    tried = problem.random(rng)
    if player == "random":
        return problem.progress(tried)
    tried = tried[:START]
    y = problem.measure(tried, rng)
    with ExitStack() as stack:
        ask = _asking_bo(problem, player, seed, tried, y, stack) if isinstance(player, Bo) else None
        while len(tried) < problem.trials:
            batch = ask(y) if ask else problem.ask(PEERS[player], tried, y)
            tried, y = np.concatenate([tried, batch]), np.concatenate([y, problem.measure(batch, rng)])
    return problem.progress(tried[: problem.trials])


def _asking_bo(problem, player, seed, start, y, stack):
    """A function from all results so far to the next batch, through the Python interface."""
    if player.constants:
        stack.enter_context(mock.patch.multiple(import_module("bocli.defaults"), **player.constants))
    objectives = {f"y{index}": {"goal": "maximize"} for index in range(y.shape[1])}
    spec = problem.spec | {"objectives": objectives, "seed": seed}
    campaign, waiting = stack.enter_context(scratch_campaign(**spec)), problem.as_rows(start)

    def ask(y):
        nonlocal waiting
        campaign.observe(waiting.assign(**dict(zip(objectives, y[-len(waiting) :].T, strict=True))))
        batch = campaign.suggest(problem.batch)
        waiting = batch[["trial"]]
        return problem.from_rows(batch)

    return ask


def curves(name, player, options):
    """seeds x trials."""
    runs = (delayed(_kept_or_played)(name, options.tables, player, seed) for seed in range(options.seeds))
    return np.array(Parallel(options.jobs)(runs))


def _kept_or_played(name, folder, player, seed):
    version = kept.version_of_bo(player) if isinstance(player, Bo) else player
    return kept.kept_or_played(
        version, f"{name}-{seed}", lambda: play(problems.load(name, folder), player, seed).tolist()
    )


def saving(ours, theirs):
    """Their trials over ours, as the geometric mean over five levels of progress on the two mean curves.

    The levels lie in the upper half of the way from the shared start to where the weaker of the two ends.
    """
    ours, theirs = ours.mean(axis=0), theirs.mean(axis=0)
    levels = np.linspace(ours[START - 1], min(ours[-1], theirs[-1]), 11)[6:]
    needed = [1 + np.argmax(curve[:, None] >= levels - 1e-12 * abs(levels), axis=0) for curve in (theirs, ours)]
    return _geometric_mean(needed[0] / needed[1])


def summary(pairs):
    """Of (ours, theirs) for each problem: the mean saving, with a 90% interval from resampling the seeds."""
    rng = np.random.default_rng(0)

    def resampled(ours, theirs):
        seeds = rng.integers(len(ours), size=len(ours))
        return saving(ours[seeds], theirs[seeds])

    low, high = np.quantile([_geometric_mean([resampled(*pair) for pair in pairs]) for _ in range(300)], [0.05, 0.95])
    return f"{_geometric_mean([saving(*pair) for pair in pairs]):.2f} ({low:.2f} to {high:.2f})"


def _geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def parser(description, seeds):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("names", nargs="*", help="what to run; by default everything")
    found.add_argument("--tables", help="a folder with index.json; without one, only the test functions are run")
    found.add_argument("--seeds", type=int, default=seeds)
    found.add_argument("--jobs", type=int, default=2)
    return found


def main():
    options = parser(__doc__, seeds=6).parse_args()
    groups = problems.suites(options.tables)
    for group in options.names or groups:
        names = groups.get(group, [group])
        peers = ["botorch", *["optuna"] * (names[0] in problems.FUNCTIONS), "random"]
        pairs = {peer: [] for peer in peers}
        for name in names:
            ours = curves(name, Bo(), options)
            for peer in peers:
                pairs[peer].append((ours, curves(name, peer, options)))
            print(f"{name:22}", *(f"{peer} {saving(*pairs[peer][-1]):.2f} " for peer in peers), flush=True)
        print(f"{group.upper():22}", *(f"{peer} {summary(pairs[peer])} " for peer in peers), flush=True)


if __name__ == "__main__":
    main()
