"""Spending one trial to find out whether a doubtful result holds."""

from collections import Counter
from collections.abc import Iterator

from bocli import defaults
from bocli.acquisition.state import SearchState
from bocli.ledger.outliers import Outlier
from bocli.ledger.recipes import identity, replicates
from bocli.ledger.standing import satisfying
from bocli.optimize.batch import Batch
from bocli.space.region import Region
from bocli.store.trial import REPLICATE


def add_repeats(batch: Batch, region: Region, state: SearchState) -> tuple[Region, SearchState]:
    """They come first in a batch, and decide its shared settings. Each is made once, whatever comes of it."""
    data, spec, most = state.models.data, batch.spec, max(1, int(defaults.REPEATED_SHARE * batch.size))
    if not (doubts := {outlier.trial["trial"]: outlier.trial for outlier in _worth_a_trial(state)}):
        return region, state
    singles = {group[0]["trial"] for group in replicates(spec, batch.problem.trials) if len(group) == 1}
    runs = Counter(identity(spec, trial) for trial in batch.problem.trials)  # under any conditions
    for number, trial in sorted(doubts.items(), reverse=True):
        points, level = region.under_todays_conditions(batch.space.points([trial])), trial.get("fidelity")
        is_allowed = batch.space.keys(region.allowed(points)) == batch.space.keys(points) and level in batch.levels()
        if most and batch.remaining and is_allowed and number in singles and runs[identity(spec, trial)] == 1:
            most -= 1
            batch.add(points[0], level, REPLICATE)
            batch.picks[-1] |= {name: trial[name] for name in spec.identity if name in trial}  # to the last digit
            region = region.sharing(points[0]) if region.free_shared else region
            X = data.encode(points, level)
            state = state.with_pick(X, state.model.posterior(X).mean, is_feasible=False)
    return region, state


def _worth_a_trial(state: SearchState) -> Iterator[Outlier]:
    """The extraordinary ones, and those whose point is near the front if they are right, or if they are wrong."""
    models, spec = state.models, state.models.data.spec
    rules = [*spec.constraints, *filter(None, [spec.stop_when])]
    deciding = spec.with_sources([*spec.objectives, *spec.results_in(rules)])
    for outlier in models.outliers:
        if outlier.name not in deciding or outlier.evidence == "replicates":
            continue
        if_wrong = state.model.posterior(models.data.encode_trials([outlier.trial])).mean
        if_right = if_wrong.clone()
        if outlier.name in state.objectives:
            measured = models[outlier.name].transform.transform(if_wrong.new_tensor([outlier.trial[outlier.name]]))
            if_right[:, state.objectives.index(outlier.name)] = measured
        shortfall = min(float(state.front.shortfall(state.merit(mean))) for mean in (if_wrong, if_right))
        would_stop = spec.stop_when and satisfying(spec, [outlier.trial], [spec.stop_when, *spec.constraints])
        if outlier.evidence == "none" or would_stop or shortfall <= defaults.WORTH_A_REPEAT:
            yield outlier
