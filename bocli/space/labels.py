"""A row of numbers for each label of a parameter: which one it is, and what is known about it."""

import hashlib
import io
import re
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bocli.errors import refuse
from bocli.space.space import Points, Space
from bocli.store.commit import PRIVATE
from bocli.store.pool import read_descriptors
from bocli.store.sharing import make_folder, replace_bytes

MOST_INDICATORS = 300  # beyond these, only the labels that were tried get a column
WORTH_CACHING = 2000  # formulas
_APART = 0.5**0.5  # so that two labels are a distance of 1 apart


def describe(space: Space, name: str, seen: Points) -> tuple[Points, Points]:
    """For each label: columns that say which it is or what it is made of, and columns of descriptors."""
    spec, labels = space.spec, space.labels[name]
    parameter = spec.inputs[name]
    descriptors = [np.array(read_descriptors(spec, name, labels))] if parameter.descriptors else []
    if parameter.type == "formula":
        where = spec.where("parameters" if name in spec.parameters else "conditions", name)
        identity, statistics = _formulas(tuple(labels), where, spec.folder)
        return identity, np.column_stack([statistics, *descriptors])
    codes: Points = np.arange(len(labels))
    if len(labels) > MOST_INDICATORS:
        tried, uses = np.unique(seen[np.isfinite(seen)], return_counts=True)
        codes = tried[np.argsort(-uses, kind="stable")[:MOST_INDICATORS]]
    if len(labels) > 2 and all(re.fullmatch("[A-Z][a-z]?", label) for label in labels):
        from bocli.space import chemistry

        if chemistry.symbols().keys() >= set(labels):
            descriptors.append(
                chemistry.properties()[[chemistry.symbols()[label] for label in labels], chemistry.BRIEF]
            )
    identity = (np.arange(len(labels))[:, None] == codes) * np.float32(_APART)
    return identity, np.column_stack([np.zeros((len(labels), 0)), *descriptors])


@lru_cache(maxsize=4)
def _formulas(labels: tuple[str, ...], where: str, folder: Path) -> tuple[Points, Points]:
    if len(labels) < WORTH_CACHING:
        return _compute(labels, where)
    # The code is part of the key, so no cache outlives a change to the features.
    code = b"".join(Path(__file__).with_name(file).read_bytes() for file in ("labels.py", "chemistry.py"))
    digest = hashlib.sha256("\0".join([version("pymatgen-core"), *labels]).encode() + code).hexdigest()[:24]
    prefix = f"formulas-{hashlib.sha256(where.partition(' ')[2].encode()).hexdigest()[:8]}"
    cache = folder / PRIVATE / f"{prefix}-{digest}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(cache) as saved:
        return saved["arr_0"], saved["arr_1"]
    features, buffer = _compute(labels, where), io.BytesIO()
    with suppress(OSError):  # a read-only campaign works without
        for stale in make_folder(cache.parent).glob(f"{prefix}-*.npz"):
            stale.unlink()
        np.savez(buffer, *features)
        replace_bytes(cache, buffer.getbuffer())
    return features


def _compute(labels: tuple[str, ...], where: str) -> tuple[Points, Points]:
    from bocli.space import chemistry

    parts, faults = [], []
    for start in range(0, len(labels), 20_000):
        read = []
        for label in labels[start : start + 20_000]:
            try:
                read.append(chemistry.atoms(label))
            except ValueError as error:
                faults.append(f'{where}: cannot read the formula "{label[:80]}": {error}.')
        if not faults:
            fractions = (counts := chemistry.counts(read)) / counts.sum(axis=1, keepdims=True)
            # The root lets a dopant count for more than its share of the atoms.
            parts.append([(np.sqrt(fractions) * _APART).astype("f4"), chemistry.statistics(fractions).astype("f4")])
    refuse(faults)
    identity, statistics = map(np.concatenate, zip(*parts, strict=True))
    return identity[:, identity.any(axis=0)], statistics
