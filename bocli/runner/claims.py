"""Which driver tends which trial."""

import time
from typing import TYPE_CHECKING

from filelock import Timeout

from bocli.runner.evaluation import run_folder
from bocli.spec.schema import Spec
from bocli.store.sharing import LEASE_SECONDS, lease

if TYPE_CHECKING:
    from filelock import SoftFileLease


class Claims:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.held: dict[int, SoftFileLease] = {}
        # A lease runs out on the clock of whoever watches it, so those of other drivers are kept and tried again.
        self._watched: dict[int, tuple[SoftFileLease, float]] = {}
        self._began = time.monotonic()

    def take(self, number: int) -> bool:
        if number not in self._watched:
            self._watched[number] = lease(run_folder(self.spec, number) / ".tended"), time.monotonic()
        try:
            self._watched[number][0].acquire(timeout=0.02, poll_interval=0.01)
        except Timeout:
            return False
        self.held[number] = self._watched.pop(number)[0]
        return True

    def in_doubt(self, pending: set[int]) -> bool:
        """Whether a trial that was claimed before this run began could yet turn out to have a dead driver."""
        since = [first for number, (_, first) in self._watched.items() if number in pending]
        return any(first - self._began < 2 and time.monotonic() - first < LEASE_SECONDS + 2 for first in since)

    def release(self, *numbers: int) -> None:
        for number in numbers:
            self.held.pop(number).release()
