"""Files and folders that several users can share."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from bocli.retry import retry

PRIVATE = ".bo"  # the folder in a campaign for locks and caches


def make_folder(path: Path) -> Path:
    if not path.is_dir():
        make_folder(path.parent)
        with suppress(FileExistsError):
            path.mkdir()
            share(path)
    return path


def share(path: Path, like: Path | None = None) -> None:
    """Give a new file the group and mode of `like`, or else open it to those who may write in its folder."""
    if sys.platform == "win32":  # where a new file takes its rights from its folder
        return
    model = (like or path.parent).stat()
    with suppress(OSError):
        os.chown(path, -1, model.st_gid)
    with suppress(OSError):
        if like or path.is_dir():
            path.chmod(model.st_mode & 0o6777)  # a sticky folder would keep others from clearing a dead lock
        elif model.st_mode & 0o020:
            path.chmod(path.stat().st_mode | 0o060)


def replace_bytes(path: Path, content: bytes | memoryview) -> None:
    """Readers see the old content or the new, never a part."""
    temporary = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        temporary.write_bytes(content)
        share(temporary)
        retry(lambda: temporary.replace(path))
    finally:
        temporary.unlink(missing_ok=True)
