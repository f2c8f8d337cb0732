"""Where tensors live, how many cores work on them, and how many candidates are scored at once."""

import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from linear_operator.utils.warnings import NumericalWarning

from bocli import defaults
from bocli.errors import InputError
from bocli.parallel import cores

log = logging.getLogger(__name__)


def choose_device(name: str | None, trials: int = 0, candidates: int = 0) -> torch.device:
    """`auto` takes a GPU if there is enough work to repay its start, and if it can be used."""
    name = (name or os.environ.get("BO_DEVICE") or "auto").strip().lower()
    if not (asked := re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)):
        raise InputError(f'--device: "{name}" is not a device. Choose from auto, cpu, cuda and cuda:N.')
    if name == "cpu":
        return torch.device("cpu")
    if name == "auto":
        if work(trials, candidates) < defaults.WORTH_A_GPU or not torch.cuda.is_available():
            return torch.device("cpu")
        if fault := _fault_of(torch.device("cuda")):
            log.info("Using the CPU, since the GPU cannot be used: %s", fault)
        return torch.device("cpu" if fault else "cuda")
    if int(asked[1] or 0) >= (found := torch.cuda.device_count()):
        cause = f"{found} GPUs are visible" if torch.version.cuda else "this build of PyTorch has no CUDA"
        raise InputError(f"--device {name}: there is no such GPU: {cause}. Use --device cpu or auto.")
    if fault := _fault_of(torch.device(name)):
        raise InputError(f"--device {name}: that GPU cannot be used: {fault}. Use --device cpu or auto.")
    return torch.device(name)


def work(trials: int, candidates: int) -> float:
    """About the multiplications in a batch: for each candidate, a row of the kernel and a triangular solve."""
    rows = min(trials, defaults.MOST_CONDITIONED)
    return max(candidates, defaults.SEARCHED_CANDIDATES) * rows * (rows + defaults.KERNEL_WORK)


def _fault_of(device: torch.device) -> str | None:
    """A visible GPU may be full, reserved by another process, or too old for this build of PyTorch."""
    try:
        torch.linalg.cholesky(torch.eye(2, dtype=torch.float64, device=device)).sum().item()
        free, _ = torch.cuda.mem_get_info(device)
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0].rstrip(".")
    return f"it has only {free / 2**30:.1f} GiB free" if free < defaults.LEAST_GPU_MEMORY else None


def chunk_size(device: torch.device, trials: int, outcomes: int) -> int:
    """Candidates to score at once: on a CPU so few that they stay in its cache, on a GPU as many as fit."""
    if device.type == "cpu":
        return defaults.CPU_CHUNK
    row = outcomes * defaults.BYTES_PER_KERNEL_ENTRY * min(max(trials, defaults.RAYS), defaults.MOST_CONDITIONED)
    return max(defaults.CPU_CHUNK, int(torch.cuda.mem_get_info(device)[0] / 2 / row))


@contextmanager
def computing(trials: int, candidates: int) -> Iterator[None]:
    """Settings for a stretch of tensor work, which leave those of a calling program as they were.

    Threads gain nothing on a small campaign. On a busy machine, as under `bo run`, they double its time by waiting
    for each other. Jitter that is added to a covariance matrix is routine, and nothing that a user could act on.
    """
    before = torch.get_num_threads()
    is_large = trials >= defaults.TRIALS_WORTH_THREADS or candidates >= defaults.CANDIDATES_WORTH_THREADS
    torch.set_num_threads(min(before, cores(), defaults.MOST_THREADS) if is_large else 1)
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore", category=NumericalWarning):
            yield
    finally:
        torch.set_num_threads(before)
