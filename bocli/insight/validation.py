"""Cross-validation: how well the model predicts trials that it has not seen."""

import logging
import math
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from scipy.stats import spearmanr
from sklearn import metrics

from bocli.errors import InputError
from bocli.predictions import predict
from bocli.sources import read_plugin
from bocli.space.space import Points
from bocli.spec.execution import SurrogateName, is_a_function
from bocli.spec.schema import Spec
from bocli.surrogates.dataset import Dataset
from bocli.surrogates.models import Models
from bocli.words import hint, significant

log = logging.getLogger(__name__)

FOLDS = 5
LEAST_POINTS = 5
LEAST_JUDGED = 10  # trials. With fewer, a good score is often luck.
TOO_FEW = f"cannot be judged on fewer than {LEAST_JUDGED} results"
SPOT_CHECKED = 120  # trials, which give the coverage of an interval to about 3%


@dataclass(frozen=True)
class HeldOut:
    """One outcome at the target fidelity. Each trial is predicted by a model that never saw its point."""

    spec: Spec
    name: str
    trials: list[int]
    measured: Points
    predicted: dict[str, Points]  # as `predict` gives them, and `z`, the miss in standard deviations

    def scores(self) -> dict[str, float]:
        with np.errstate(all="ignore"):
            return self._of_classes() if self.spec.results[self.name].is_binary else self._of_quantities()

    def _of_classes(self) -> dict[str, float]:
        yes, said = self.measured == 1, self.predicted["mean"] > 0.5
        confusion = {"true_1": yes & said, "false_1": ~yes & said, "false_0": yes & ~said, "true_0": ~yes & ~said}
        skill = {"accuracy": float(metrics.accuracy_score(yes, said)), "r2": _r2(self.measured, self.predicted["mean"])}
        return skill | {name: int(among.sum()) for name, among in confusion.items()}

    def _of_quantities(self) -> dict[str, float]:
        truth, mean, median = self.measured, self.predicted["mean"], self.predicted["median"]
        slack = 1e-9 * abs(truth)
        inside = (self.predicted["low"] - slack <= truth) & (truth <= self.predicted["high"] + slack)
        logged = self.spec.results[self.name].scale == "log"  # where a few large values would decide everything
        return {
            "rmse": float(metrics.root_mean_squared_error(truth, mean)),
            "mae": float(metrics.mean_absolute_error(truth, mean)),
            "r2": _r2(np.log(truth.clip(median.min() / 1e3)), np.log(median)) if logged else _r2(truth, mean),
            "rank_correlation": rank_correlation(truth, mean),
            "coverage_90": float(inside.mean()),
        }

    @property
    def is_poor(self) -> bool:
        return len(self.trials) < LEAST_JUDGED or not self.scores()["r2"] >= 0.3

    def verdict(self) -> str:
        if (coverage := self.scores().get("coverage_90")) is None or len(self.trials) < LEAST_JUDGED:
            return self.skill()
        gap, doubt = coverage - 0.9, max(0.05, 0.6 / len(self.trials) ** 0.5)
        intervals = "too narrow" if gap < -doubt else "too wide" if gap > doubt else "about right"
        return f"{self.skill()}; its uncertainties are {intervals}"

    def skill(self) -> str:
        if len(self.trials) < LEAST_JUDGED:
            return TOO_FEW
        if not self.is_poor:
            return "predicts well" if self.scores()["r2"] >= 0.75 else "gets the trend, with sizeable errors"
        if self.scores().get("rank_correlation", 0) > 0.5:
            return "ranks trials usefully, but its numbers are poor"
        return "predicts little better than the average"


def outcome_names(spec: Spec, asked: list[str] | None) -> list[str]:
    for name in (name for name in asked or () if name not in spec.results):
        raise InputError(f'--outcome: there is no outcome "{name}". {hint(name, spec.results)}')
    return asked or list(spec.objectives)


