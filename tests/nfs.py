"""Takes from a process the system calls that network file systems may lack: `renameat2` with flags, and `flock`."""

import ctypes
import errno
import platform
import struct
import subprocess
import sys
from functools import cache

_CALLS = {"x86_64": {"renameat2": 316, "flock": 73}, "aarch64": {"renameat2": 276, "flock": 32}}


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _load(offset):
    return struct.pack("HBBI", 0x20, 0, 0, offset)


def _unless_equal(value, *, skip):
    return struct.pack("HBBI", 0x15, 0, skip, value)


def _answer(error=None):
    return struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000 if error is None else 0x00050000 + error)


def like_nfs():
    """Installs a seccomp filter, which children inherit."""
    calls, call_number, fifth_argument = _CALLS[platform.machine()], 0, 16 + 4 * 8
    instructions = [
        _load(call_number),
        _unless_equal(calls["flock"], skip=1),
        _answer(errno.ENOLCK),
        _unless_equal(calls["renameat2"], skip=2),
        _load(fifth_argument),
        _unless_equal(0, skip=1),
        _answer(),
        _answer(errno.EINVAL),
    ]
    program, prctl = _Program(len(instructions), b"".join(instructions)), ctypes.CDLL(None).prctl
    set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    if prctl(set_no_new_privileges, 1, 0, 0, 0) or prctl(set_seccomp, filter_mode, ctypes.byref(program), 0, 0):
        raise OSError("seccomp is not available")


@cache
def can_imitate_nfs():
    if sys.platform != "linux" or platform.machine() not in _CALLS:
        return False
    try:
        return not subprocess.run(["true"], preexec_fn=like_nfs, check=False).returncode
    except subprocess.SubprocessError:
        return False
