"""Changing trials.csv: under the write lock, history first, and atomically.

A lease can run out under a writer that was only paused. So each writer first creates its temporary file and deletes
all others, and only then reads. Of two who overlap, one finds its file gone, cannot rename it, and starts again.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from bocli.errors import FileHeld, RunError
from bocli.retry import retry
from bocli.spec.schema import Spec
from bocli.store import history
from bocli.store.draft import Draft
from bocli.store.lease import Lease
from bocli.store.reading import read, read_content
from bocli.store.record import FILE, Record
from bocli.store.sharing import PRIVATE, share

_ATTEMPTS = 100

Answer = TypeVar("Answer")


def commit(spec: Spec, command: str, change: Callable[[Record], Answer], *, dry_run: bool = False) -> Answer:
    """Apply `change` to the current record. It may be called again, and if it raises nothing is written."""
    if dry_run:
        return change(read(spec))
    path = (spec.folder / FILE).resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "the campaign is read-only", str(path))
    for _ in range(_ATTEMPTS):
        with Lease(spec.folder / PRIVATE / "write.lock"), _only_temporary(path) as temporary:
            draft = Draft(read(spec))
            answer = change(draft.record)
            entry = draft.entry()
            for token in draft.record.history.unconfirmed:
                history.confirm(spec.folder / FILE, token)
            if not (entry or draft.mends_the_file) or _publish(draft.record, temporary, path, command, entry):
                return answer
    raise RunError(f"{path}: something else keeps changing it. Nothing was recorded.")


@contextmanager
def _only_temporary(path: Path) -> Iterator[Path]:
    temporary = path.with_name(f".{path.name}.{os.urandom(8).hex()}.tmp")
    try:
        temporary.touch(exist_ok=False)
        for other in set(path.parent.glob(f".{path.name}.*.tmp")) - {temporary}:
            with suppress(FileNotFoundError):
                retry(other.unlink)
        yield temporary
    finally:
        with suppress(OSError):
            retry(temporary.unlink)


def _publish(record: Record, temporary: Path, path: Path, command: str, entry: history.Entry | None) -> bool:
    """False if someone else came in between."""
    shown = record.spec.folder / FILE
    content = record.encoded()
    try:
        with temporary.open("r+b") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        share(temporary, like=path if path.exists() else None)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):
            return False
        raise
    token, span = "", None
    if entry:
        imported = vars(record.imported) if record.imported else None
        token, span = history.announce(shown, command, entry | {"digest": history.digest(content)}, imported)

    def replace() -> bool:
        if is_unchanged := read_content(record.spec) == record.content:  # a spreadsheet takes no lock
            temporary.replace(path)
        return is_unchanged

    try:
        if not retry(replace):
            return False
    except FileNotFoundError:
        return False
    except OSError as error:
        # A Windows share that is mounted elsewhere says "busy". EPERM is about ownership, which closing cannot mend.
        if error.errno != errno.EBUSY and (not isinstance(error, PermissionError) or error.errno == errno.EPERM):
            raise
        raise FileHeld(
            f"{shown}: cannot be replaced. Close {FILE}, if a spreadsheet has it open. Nothing changed."
        ) from None
    finally:
        if span and temporary.exists():  # so it was not renamed, and no other writer has begun
            history.withdraw(shown, span)
    _sync(path.parent)
    if token:
        history.confirm(shown, token)
    return True


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Windows and some file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
