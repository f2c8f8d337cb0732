"""The last check, on the values as they will be written, between every strategy and trials.csv."""

from collections import Counter

from bocli.errors import RunError
from bocli.ledger.budget import Account
from bocli.ledger.recipes import identity
from bocli.ledger.standing import satisfying
from bocli.spec.schema import Spec
from bocli.store import times
from bocli.store.record import Record
from bocli.store.trial import LIVE, REPLICATE, Trial


def admit(record: Record, proposals: list[Trial], key: str | None = None) -> list[Trial]:
    """Add a batch, less whatever has been tried or has become too costly while it was being chosen."""
    spec = record.spec
    _verify(spec, proposals)
    account, stamp = Account(record), times.now()
    taken = Counter(identity(spec, trial) for trial in record.rows(*LIVE))
    rows = [*record.trials.values(), *record.history.trials.values()]
    batch = 1 + max((trial.get("batch", 0) for trial in rows), default=0)
    added = []
    for proposal in proposals:
        is_a_repeat = proposal.get("proposed_by") == REPLICATE
        if taken[identity(spec, proposal)] <= is_a_repeat and account.affords(proposal.get("fidelity")):
            taken[identity(spec, proposal)] += 1
            added.append(record.add(proposal | {"batch": batch, "suggested_at": stamp}))
            account.charge(added[-1])
    if key and added:
        record.key = key, [trial["trial"] for trial in added]
    return added


def batch_of(record: Record, key: str | None) -> list[Trial]:
    """The batch that was suggested under a key, if one was."""
    return [record.trials[number] for number in record.history.keys.get(key or "", ()) if number in record.trials]


def _verify(spec: Spec, proposals: list[Trial]) -> None:
    sound = [
        proposal
        for proposal in satisfying(spec, proposals, spec.space_constraints)
        if all(parameter.admits(proposal[name]) for name, parameter in spec.settings.items())
        and (spec.candidates or all(m.admits([proposal[part] for part in m.parts]) for m in spec.mixtures.values()))
    ]
    shared = {tuple(proposal[name] for name, p in spec.settings.items() if p.shared) for proposal in proposals}
    if len(sound) < len(proposals) or len(shared) > 1:
        raise RunError(
            "the search proposed a batch that breaks campaign.yaml, so none was recorded. This is a bug in bo."
        )
