"""`bo restore`."""

from typing import Annotated

import typer

from bocli.cli.messages import say
from bocli.cli.options import HERE, CampaignPath, switch, trial_numbers
from bocli.words import listing, plural


def restore(
    campaign: CampaignPath = HERE,
    accept: Annotated[bool, switch("--accept", "Let it go instead, and take the file as it is.")] = False,
    trial: Annotated[
        list[str] | None, typer.Option("-t", "--trial", metavar="TRIAL", help="Only these, such as 4 or 3,5-8.")
    ] = None,
) -> None:
    """Bring back what was recorded and is no longer in trials.csv."""
    from bocli.study import Study

    settled = Study(campaign).restore(trial_numbers(trial or []), accept=accept)
    if not settled.numbers:
        say("Nothing is missing.")
        return
    if kept := sorted({*settled.numbers} - {*settled.dropped}):
        which = f"{plural(len(kept), 'trial')}: {listing(kept)}"
        say(f"Took the file as it is for {which}." if accept else f"Restored {which}.")
    if settled.dropped:
        which = f"{plural(len(settled.dropped), 'trial')}: {listing(settled.dropped)}"
        say(f"Let go of {which}." if accept else f"Took out again what had been let go, {which}.")
    for clash in settled.clashes:
        say(f"  {clash}.")
    if settled.clashes:
        whose = "the file's" if accept else "the recorded"
        say(
            f"There, {whose} value counts now. `bo observe` changes one with --overwrite, or adds one with --replicate."
        )
