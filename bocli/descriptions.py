"""What is known of each label before any trial, with a cache for the chemistry that takes long."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bocli import defaults
from bocli.errors import refuse
from bocli.parallel import in_pieces
from bocli.space import labels, molecules
from bocli.space.labels import Description
from bocli.space.space import Points
from bocli.spec.expression import quote
from bocli.spec.schema import Spec
from bocli.store import smiles
from bocli.store.pool import read_descriptors
from bocli.store.sharing import PRIVATE, make_folder, replace_bytes

WORTH_CACHING = 2000  # formulas
MOLECULES_AT_A_TIME = 100  # about half a second's work


def describe(spec: Spec, name: str, values: list[str]) -> Description:
    parameter = spec.inputs[name]
    if parameter.type == "formula":
        found = _of_formulas(tuple(values), _where(spec, name), spec.folder)
    elif parameter.type == "molecule":
        found = _of_molecules(tuple(structures(spec, name, values)), _where(spec, name), spec.folder)
    else:
        found = Description(labels.describe_elements(values))
    return found.with_given(*read_descriptors(spec, name, values)) if parameter.descriptors else found


def structures(spec: Spec, name: str, values: list[str]) -> list[str]:
    """The SMILES of each label of a molecule. Refuses one that cannot be read, or that is listed twice."""
    parameter, faults, first = spec.inputs[name], [], dict[str, str]()
    texts = list(map(parameter.smiles, values))
    for label, text in zip(values, texts, strict=True):
        try:
            twin = first.setdefault(smiles.canonical(text), label)
            if twin != label and label == text and label in parameter.values:
                raise ValueError(f'"{label}" is the same molecule as "{twin}". Keep one')
        except ValueError as error:
            is_a_lost_name = isinstance(parameter.values, dict) and label not in parameter.values
            advice = f'List it with its SMILES. To stop using it, add the constraint `{quote(name)} != "{label}"`'
            cause = f'"{label}" is in a trial or the pool, and not among the values. {advice}'
            faults.append(f"{_where(spec, name)}: {cause if is_a_lost_name else error}.")
    known = {other: () for other, each in spec.inputs.items() if each.is_label} | {name: values}
    for index, rule in enumerate(spec.constraints):  # which would never match another spelling
        try:
            rule.check_labels(known)
        except ValueError as error:
            faults.append(f"{spec.where('constraints', index)}: {error}")
    refuse(faults)
    return texts


def _where(spec: Spec, name: str) -> str:
    return spec.where("parameters" if name in spec.parameters else "conditions", name)


@lru_cache(maxsize=4)
def _of_formulas(formulas: tuple[str, ...], where: str, folder: Path) -> Description:
    if len(formulas) < WORTH_CACHING:
        return labels.describe_formulas(formulas, where)
    cache = _Cache(folder, "formulas", where, ["labels.py", "chemistry.py"], [version("pymatgen-core"), *formulas])
    if saved := cache.read():
        return Description(saved[0], saved[1])
    found = labels.describe_formulas(formulas, where)
    cache.write(found[:2])
    return found


@lru_cache(maxsize=8)
def _of_molecules(texts: tuple[str, ...], where: str, folder: Path) -> Description:
    """Only those that the cache lacks are computed, so that a pool can grow."""
    settings = [version("rdkit"), str(defaults.FRAGMENT_RADIUS), str(defaults.FRAGMENT_BITS)]
    cache = _Cache(folder, "molecules", where, ["molecules.py"], settings)
    known, parts, names = list[str](), [], list[str]()
    if saved := cache.read():
        known, names = (each.tobytes().decode().split("\n") for each in saved[:2])
        parts = [molecules.Features(*saved[2:])]
    rows = {text: row for row, text in enumerate(known)}
    if new := list(dict.fromkeys(text for text in texts if text not in rows)):
        parts += in_pieces(molecules.features, new, MOLECULES_AT_A_TIME, "Describing")
        parts, names = [molecules.Features.joined(parts)], molecules.names()
        rows |= {text: row for row, text in enumerate(new, start=len(known))}
        if len(rows) >= MOLECULES_AT_A_TIME:
            cache.write([*(np.frombuffer("\n".join(each).encode(), np.uint8) for each in (rows, names)), *parts[0]])
    is_all = tuple(rows) == texts
    return labels.describe_molecules(parts[0] if is_all else parts[0].take(np.array([rows[t] for t in texts])), names)


class _Cache:
    """Arrays for one input. The code that computes them is part of the key, so none outlives a change to that."""

    def __init__(self, folder: Path, kind: str, where: str, modules: list[str], words: list[str]) -> None:
        code = b"".join(Path(labels.__file__).with_name(module).read_bytes() for module in modules)
        digest = hashlib.sha256("\0".join(words).encode() + code).hexdigest()[:24]
        self.prefix = f"{kind}-{hashlib.sha256(where.partition(' ')[2].encode()).hexdigest()[:8]}"
        self.file = folder / PRIVATE / f"{self.prefix}-{digest}.npz"

    def read(self) -> list[Points]:
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(self.file) as saved:
            return list(saved.values())
        return []

    def write(self, arrays: Sequence[object]) -> None:
        with suppress(OSError):  # a read-only campaign works without
            for stale in make_folder(self.file.parent).glob(f"{self.prefix}-*.npz"):
                stale.unlink()
            np.savez(buffer := io.BytesIO(), *map(np.asarray, arrays))
            replace_bytes(self.file, buffer.getbuffer())
