"""A trial, and its statuses."""

import math
from typing import Any

from bocli.spec.schema import Spec

Trial = dict[str, Any]  # a row of trials.csv, without its empty cells

OBSERVED = ("partial", "completed")  # its outcomes are to be used
ENDED = (*OBSERVED, "failed")  # a model can learn from it
LIVE = ("pending", *ENDED)  # its point is taken
STATUSES = (*LIVE, "cancelled")
VERDICTS = ("failed", "cancelled")  # the statuses that somebody gives. The others follow from the results.

IMPORTED = "user"  # under `proposed_by`
REPLICATE = "replicate"


def values_of(spec: Spec, trials: list[Trial], names: tuple[str, ...]) -> dict[str, list[Any]]:
    """Columns, as expressions take them."""
    labels = {name for name, parameter in spec.inputs.items() if parameter.is_label}
    return {name: [trial.get(name, "" if name in labels else math.nan) for trial in trials] for name in names}
