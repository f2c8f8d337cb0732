"""What is believed about candidates once the trials under way are allowed for.

Pending trials, the rest of the batch and a run at a cheap fidelity all narrow a belief in the same way, before their
results are known: by `explained`.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from bocli.ledger.standing import ranked, satisfying
from bocli.models.beliefs import Beliefs, Sites
from bocli.models.prediction import learnable, log_chance_to_hold, log_chance_to_work
from bocli.search.frontier import Frontier
from bocli.search.plan import Plan
from bocli.spec.schema import Spec
from bocli.store.columns import Trial

MOST_ANCHORS = 400
MOST_INCUMBENTS = 500


def explained(cross: Tensor, covariance: Tensor, noise: Tensor) -> Tensor:
    """W, k x N x A, such that measuring the A anchors takes W Wᵀ off the covariance of the N candidates."""
    if not cross.shape[-1]:
        return cross
    root = psd_safe_cholesky(covariance + (noise + 1e-8).diag_embed(), max_tries=8)
    return torch.as_tensor(torch.linalg.solve_triangular(root.mT, cross, upper=True, left=False))


@dataclass(frozen=True)
class Outlook:
    """Of N sites: the objectives first, then the other outcomes that constraints are about."""

    sites: Sites
    mean: Tensor  # k x N
    variance: Tensor  # k x N
    unaided: Tensor  # k x N: the variance without the trials under way
    noise: Tensor  # k x N
    log_works: Tensor  # N
    covariance: Tensor  # k x N x N, or k x N x 0 where only the variances were asked for

    @property
    def sd(self) -> Tensor:
        return self.variance.clamp_min(1e-12).sqrt()

    def measuring(self, index: int, noise_share: float) -> "Outlook":
        column = self.covariance[:, :, [index]]
        factor = explained(column, column[:, [index]], noise_share * self.noise[:, [index]])
        return replace(
            self, variance=self.variance - factor[:, :, 0] ** 2, covariance=self.covariance - factor * factor.mT
        )

    def first(self, count: int) -> "Outlook":
        vectors = (self.mean, self.variance, self.unaided, self.noise, self.log_works)
        mean, variance, unaided, noise, log_works = (vector[..., :count] for vector in vectors)
        covariance = self.covariance[:, :count, :count]
        return Outlook(self.sites.take(slice(count)), mean, variance, unaided, noise, log_works, covariance)


class Situation:
    """The beliefs, the front and the trials under way, as they stand part of the way through a batch."""

    def __init__(self, beliefs: Beliefs, objectives: list[str], plan: Plan) -> None:
        spec = beliefs.spec
        self.beliefs, self.objectives, self.rules = beliefs, objectives, learnable(beliefs)
        self.bound = [name for name in spec.results if any(name in rule.names for rule in self.rules)]
        self.names = list(dict.fromkeys([*objectives, *self.bound]))
        # Allowing for all of the noise, a batch would be one point several times, a hair apart. Not so in a pool.
        self.noise_share = 1 if spec.candidates else 0.05
        rows = [*plan.trials, *plan.picks]
        done = [trial for trial in plan.trials if trial["status"] in ("completed", "partial")]
        running = [trial for trial in rows if trial["status"] == "pending"]
        # Where a trial failed or left an objective out, nothing was learnt; but going there again would not help.
        gaps = [
            t for t in rows if t["status"] == "failed" or (t["status"] == "partial" and not t.keys() >= {*objectives})
        ]
        # The ladder hands up the doubt of a cheap level even where a costly one has settled it.
        settled = (
            [t for t in done if t.get("fidelity") != spec.levels[0] or beliefs.related]
            if not spec.fidelity_range
            else []
        )
        self.anchors = beliefs.sites([*settled[-100:], *gaps[-100:], *running][-MOST_ANCHORS:])
        self._anchored = self._joint_of_anchors()

        done = _most_promising(spec, done)
        sites = beliefs.sites([*done, *running])
        sites.points[:, len(spec.settings) : -1] = [
            plan.region.fixed.get(i, np.nan) for i in range(len(spec.settings), len(spec.inputs))
        ]
        self.tried = sites.points
        means, chance = beliefs.tensor(np.zeros((len(objectives), 0))), np.zeros(0)
        if len(self.tried):
            past = self.outlook(beliefs.at(self.tried))
            means, chance = past.mean[: len(objectives)], self.log_chance(past).exp().cpu().numpy()
        kept = {id(trial) for trial in satisfying(spec, done, self.rules)}
        at_target = np.array([trial.get("fidelity") == spec.target for trial in (*done, *running)], dtype=bool)
        measured = at_target & np.array(
            [t.keys() >= {*self.bound} and t["status"] != "pending" for t in (*done, *running)], dtype=bool
        )
        feasible = np.where(measured, [id(trial) in kept for trial in (*done, *running)], chance > 0.5) > 0
        inside = set(beliefs.space.keys(plan.whole_region.allowed(self.tried)))
        if (reachable := np.array([key in inside for key in beliefs.space.keys(self.tried)], dtype=bool)).any():
            feasible &= reachable
        self.believed = Frontier(beliefs, objectives, means, beliefs.tensor(feasible) > 0)
        self.frontier, self.incumbents = self.believed, self.tried[feasible & at_target]
        if not at_target.all():
            self.frontier = self.believed.reset(means[:, beliefs.tensor(feasible & at_target) > 0], means)

    @property
    def seeks_feasibility(self) -> bool:
        return self.believed.is_empty and bool(self.rules)

    def outlook(self, sites: Sites, *, joint: bool = False) -> Outlook:
        """Given the anchors."""
        count = len(self.anchors.points)
        if joint:
            both = Sites.join([self.anchors, sites])
            whole = self.beliefs.forecast(self.names, both, both)
            mean, variance, noise = (part[:, count:] for part in whole[:3])
            cross, covariance = whole.cross[:, count:, :count], whole.cross[:, count:, count:]
        else:
            mean, variance, noise, cross = self.beliefs.forecast(self.names, sites, self.anchors)
            covariance = cross[:, :, :0]
        factor = explained(cross, *self._anchored)
        covariance = covariance - factor @ factor.mT if joint else covariance
        works = log_chance_to_work(self.beliefs, sites)
        return Outlook(sites, mean, variance - factor.square().sum(dim=2), variance, noise, works, covariance)

    def log_chance(self, outlook: Outlook) -> Tensor:
        """That a trial works and keeps the constraints on outcomes."""
        if not self.rules:
            return outlook.log_works
        latents = {name: (outlook.mean[i], outlook.sd[i]) for i, name in enumerate(self.names) if name in self.bound}
        return outlook.log_works + log_chance_to_hold(self.beliefs, self.rules, outlook.sites.points, latents)

    def note(self, outlook: Outlook, index: int, *, at_target: bool) -> None:
        """Expect a picked point to turn out as predicted, so that the next pick has to add something else."""
        if self.log_chance(outlook)[index] > np.log(0.5):
            mean = outlook.mean[: len(self.objectives), [index]]
            self.believed = self.believed.including(mean)
            self.frontier = self.frontier.including(mean) if at_target else self.frontier
        if at_target:
            self.incumbents = np.concatenate([self.incumbents, outlook.sites.points[[index]]])

    def anchor(self, sites: Sites) -> None:
        self.anchors = Sites.join([self.anchors, sites]).take(slice(-MOST_ANCHORS, None))
        self._anchored = self._joint_of_anchors()

    def _joint_of_anchors(self) -> tuple[Tensor, Tensor]:
        if not len(self.anchors.points):
            return self.beliefs.tensor([]), self.beliefs.tensor([])
        joint = self.beliefs.forecast(self.names, self.anchors, self.anchors)
        return joint.cross, self.noise_share * joint.noise


def _most_promising(spec: Spec, trials: list[Trial]) -> list[Trial]:
    """In a large campaign, those that could be on the front."""
    if len(trials) <= MOST_INCUMBENTS:
        return trials
    feasible = {trial["trial"] for trial in satisfying(spec, trials, spec.constraints)}
    order = sorted(
        ranked(spec, trials), key=lambda t: (t["trial"] not in feasible) + (t.get("fidelity") != spec.target)
    )
    return order[:MOST_INCUMBENTS]
