"""How an evaluation ended, and the folder where that is kept."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bocli.retry import retry
from bocli.spec.schema import Spec
from bocli.store.record import RUNS
from bocli.store.sharing import replace_bytes


@dataclass(frozen=True)
class Verdict:
    """Kept in the trial's folder from the moment that it is known, so that it survives until it is recorded."""

    values: dict[str, Any]
    seconds: float
    answered: bool  # or else the script gave no result

    @classmethod
    def read(cls, folder: Path) -> "Verdict | None":
        try:
            return cls(**json.loads(retry((folder / ".verdict.json").read_bytes)))
        except (FileNotFoundError, ValueError):
            return None

    def save(self, folder: Path) -> None:
        replace_bytes(folder / ".verdict.json", json.dumps(asdict(self)).encode())


def run_folder(spec: Spec, number: int) -> Path:
    return spec.folder / RUNS / str(number)
