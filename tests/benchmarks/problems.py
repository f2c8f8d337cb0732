"""What the race is run on: fully measured tables, and test functions on the unit cube.

Both give `y` with a column for each objective, turned so that more is better.
"""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import moocore
import numpy as np
import pandas as pd

from tests.campaigns import box

MOST_ROWS = 2000
BEST_SHARE = 0.025  # of a table's rows, which count as its best; at least five

# name: BoTorch's test function, its options, the share of the range that is cut from its lower end so that no optimum
# is at the centre, the noise's standard deviation, the trials, and the batch size
FUNCTIONS = {
    "beale-2": ("Beale", {}, 0, 0, 32, 2),
    "egg-holder-2": ("EggHolder", {}, 0, 0, 48, 4),
    "hartmann-3-noisy": ("Hartmann", {"dim": 3}, 0, 0.1, 40, 4),
    "powell-4": ("Powell", {"dim": 4}, 0, 0, 48, 4),
    "shekel-4": ("Shekel", {}, 0, 0, 64, 4),
    "styblinski-tang-6": ("StyblinskiTang", {"dim": 6}, 0, 0, 64, 4),
    "ackley-12": ("Ackley", {"dim": 12}, 0.3, 0, 104, 8),
    "rosenbrock-30": ("Rosenbrock", {"dim": 30}, 0, 0, 104, 8),
    "dtlz2-5": ("DTLZ2", {"dim": 5}, 0, 0, 40, 4),
    "zdt1-4": ("ZDT1", {"dim": 4}, 0, 0, 32, 4),
}


@dataclass
class Table:
    """Progress is the share of the best rows that has been found. A trial is the number of a row."""

    inputs: pd.DataFrame
    kinds: dict
    y: np.ndarray
    batch = 4

    @property
    def trials(self):
        return min(64, len(self.y) // 16 * 4)

    @property
    def spec(self):
        return {"pool": self.inputs, "parameters": {name: {"type": kind} for name, kind in self.kinds.items()}}

    @cached_property
    def features(self):
        """For other optimisers: scaled numbers, indicators of labels, and the element fractions of formulas."""
        blocks = [
            _fractions(column) if self.kinds[name] == "formula" else pd.get_dummies(column.to_frame())
            for name, column in self.inputs.items()
        ]
        x = np.column_stack(blocks).astype(float)
        x = x[:, np.ptp(x, axis=0) > 0]
        return (x - x.min(axis=0)) / np.ptp(x, axis=0)

    def random(self, rng):
        return rng.permutation(len(self.y))[: self.trials]

    def measure(self, tried, _):
        return self.y[tried]

    def as_rows(self, tried):
        return pd.DataFrame({"candidate": tried})

    def from_rows(self, rows):
        return rows["candidate"].to_numpy(int)

    def ask(self, peer, tried, y):
        rest = np.setdiff1d(np.arange(len(self.y)), tried)
        chosen = []
        for pick in peer(self.features[tried], y, self.batch, self.features[rest]):
            nearest = rest[abs(self.features[rest] - pick).sum(axis=1).argsort(kind="stable")]
            chosen.append(next(row for row in nearest if row not in chosen))
        return np.array(chosen)

    def progress(self, tried):
        is_best = self.y[:, 0] >= np.sort(self.y[:, 0])[-max(5, round(BEST_SHARE * len(self.y)))]
        return is_best[tried].cumsum() / is_best.sum()


@dataclass
class Function:
    """Progress is the best value without noise, or the hypervolume. A trial is a point of the unit cube."""

    function: object
    cut: float
    noise: float
    trials: int
    batch: int

    @property
    def spec(self):
        return {"parameters": box(self.function.dim)}

    def random(self, rng):
        return rng.random((self.trials, self.function.dim))

    def exact(self, tried):
        low, high = self.function.bounds
        unit = self.cut + (1 - self.cut) * low.new_tensor(tried)
        return self.function((low + unit * (high - low)).clamp(low, high)).numpy().reshape(len(tried), -1)

    def measure(self, tried, rng):
        y = self.exact(tried)
        return y + self.noise * rng.standard_normal(y.shape)

    def as_rows(self, tried):
        return pd.DataFrame(tried, columns=list(box(self.function.dim)))

    def from_rows(self, rows):
        return rows[list(box(self.function.dim))].to_numpy(float)

    def ask(self, peer, tried, y):
        return peer(tried, y, self.batch)

    def progress(self, tried):
        y = self.exact(tried)
        if y.shape[1] == 1:
            return np.maximum.accumulate(y[:, 0])
        reference = self.function.ref_point.tolist()
        return np.array([moocore.hypervolume(y[: end + 1], ref=reference, maximise=True) for end in range(len(y))])


def suites(folder):
    """The names of the problems, by group. `folder` has the tables and their index.json, or is None."""
    groups = {"functions": list(FUNCTIONS)}
    for name, entry in _index(folder).items():
        if "smiles" not in entry["inputs"].values():
            groups.setdefault(entry["group"], []).append(name)
    return groups


@cache
def load(name, folder):
    if name in FUNCTIONS:
        from botorch import test_functions

        kind, options, *rest = FUNCTIONS[name]
        return Function(getattr(test_functions, kind)(negate=True, **options), *rest)
    entry = _index(folder)[name]
    table = pd.read_csv(Path(folder, f"{name}.csv"), keep_default_na=False, nrows=MOST_ROWS)
    objective, goal = next(iter(entry["objectives"].items()))
    kinds = {column: "continuous" if kind == "fraction" else kind for column, kind in entry["inputs"].items()}
    return Table(table[list(kinds)], kinds, table[[objective]].to_numpy(float) * (1 if goal == "maximize" else -1))


def _index(folder):
    return json.loads(Path(folder, "index.json").read_text()) if folder else {}


def _fractions(formulas):
    from pymatgen.core import Composition

    shares = (Composition(re.sub(r"\s", "", formula)).fractional_composition for formula in formulas)
    return pd.DataFrame([share.get_el_amt_dict() for share in shares]).fillna(0)
