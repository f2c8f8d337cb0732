"""File operations that can fail for a moment, while another process has the file."""

import errno
import sys
import time
from collections.abc import Callable
from typing import TypeVar

_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)  # seconds

Answer = TypeVar("Answer")


def retry(operation: Callable[[], Answer]) -> Answer:
    """On NFS, a file that another host replaces in mid-read leaves a stale handle. On Windows, a file cannot be
    replaced or removed while a reader or a virus scanner has it open, nor opened while it is being replaced."""
    for pause in _PAUSES:
        try:
            return operation()
        except OSError as error:
            if error.errno != errno.ESTALE and not (sys.platform == "win32" and isinstance(error, PermissionError)):
                raise
        time.sleep(pause)
    return operation()
