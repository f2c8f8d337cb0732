"""Cross-validation: how well the model predicts trials that it has not seen."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from bocli.errors import InputError, hint
from bocli.models.beliefs import Beliefs
from bocli.models.prediction import predict
from bocli.space.space import Points
from bocli.spec.execution import SurrogateName
from bocli.spec.schema import Spec
from bocli.store.columns import Trial

log = logging.getLogger(__name__)

FOLDS = 5
LEAST_POINTS = 5


@dataclass(frozen=True)
class HeldOut:
    """One outcome at the target fidelity. Each trial is predicted by a model that never saw its point."""

    spec: Spec
    name: str
    trials: list[int]
    measured: Points
    predicted: dict[str, Points]  # as `predict` gives them, and `z`, the miss in standard deviations

    def scores(self) -> dict[str, float]:
        truth, mean = self.measured, self.predicted["mean"]
        if self.spec.results[self.name].is_binary:
            yes, said = truth == 1, mean > 0.5
            cells = {"true_1": yes & said, "false_1": ~yes & said, "false_0": yes & ~said, "true_0": ~yes & ~said}
            skill = 1 - np.mean((truth - mean) ** 2) / (truth.var() or np.nan)
            return {"accuracy": float(np.mean(yes == said)), "r2": float(skill)} | {
                k: int(v.sum()) for k, v in cells.items()
            }
        slack = 1e-9 * abs(truth)
        inside = (self.predicted["low"] - slack <= truth) & (truth <= self.predicted["high"] + slack)
        ours, theirs = mean, truth
        if self.spec.results[self.name].scale == "log":  # where a few large values would decide everything
            ours, theirs = np.log(self.predicted["median"]), np.log(truth.clip(self.predicted["median"].min() / 1e3))
        with np.errstate(all="ignore"):
            return {
                "rmse": float(np.sqrt(np.mean((truth - mean) ** 2))),
                "mae": float(np.mean(abs(truth - mean))),
                "r2": float(1 - np.mean((theirs - ours) ** 2) / (theirs.var() or np.nan)),
                "rank_correlation": rank_correlation(truth, mean),
                "coverage_90": float(inside.mean()),
            }

    @property
    def is_poor(self) -> bool:
        return not self.scores()["r2"] >= 0.3

    def verdict(self) -> str:
        scores = self.scores()
        if self.is_poor:
            ranks = scores.get("rank_correlation", 0) > 0.5
            words = (
                "ranks trials usefully, but its numbers are poor"
                if ranks
                else "predicts little better than the average"
            )
        else:
            words = "predicts well" if scores["r2"] >= 0.75 else "gets the trend, with sizeable errors"
        gap, doubt = scores.get("coverage_90", 0.9) - 0.9, max(0.05, 0.6 / len(self.trials) ** 0.5)
        intervals = "too narrow" if gap < -doubt else "too wide" if gap > doubt else "about right"
        return words + (f"; its uncertainties are {intervals}" if "coverage_90" in scores else "")


def outcome_names(spec: Spec, asked: list[str] | None) -> list[str]:
    for name in (name for name in asked or () if name not in spec.results):
        raise InputError(f'--outcome: there is no outcome "{name}". {hint(name, spec.results)}')
    return asked or list(spec.objectives)


def results_of(beliefs: Beliefs, name: str) -> list[int]:
    """The places in `beliefs.trials` of the measurements at the target fidelity."""
    target = beliefs.spec.target
    return [
        i for i, t in enumerate(beliefs.trials) if name in t and t["status"] != "failed" and t.get("fidelity") == target
    ]


def folds_of(beliefs: Beliefs, rows: list[int], count: int) -> tuple[np.ndarray, int]:
    """A fold for each trial, by its point: replicates and other fidelities would give the answer away.

    Points without a result among `rows` are in fold -1. Also returns the number of points that have one.
    """
    point = np.unique(beliefs.seen.points[:, : len(beliefs.spec.settings)], axis=0, return_inverse=True)[1].ravel()
    scored = np.random.default_rng(beliefs.spec.seed).permutation(np.unique(point[rows]))
    fold = np.full(len(point), -1)
    fold[scored] = np.arange(len(scored)) % count
    return fold[point], len(scored)


def cross_validate(
    beliefs: Beliefs, name: str, folds: int = FOLDS, surrogate: SurrogateName | None = None
) -> HeldOut | None:
    """None where there are too few points."""
    rows = np.array(results_of(beliefs, name), dtype=int)
    fold, points = folds_of(beliefs, list(rows), folds)
    if points < LEAST_POINTS:
        return None
    measured, found = np.array([beliefs.trials[row][name] for row in rows], dtype=float), dict[str, Any]()
    for number in range(min(folds, points)):
        log.debug("%s: fold %d of %d", name, number + 1, min(folds, points))
        rest: list[Trial] = [trial for trial, its in zip(beliefs.trials, fold, strict=True) if its != number]
        blind = Beliefs(beliefs.space, rest, beliefs.related, beliefs.device, surrogate or beliefs.surrogate)
        held = fold[rows] == number
        predicted = predict(blind, name, beliefs.seen.take(rows[held]))
        latent = blind.fitted(name).warp.latent(blind.tensor(measured[held])).cpu().numpy()
        for key, values in (predicted | {"z": (latent - predicted["latent"]) / predicted["latent_sd"]}).items():
            found.setdefault(key, np.zeros(len(rows)))[held] = values
    return HeldOut(beliefs.spec, name, [beliefs.trials[row]["trial"] for row in rows], measured, found)


def rank_correlation(first: Points, second: Points) -> float:
    def ranks(values: Points) -> Points:
        ordered = np.sort(values)
        return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")).astype(float)

    return float(np.corrcoef(ranks(first), ranks(second))[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
