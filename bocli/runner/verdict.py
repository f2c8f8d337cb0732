"""How an evaluation ended, and the folder where that is kept."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bocli.retry import retry
from bocli.spec.schema import Spec
from bocli.store.history import applied
from bocli.store.record import RUNS, Record
from bocli.store.sharing import replace_bytes
from bocli.store.trial import Trial


@dataclass(frozen=True)
class Verdict:
    """Kept in the trial's folder from the moment that it is known, so that it survives until it is recorded."""

    values: dict[str, Any]
    seconds: float
    answered: bool  # or else the script gave no result
    inputs: dict[str, Any] = field(default_factory=dict)  # that it ran with
    version: str | None = None  # the id of the history's latest word on the trial, when it began

    @classmethod
    def read(cls, folder: Path) -> "Verdict | None":
        try:
            return cls(**json.loads(retry((folder / ".verdict.json").read_bytes)))
        except (FileNotFoundError, ValueError):
            return None

    def save(self, folder: Path) -> None:
        replace_bytes(folder / ".verdict.json", json.dumps(asdict(self)).encode())

    @staticmethod
    def discard(folder: Path) -> None:
        with suppress(FileNotFoundError):
            retry(lambda: (folder / ".verdict.json").replace(folder / "earlier-verdict.json"))

    def is_spent(self, record: Record, number: int) -> bool:
        """Whether the trial has had a result since this began, or is another git branch's trial of that number."""
        versions = [record.history.versions[place] for place in record.history.touching.get(number, ())]
        ids = [version.entry["id"] for version in versions]
        if self.version and self.version not in ids:
            return True
        since = versions[ids.index(self.version) + 1 :] if self.version else versions
        return any(record.has_result(applied({}, version.changes.get(number))) for version in since)

    def fits(self, trial: Trial) -> bool:
        return all(trial.get(name, value) == value for name, value in self.inputs.items())


def latest_version(record: Record, number: int) -> str | None:
    places = record.history.touching.get(number)
    return str(record.history.versions[places[-1]].entry["id"]) if places else None


def run_folder(spec: Spec, number: int) -> Path:
    return spec.folder / RUNS / str(number)
