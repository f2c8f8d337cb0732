"""Commands on Linux and macOS."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from bocli.runner.placeholders import variable_names

_FROM_OUTSIDE = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
KILLED = frozenset(status for number in _FROM_OUTSIDE for status in (-number, 128 + number))  # the second by a shell
DETACHED: dict[str, Any] = {"start_new_session": True}
GRACE_SECONDS = 3  # between asking a process to end and killing it


def shell_command(command: str, values: Mapping[str, Any]) -> str | list[str]:
    """Each placeholder becomes a quoted variable. A shell does not run what a variable holds, in any kind of quotes."""
    variable, quote = variable_names(values), ""

    def replace(token: re.Match[str]) -> str:
        nonlocal quote
        if token[1] in variable:
            return {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[quote] % variable[token[1]]
        mark = token[0][-1] if quote == "'" else token[0]
        if mark in ("'", '"') and quote in ("", mark):
            quote = "" if quote else mark
        return token[0]

    filled = re.sub(rf"""(?<!\$)\{{({"|".join(map(re.escape, values))})\}}|\\[\\'"]|['"]""", replace, command)
    return [shutil.which("bash") or "sh", "-c", filled]


class Tree:
    def __init__(self, command: str | list[str], **options: Any) -> None:
        # The watchdog leads the process group, and is there first. Its input closes however we die, even by kill -9.
        # Otherwise an orphan would run on beside the trial's rerun.
        watch = ["sh", "-c", "trap '' TERM; read _; kill -9 0"]
        self._watchdog = subprocess.Popen(watch, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0)
        self.process = subprocess.Popen(command, process_group=self._watchdog.pid, **options)

    def end(self) -> None:
        members = []
        if self.process.poll() is None:
            with suppress(psutil.Error):  # descendants may have left the process group, as MPI ranks do
                members = psutil.Process(self.process.pid).children(recursive=True)
            self._signal(members, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS)
        self._signal(members, signal.SIGKILL)
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()
        self._watchdog.communicate()

    def _signal(self, members: list[psutil.Process], number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, number)
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(number)
