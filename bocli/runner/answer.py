"""What an evaluation answered: result.json, or else the last line that it printed."""

import json
import re
from pathlib import Path
from typing import Any

from bocli.errors import InputError
from bocli.ledger.intake import typed_row
from bocli.store.limits import column_for_sides
from bocli.store.record import Record
from bocli.words import fold, hint, listing

_TAIL_BYTES = 65_536


def tail(log: Path, lines: int) -> list[str]:
    if not log.exists():
        return []
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return [line for line in stream.read().decode(errors="replace").splitlines() if line.strip()][-lines:]


def read_answer(record: Record, folder: Path) -> dict[str, Any]:
    """The values to record. Other names are left in the folder. Raises InputError where there is no result."""
    spec = record.spec
    details = (column for name in spec.measured for column in (f"{name}_sem", column_for_sides(name)))
    wanted = [*spec.measured, *details, *spec.conditions, "trial_cost", "note"]
    names, answer = {fold(name): name for name in wanted}, _parse(folder, wanted)
    if isinstance(answer, int | float) and len(spec.measured) == 1:
        answer = {spec.measured[0]: answer}
    if not isinstance(answer, dict):
        raise InputError(f"expected an object with {listing(spec.measured)}")
    values = {
        names[fold(name)]: value for name, value in answer.items() if fold(name) in names and value not in (None, "")
    }
    if answer.get("status") == "failed":
        return {name: values[name] for name in values.keys() & {"note", "trial_cost"}} | {"status": "failed"}
    for name in (name for name in spec.measured if name not in values and not values.keys() & {*spec.measured}):
        raise InputError(
            f"it gave no value for {name}" + (f". {hint(name, answer)}" if answer and name not in answer else "")
        )
    return typed_row(record, values)


def _parse(folder: Path, wanted: list[str]) -> Any:
    last = "".join(tail(folder / "stdout.log", 1)).strip()
    try:
        if (folder / "result.json").exists():
            return json.loads((folder / "result.json").read_bytes())
        if last.startswith("{"):
            return json.loads(last)
    except ValueError as error:
        raise InputError(f"its answer is not JSON: {error}") from None
    # A value runs up to the next pair, so that `y=1 234` or `y=3 meV` is refused and not cut short.
    names = "|".join(map(re.escape, sorted(wanted, key=len, reverse=True)))
    pieces = re.split(rf"(?:^|[,;]?\s+|[,;](?!\d))({names}|[^\s=,;]+)\s*=", last, flags=re.IGNORECASE)
    if len(pieces) == 1:
        raise InputError("it wrote no result.json, and its last line has neither JSON nor name=value")
    return {name: value.strip() for name, value in zip(pieces[1::2], pieces[2::2], strict=True)}
