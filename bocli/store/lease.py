"""A lock that its holder keeps fresh. Unlike flock, it excludes other nodes on every cluster file system.

The lock is a folder with one file in it, which is named after its holder. It is taken by renaming such a folder into
place, which fails while another is there. It is cleared by removing that file and then the empty folder, so whoever
clears a dead holder away can never remove a live one that came meanwhile. The holder keeps writing a count into its
file, and is taken for dead when that stands still, by the clock of whoever waits.

No library does with so little: filelock takes over a dead lock by an exchange of names that NFS and Lustre lack, and
flufl.lock needs hard links and clocks that agree.
"""

import itertools
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from bocli.errors import RunError
from bocli.retry import retry
from bocli.store.holder import Holder
from bocli.store.sharing import make_folder, share

log = logging.getLogger(__name__)

# All who contend for a lock must agree on its lease. A dead holder on the same host is noticed at once.
LEASE_SECONDS = 10.0
QUIET_SECONDS = (3, 60)  # of waiting before it is said for whom, and before it is said again


class Lease:
    """A lease runs out on the clock of whoever waits for it, so keep the object between attempts."""

    def __init__(self, path: Path, seconds: float = LEASE_SECONDS, on_loss: Callable[[], None] | None = None) -> None:
        self._path, self._seconds, self._on_loss = path, seconds, on_loss
        self._me = Holder.this_process()
        self._rival: Holder | None = None
        self._last_sign: tuple[dict[Path, object], float] = {}, 0.0  # of the rival's life, and when it was first seen
        self._released = threading.Event()
        make_folder(path.parent)

    def __enter__(self) -> Self:
        began = time.monotonic()
        speak_at = began + QUIET_SECONDS[0]
        while not self.take():
            if (now := time.monotonic()) > speak_at:
                log.warning("Waiting for %s, who holds %s.", self._rival or "an unknown process", self._path)
                speak_at = now + QUIET_SECONDS[1]
            time.sleep(min(0.02 + (now - began) / 10, 1))  # the longer the queue, the less often each in it asks
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def take(self) -> bool:
        """Without waiting."""
        if not (self._is_free() and self._move_in()):
            return False
        self._released = threading.Event()
        threading.Thread(target=self._keep_fresh, args=[self._released], daemon=True).start()
        return True

    def release(self) -> None:
        self._released.set()
        with suppress(OSError):  # then the lease runs out
            retry((self._path / self._me.name).unlink)
            self._path.rmdir()

    def _move_in(self) -> bool:
        make_folder(self._path.parent)
        staged = make_folder(self._path.with_name(f"{self._path.name}.{self._me.token}"))
        try:
            (staged / self._me.name).touch()
            share(staged / self._me.name)
            with suppress(OSError):  # NFS can report a failure after a success, so look for oneself
                staged.rename(self._path)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
        return retry((self._path / self._me.name).exists)

    def _is_free(self) -> bool:
        """Clears a dead holder away."""
        try:
            signs = retry(self._signs_of_life)
        except OSError:  # it is not there, or is just being removed
            return True
        if signs != self._last_sign[0]:
            self._last_sign = signs, time.monotonic()
        self._rival = next(filter(None, (Holder.named(file.name) for file in signs)), None)
        has_run_out = time.monotonic() - self._last_sign[1] > self._seconds
        if signs and not has_run_out and not (self._rival and self._rival.is_seen_dead_by(self._me)):
            return False
        for file in signs:
            try:
                retry(file.unlink)
            except (FileNotFoundError, IsADirectoryError):  # another who waited was quicker
                pass
            except PermissionError:
                if file.is_file():
                    raise RunError(f"{self._path}: its holder is gone, but only its owner may remove it.") from None
        with suppress(OSError):
            self._path.rmdir()
        return True

    def _signs_of_life(self) -> dict[Path, object]:
        """By file. A plain file in the folder's place, as bo 0.1 leaves one, is a holder like any other."""
        files = [self._path] if self._path.is_file() else list(self._path.iterdir())
        return {file: _sign_of_life(file) for file in files}

    def _keep_fresh(self, released: threading.Event) -> None:
        for count in itertools.count():
            if released.wait(self._seconds / 5):
                return
            try:
                with (self._path / self._me.name).open("r+b") as stream:
                    stream.write(b"%d" % count)
            except FileNotFoundError:
                if self._on_loss and not released.is_set():
                    self._on_loss()
                return
            except OSError:  # a full disk, or a busy server: the next beat may get through
                continue


def _sign_of_life(file: Path) -> object:
    """NFS answers `stat` from a cache for up to a minute, but asks the server about a file that is opened."""
    try:
        with file.open("rb") as stream:
            return stream.read(100), os.fstat(stream.fileno()).st_mtime_ns
    except (PermissionError, IsADirectoryError):
        return file.stat().st_mtime_ns
