"""Workers on this machine."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

from bocli.errors import RunError
from bocli.runner import host
from bocli.runner.pipes import Lines, send

Worker = subprocess.Popen[bytes]


class Local:
    def __init__(self, campaign: Path) -> None:
        self.campaign = campaign
        self.busy: dict[Worker, Sequence[int]] = {}
        self._idle: list[Worker] = []
        self._replies = Lines()

    def start(self, numbers: Sequence[int]) -> None:
        self._idle = [worker for worker in self._idle if worker.poll() is None]
        worker = self._idle.pop() if self._idle else self._hire()
        self.busy[worker] = numbers
        send(worker, " ".join(map(str, numbers)))

    def _hire(self) -> Worker:
        """Detached, so that it outlives a driver that is killed or loses its terminal."""
        command = [sys.executable, "-P", "-m", "bocli.runner.job", str(self.campaign)]
        worker = subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, **host.DETACHED)
        self._replies.follow(worker)
        return worker

    def ended(self, patience: float) -> list[int]:
        """The trials whose jobs have ended, after waiting this long for the first."""
        numbers: list[int] = []
        for worker, reply in self._replies.wait(patience):
            numbers += self.busy.pop(worker, ())
            if reply:
                self._idle.append(worker)
            elif worker in self._idle:
                self._idle.remove(worker)
            if reply.strip():
                raise RunError(
                    f"{reply.decode().strip()} Any result is safe in its folder, and the next `bo run` records it."
                )
        return numbers

    def let_go(self) -> None:
        """Busy workers finish their trials, record them and exit."""
        for worker in self.busy:
            worker.stdin.close()  # type: ignore[union-attr]
        self.busy = {}

    def close(self) -> None:
        """Busy workers are stopped, and their trials stay pending."""
        for worker in self.busy:
            worker.terminate()
        for worker in (*self.busy, *self._idle):
            worker.stdin.close()  # type: ignore[union-attr]
            worker.wait()
        self.busy, self._idle = {}, []
