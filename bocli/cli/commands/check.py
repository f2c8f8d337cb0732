"""`bo check`."""

from bocli.cli.messages import say
from bocli.cli.options import HERE, CampaignPath
from bocli.words import plural


def check(campaign: CampaignPath = HERE) -> None:
    """Find faults in campaign.yaml, trials.csv and the files that they name."""
    from bocli.runner.evaluation import check_evaluations
    from bocli.study import Study

    study = Study(campaign)
    record = study.check()
    spec = record.spec
    if any(spec.evaluation(level).model_fields_set for level in spec.levels):
        check_evaluations(spec)
    counts = {"parameter": len(spec.settings), "objective": len(spec.objectives), "trial": len(record.trials)}
    say(f"No faults: {', '.join(plural(count, noun) for noun, count in counts.items())}.")
