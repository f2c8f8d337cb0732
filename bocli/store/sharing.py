"""Files and locks that several users, on several hosts, can share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from filelock import SoftFileLease

# All who contend for a lock must agree on its lease. A dead holder on the same host is noticed at once.
LEASE_SECONDS = 10.0


def lease(path: Path, seconds: float = LEASE_SECONDS, **options: Any) -> "SoftFileLease":
    """A lock that its holder keeps fresh. Unlike flock, it excludes other nodes on every cluster file system."""
    from filelock import SoftFileLease

    make_folder(path.parent)
    return SoftFileLease(path, lease_duration=seconds, mode=_mode_within(path.parent), **options)


def make_folder(path: Path) -> Path:
    if not path.is_dir():
        make_folder(path.parent)
        with suppress(FileExistsError):
            path.mkdir()
            share(path)
    return path


def share(path: Path, like: Path | None = None) -> None:
    """Give a new file the group and mode of `like`, or else open it to those who may write in its folder."""
    model = (like or path.parent).stat()
    with suppress(OSError):
        os.chown(path, -1, model.st_gid)
    with suppress(OSError):
        if like or path.is_dir():
            path.chmod(model.st_mode & 0o7777)
        elif model.st_mode & 0o020:
            path.chmod(path.stat().st_mode | 0o060)


def replace_bytes(path: Path, content: bytes | memoryview) -> None:
    """Readers see the old content or the new, never a part."""
    temporary = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        temporary.write_bytes(content)
        share(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _mode_within(folder: Path) -> int:
    return folder.stat().st_mode & 0o666