def surrogate_names(spec: Spec, asked: list[str]) -> list[str]:
    for name in (name for name in asked if name not in get_args(SurrogateName) and not is_a_function(name)):
        raise InputError(f'--surrogate: there is no surrogate "{name}". {hint(name, get_args(SurrogateName))}')
    return list(dict.fromkeys(asked)) or [spec.strategy.surrogate]


def compare(data: Dataset, names: list[str], surrogates: list[str], folds: int) -> list[dict[str, Any]]:
    """A row for each outcome and surrogate. A binary outcome has one, since all surrogates share a classifier."""
    rows = []
    for name in names:
        for surrogate in ["auto"] if data.spec.results[name].is_binary else surrogates:
            if check := cross_validate(data, name, folds, surrogate):
                scores = {key: score for key, score in check.scores().items() if math.isfinite(score)}
                scores |= {key: significant(score, 4) for key, score in scores.items() if isinstance(score, float)}
                about = {"outcome": name, "surrogate": surrogate, "trials": len(check.trials)}
                rows.append(about | scores | {"verdict": check.verdict()})
    if not rows:
        raise InputError(f"cross-validation needs results at {LEAST_POINTS} points or more, at the target fidelity.")
    return rows


def folds_of(data: Dataset, rows: list[int], count: int) -> tuple[np.ndarray, int]:
    """A fold for each trial, by its point: replicates and other fidelities would give the answer away.

    Points without a result among `rows` are in fold -1. Also returns the number of points that have one.
    """
    point = np.unique(data.points[:, : len(data.spec.settings)], axis=0, return_inverse=True)[1].ravel()
    scored = np.random.default_rng(data.spec.seed).permutation(np.unique(point[rows]))
    fold = np.full(len(point), -1)
    fold[scored] = np.arange(len(scored)) % count
    return fold[point], len(scored)


def cross_validate(
    data: Dataset, name: str, folds: int = FOLDS, surrogate: str | None = None, enough: float = math.inf
) -> HeldOut | None:
    """None where there are too few points. It leaves out further folds once `enough` trials have been predicted.

    Limits are not scored, and nor are the outliers that show without a model. Those that a model finds are, since
    it must not be the judge of its own errors.
    """
    rows = np.array(data.sound_at_target(name), dtype=int)
    fold, points = folds_of(data, list(rows), folds)
    if points < LEAST_POINTS:
        return None
    folds = min(folds, points, 1 + int(np.bincount(fold[rows]).cumsum().searchsorted(enough)))
    rows = rows[fold[rows] < folds]
    measured, found = np.array([data.trials[row][name] for row in rows], dtype=float), dict[str, Any]()
    problem = data.problem
    if surrogate and is_a_function(surrogate):
        problem = replace(problem, plugins={surrogate: read_plugin(data.spec, surrogate, "--surrogate")})
    for number in range(folds):
        log.debug("%s: fold %d of %d", name, number + 1, folds)
        rest = [trial for trial, its in zip(data.trials, fold, strict=True) if its != number]
        blind = Models(Dataset(replace(problem, trials=rest), str(data.device))).fit([name], surrogate)
        held = fold[rows] == number
        predicted = predict(blind, name, data.points[rows[held]])
        latent = blind[name].transform.transform(data.tensor(measured[held])).cpu().numpy()
        for key, values in (predicted | {"z": (latent - predicted["latent"]) / predicted["latent_sd"]}).items():
            found.setdefault(key, np.zeros(len(rows)))[held] = values
    return HeldOut(data.spec, name, [data.trials[row]["trial"] for row in rows], measured, found)


def spot_check(data: Dataset, name: str) -> HeldOut | None:
    """For a verdict beside something else, which need not take five more fits of a large campaign."""
    return cross_validate(data, name, enough=SPOT_CHECKED)


def rank_correlation(first: Points, second: Points) -> float:
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0


def _r2(truth: Points, predicted: Points) -> float:
    return float(metrics.r2_score(truth, predicted)) if np.ptp(truth) else math.nan
