"""Trials and times, as people read them."""

import math
from collections.abc import Sequence
from typing import Any

from bocli.spec.schema import Spec
from bocli.store import cells
from bocli.store.trial import Trial
from bocli.words import significant


def shown(name: str, value: Any, spec: Spec | None) -> str:
    """A cell for people to read. Settings are shown whole, since someone will dial them in."""
    exact = spec and (name in spec.inputs or name == "fidelity")
    if isinstance(value, float) and not exact:
        return f"{getattr(value, 'side', '')}{value:.6g}"
    return " ".join(cells.text(value).split())


def describe(row: Trial, names: Sequence[str], spec: Spec) -> str:
    """`hardness = 402 HV, gas = Ar`."""
    declared = {name: spec.inputs.get(name) or spec.results.get(name) for name in names if name in row}
    return ", ".join(
        f"{name} = {shown(name, row[name], spec)} {(kind and kind.unit) or ''}".strip()
        for name, kind in declared.items()
    )


def ago(seconds: float) -> str:
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * pair[0]), (1, "s"))
    return f"{max(seconds, 0) / size:.0f} {unit}"


def plus_minus(mean: float, sd: float) -> str:
    """With as many digits as the uncertainty leaves meaning."""
    digits = min(12, max(2, math.floor(math.log10(abs(mean) / sd)) + 2)) if mean and sd > 0 else 3
    return f"{significant(mean, digits):.{max(digits, 6)}g} ± {significant(sd, 2):g}"
