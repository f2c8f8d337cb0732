"""Talking to child processes, a line at a time. Threads do the waiting, since Windows cannot `select` a pipe."""

import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

Child = subprocess.Popen[bytes]


def send(child: Child, line: str) -> None:
    assert child.stdin
    with suppress(OSError):  # it has died, which the end of its output will tell
        child.stdin.write(f"{line}\n".encode())


class Lines:
    """The output of any number of children. An empty line is the end of one's."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Child, bytes]] = SimpleQueue()

    def follow(self, child: Child) -> None:
        def read() -> None:
            assert child.stdout
            with child.stdout as lines:
                for line in lines:
                    self._queue.put((child, line))
            self._queue.put((child, b""))

        threading.Thread(target=read, daemon=True).start()

    def wait(self, seconds: float | None) -> list[tuple[Child, bytes]]:
        """All that have come, after waiting this long for the first."""
        lines = []
        with suppress(Empty):
            lines.append(self._queue.get(timeout=seconds))
            while True:
                lines.append(self._queue.get_nowait())
        return lines
