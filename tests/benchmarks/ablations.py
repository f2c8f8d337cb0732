"""What each mechanism of the default strategy is worth.

python -m tests.benchmarks.ablations [tables or functions] [MECHANISM...] [--tables FOLDER] [--seeds N] [--errors]

A mechanism is switched off through its constants in defaults.py. A saving of 1.2 means that bo needs 1.2 times the
trials without it. --errors compares predictions instead: 1.2 means that their mean absolute error is
1.2 times as large without it.
"""

import math
from unittest import mock

import numpy as np

from bocli import defaults
from tests.benchmarks import problems, race
from tests.campaigns import scratch_campaign

# mechanism: where it acts, and the constants without it
MECHANISMS = {
    "trees": ("tables", {"LEAST_FOR_TREES": math.inf}),
    "ranks": ("tables", {"RANK_SHARE": 0}),
    "transforms": ("tables functions", {"BAD_TAIL_WIDTHS": (), "GOOD_TAIL_WIDTHS": ()}),
    "curves": ("tables functions", {"LOG_CURVE_VARIANCES": (-30, -30, -30)}),
    "members": ("tables functions", {"KERNEL_FAMILIES": defaults.KERNEL_FAMILIES[4:5]}),
    "anchors": ("tables", {"ANCHOR_SCATTER": 0}),
    "alternation": ("tables", {"POOL_SIGMAS": (sum(defaults.POOL_SIGMAS) / 2,)}),
    "label-lengthscales": ("tables", {"FEW_LABELS": 0}),
    "wider-bounds": ("functions", {"WIDER_BOUNDS": ()}),
    "spacing": ("functions", {"NOVEL_VARIANCE": 1e-300}),
    "pending-noise": ("functions", {"PENDING_NOISE_SHARE": 1}),
    "local-search": ("functions", {"ROUNDS_BEFORE_THE_GRADIENT": (0, 0, 0)}),
    "gradient": ("functions", {"GRADIENT_STEPS": 0}),
}


def prediction_error(table, seed):
    """At up to 300 rows, from the results of 64 others."""
    rows = np.random.default_rng(seed).permutation(len(table.y))
    known, asked = rows[:64], rows[64:364]
    with scratch_campaign(**table.spec, seed=seed) as campaign:
        campaign.observe(table.as_rows(known).assign(y=table.y[known, 0]))
        return np.mean(abs(campaign.predict(table.as_rows(asked))["y_mean"] - table.y[asked, 0]))


def compare_errors(names, tables, seeds):
    def logs():
        return np.log([[prediction_error(table, seed) for table in tables] for seed in range(seeds)]).mean(axis=1)

    default = logs() if tables else None
    for name in (name for name in names if tables and "tables" in MECHANISMS[name][0]):
        with mock.patch.multiple(defaults, **MECHANISMS[name][1]):
            ratios = logs() - default
        low, mean, high = np.exp(ratios.mean() + np.array([-1.645, 0, 1.645]) * ratios.std(ddof=1) / math.sqrt(seeds))
        print(f"{name:32}{mean:.3f} ({low:.3f} to {high:.3f})", flush=True)


def main():
    parser = race.parser(__doc__, seeds=6)
    parser.add_argument("--errors", action="store_true", help="of predictions, on the tables")
    options = parser.parse_args()
    groups = problems.suites(options.tables)
    kinds = {"functions": groups.pop("functions"), "tables": [name for names in groups.values() for name in names]}
    mechanisms = [name for name in options.names if name not in kinds] or list(MECHANISMS)
    kinds = {kind: kinds[kind] for kind in options.names if kind in kinds} or kinds
    if options.errors:
        tables = [problems.load(name, options.tables) for name in kinds.get("tables", ())]
        compare_errors(mechanisms, tables, options.seeds)
        return
    for mechanism in mechanisms:
        where, constants = MECHANISMS[mechanism]
        for kind in filter(kinds.get, where.split()):
            players = race.Bo(), race.Bo(constants=constants)
            pairs = [[race.curves(name, player, options) for player in players] for name in kinds[kind]]
            print(f"{f'{mechanism}, on {kind}':32}{race.summary(pairs)}", flush=True)


if __name__ == "__main__":
    main()
