"""How far the trials have come: the best value so far, or the hypervolume."""

from itertools import accumulate

from bocli.ledger import standing
from bocli.spec.schema import Spec
from bocli.store.trial import Trial


class Hypervolume:
    """With each objective scaled from the worst (0) to the best (1) of some trials, from its threshold or else -0.1."""

    def __init__(self, spec: Spec, trials: list[Trial]) -> None:
        self.spec, self.reference, columns = spec, [], []
        for name, goal in spec.objectives.items():
            limit = trials[0][name] if goal.threshold is None else goal.threshold
            *merits, limit = standing.scaled_merits(goal, [*(trial[name] for trial in trials), limit])
            low, span = min(merits), max(merits) - min(merits) or 1
            columns.append([(merit - low) / span for merit in merits])
            self.reference.append(-0.1 if goal.threshold is None else (limit - low) / span)
        self._points = dict(zip(map(self._key, trials), zip(*columns, strict=True), strict=True))

    def __call__(self, trials: list[Trial]) -> float:
        """Of any of those trials."""
        import moocore
        import numpy as np

        front = moocore.filter_dominated(np.array([self._points[self._key(trial)] for trial in trials]), maximise=True)
        if len(self.reference) > 4:  # where the exact volume takes exponential time
            return float(moocore.hv_approx(front, ref=self.reference, maximise=True, nsamples=2000))
        return float(moocore.hypervolume(front, ref=self.reference, maximise=True))

    def _key(self, trial: Trial) -> tuple[float, ...]:
        return tuple(trial[name] for name in self.spec.objectives)


def progress(spec: Spec, trials: list[Trial]) -> list[float]:
    """After each trial: the best value so far, or with several objectives the share of today's hypervolume."""
    if len(spec.objectives) == 1 or not trials:
        name, goal = next(iter(spec.objectives.items()))
        values = [trial[name] for trial in trials]
        merits = standing.merits(goal, values)
        first_with = dict(zip(merits[::-1], values[::-1], strict=True))
        return [first_with[merit] for merit in accumulate(merits, max)]
    volume, stride, curve = Hypervolume(spec, trials), len(trials) // (100 if len(trials) < 1000 else 20) + 1, [0.0]
    for count in range(1, len(trials) + 1):
        curve.append(max(curve[-1], volume(trials[:count])) if (len(trials) - count) % stride == 0 else curve[-1])
    return [value / (curve[-1] or 1) for value in curve[1:]]


def measure_of_progress(spec: Spec) -> str:
    return f"best {spec.title(*spec.objectives)}" if len(spec.objectives) == 1 else "share of today's hypervolume"
