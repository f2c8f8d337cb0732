"""Commands on Windows."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from bocli.runner.host import cmd

assert sys.platform == "win32"

KILLED = frozenset([0xC000013A, 0x40010004])  # by Ctrl-C or a closed console, and by logging off
DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}

_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_EXTENDED_LIMIT_INFORMATION = 9
_MAY_SET_QUOTA_AND_TERMINATE = 0x101

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, on 64 bits."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", ctypes.c_uint32), ("others", ctypes.c_byte * 124))


def shell_command(command: str, values: Mapping[str, Any]) -> str | list[str]:
    # No start-up commands from the registry, and no meaning for `!`.
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /v:off /s /c "{cmd.fill(command, values)}"'


class Tree:
    """A job object, which Windows empties when its handle is closed, however we die."""

    def __init__(self, command: str | list[str], **options: Any) -> None:
        self._job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        _check(
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        # Suspended, so that it starts no child before it is in the job.
        self.process = subprocess.Popen(command, creationflags=_CREATE_SUSPENDED, **options)
        handle = ctypes.c_void_p(_kernel.OpenProcess(_MAY_SET_QUOTA_AND_TERMINATE, False, self.process.pid))
        try:
            _check(_kernel.AssignProcessToJobObject(self._job, handle))
            psutil.Process(self.process.pid).resume()
        except BaseException:
            self.process.kill()
            raise
        finally:
            _kernel.CloseHandle(handle)

    def end(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)
        _kernel.CloseHandle(self._job)
        self.process.wait()
        if self.process.stdin:
            with suppress(OSError):
                self.process.stdin.close()


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
