"""A lock file that its holder keeps fresh. Unlike flock, it excludes other nodes on every cluster file system."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import SoftFileLease, Timeout

from bocli.store.sharing import make_folder

# All who contend for a lock must agree on its lease. A dead holder on the same host is noticed at once.
LEASE_SECONDS = 10.0


class Lease:
    """A lease runs out on the clock of whoever waits for it, so keep the object between attempts."""

    def __init__(
        self, path: Path, seconds: float = LEASE_SECONDS, on_loss: Callable[[object], None] | None = None
    ) -> None:
        mode = make_folder(path.parent).stat().st_mode & 0o666
        self._path, self._seconds, self._empty_since = path, seconds, dict[tuple[int, int], float]()
        self._lock = SoftFileLease(path, lease_duration=seconds, mode=mode, on_compromise=on_loss)

    def __enter__(self) -> Self:
        began = time.monotonic()
        while not self.take():  # the longer the queue, the less often each in it asks
            time.sleep(min(0.02 + (time.monotonic() - began) / 10, 1))
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def take(self) -> bool:
        """Without waiting. The second attempt is for where the first only cleared a dead holder away."""
        with suppress(Timeout):
            self._lock.acquire(timeout=0.001, poll_interval=0.001)
            return True
        self._spoil_if_abandoned()
        return False

    def release(self) -> None:
        self._lock.release()

    def _spoil_if_abandoned(self) -> None:
        """A process that is killed between making the file and signing it leaves it empty, and filelock respects an
        empty one for ever. One that it cannot read, it takes over safely."""
        with suppress(OSError):
            if not (found := self._path.stat()).st_size:
                since = self._empty_since.setdefault((found.st_ino, found.st_mtime_ns), time.monotonic())
                if time.monotonic() - since > self._seconds:
                    with self._path.open("r+") as stream:
                        stream.write("" if stream.read(1) else "abandoned\n")
