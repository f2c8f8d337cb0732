"""The cores that a process was granted, and long computations that are spread over them."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from bocli import defaults

log = logging.getLogger(__name__)

_IDLE_SECONDS = 20  # after which a worker ends, should this process be killed

Result = TypeVar("Result")


def cores() -> int:
    """By its affinity, its control group or its scheduler."""
    from joblib import cpu_count

    granted = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS"))
    return max(1, min([int(cpu_count()), *(int(n) for n in granted if n.isdecimal())]))


def in_pieces(function: Callable[[Sequence[str]], Result], items: Sequence[str], size: int, doing: str) -> list[Result]:
    """The function of each piece of this size, in order. `doing` is what the progress is reported as."""
    pieces = [items[start : start + size] for start in range(0, len(items), size)]
    if len(pieces) < defaults.PIECES_WORTH_PROCESSES:
        return list(map(function, pieces))
    # Unlike Python's own pool, it does not run a user's script again in each worker. `Parallel` would keep its workers,
    # and with them this process's pipes, open for minutes.
    from joblib.externals.loky import ProcessPoolExecutor

    log.info("%s %s molecules. This is done once.", doing, f"{len(items):,}")
    found, workers = [], ProcessPoolExecutor(min(cores(), len(pieces)), timeout=_IDLE_SECONDS)
    try:
        for result in workers.map(function, pieces):
            found.append(result)
            log.debug("%s molecules: %d%%", doing, 100 * len(found) // len(pieces))
    finally:
        workers.shutdown(kill_workers=len(found) < len(pieces))
    return found
