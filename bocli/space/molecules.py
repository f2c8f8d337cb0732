"""Molecules as numbers: their descriptors, and the fragments that they are made of."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bocli import defaults
from bocli.space.space import Points
from bocli.store.smiles import molecule

# Those that any chemist knows, by the names under which they are shown, and RDKit's name for each.
_PLAIN = {
    "molar mass": "MolWt",
    "logP": "MolLogP",
    "polar surface area": "TPSA",
    "hydrogen-bond donors": "NumHDonors",
    "hydrogen-bond acceptors": "NumHAcceptors",
    "aromatic rings": "NumAromaticRings",
    "rings": "RingCount",
    "rotatable bonds": "NumRotatableBonds",
    "share of sp3 carbon": "FractionCSP3",
    "heteroatoms": "NumHeteroatoms",
    "most positive partial charge": "MaxPartialCharge",
    "most negative partial charge": "MinPartialCharge",
    "molar refractivity": "MolMR",
}
_COUNTED = (
    "largest conjugated system",
    "nitrogen atoms",
    "oxygen atoms",
    "sulfur and phosphorus atoms",
    "halogen atoms",
    "heaviest element",
    "charged atoms",
)
PLAIN = len(_PLAIN) + len(_COUNTED)  # they come first
_TOO_SLOW = ("Ipc", "AvgIpc", "qed", "SPS", "BertzCT", "BalabanJ", "BCUT2D", "FpDensity")  # for what they add


class Features(NamedTuple):
    """Of N molecules."""

    descriptors: Points  # N x len(names()), with NaN where one is not defined
    fragments: Points  # the codes of each molecule's, one molecule after another
    sizes: Points  # N: how many each has

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Points) -> "Features":
        sizes, starts = self.sizes[rows], (self.sizes.cumsum() - self.sizes)[rows]
        places = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return Features(self.descriptors[rows], self.fragments[places], sizes)


def names() -> list[str]:
    return [*_COUNTED, *_functions()]


def features(smiles: Sequence[str]) -> Features:
    from rdkit import rdBase

    with rdBase.BlockLogs(), warnings.catch_warnings(action="ignore"):
        molecules = [_capped(molecule(each)) for each in smiles]
        rows = [
            [*_counts(each), *(_or_nan(function, each) for function in _functions().values())] for each in molecules
        ]
        fragments = list(map(_fragments, molecules))
        descriptors = np.array(rows, dtype="f4")
    return Features(
        np.where(np.isfinite(descriptors), descriptors, np.nan),
        np.concatenate(fragments),
        np.array(list(map(len, fragments))),
    )


def similarities(found: Features, landmarks: Points) -> Points:
    """`N x k`: of each molecule to some of them, as the share of their fragments that both have (min-max)."""
    theirs = found.take(landmarks)
    codes = np.unique(theirs.fragments)
    rows = np.zeros(2**defaults.FRAGMENT_BITS, dtype=np.int32)  # the row of `has` for each code, where 0 is for none
    rows[codes] = np.arange(1, len(codes) + 1)
    has = np.zeros((len(codes) + 1, len(landmarks)), dtype="f4")
    has[rows[theirs.fragments], np.arange(len(landmarks)).repeat(theirs.sizes)] = 1
    from scipy.sparse import csr_array

    parts = np.ones(len(found.fragments), dtype="f4"), rows[found.fragments], np.r_[0, found.sizes.cumsum()]
    shared = csr_array(parts, shape=(len(found.sizes), len(has))) @ has
    return np.asarray(shared / ((found.sizes[:, None] + theirs.sizes).astype("f4") - shared))


@cache
def _functions() -> dict[str, Callable[[Any], float]]:
    from rdkit.Chem import Descriptors

    known = dict(Descriptors.descList)
    others = {name: f for name, f in known.items() if name not in _PLAIN.values() and not name.startswith(_TOO_SLOW)}
    return {name: known[theirs] for name, theirs in _PLAIN.items()} | others


def _or_nan(function: Callable[[Any], float], found: Any) -> float:
    """Some are not defined for metals, or for a single atom."""
    try:
        return function(found)
    except (ValueError, RuntimeError, ZeroDivisionError):
        return np.nan


def _capped(found: Any) -> Any:
    """With a carbon atom for each `*` of a repeat unit, to stand for the rest of the chain."""
    from rdkit import Chem

    for atom in (ends := [atom for atom in found.GetAtoms() if not atom.GetAtomicNum()]):
        atom.SetAtomicNum(6)
        atom.SetIsotope(0)
        atom.SetNoImplicit(False)
    if ends:
        Chem.SanitizeMol(found, catchErrors=True)
    return found


def _counts(found: Any) -> list[float]:
    """As in `_COUNTED`."""
    systems: dict[int, set[int]] = {}
    for bond in (bond for bond in found.GetBonds() if bond.GetIsConjugated()):
        ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        system = set(ends).union(*(systems.get(end, ()) for end in ends))
        systems |= dict.fromkeys(system, system)
    elements = [atom.GetAtomicNum() for atom in found.GetAtoms()]
    counts = (sum(map(elements.count, kinds)) for kinds in ((7,), (8,), (15, 16), (9, 17, 35, 53)))
    charged = sum(atom.GetFormalCharge() != 0 for atom in found.GetAtoms())
    return [max(map(len, systems.values()), default=0), *counts, max(elements), charged]


def _fragments(found: Any) -> Points:
    """Morgan's, with a code of its own for each further time that one occurs."""
    counts = _morgan().GetSparseCountFingerprint(found).GetNonzeroElements()
    codes = [
        (code + 40_503 * repeat) % 2**defaults.FRAGMENT_BITS
        for code, count in counts.items()
        for repeat in range(count)
    ]
    return np.unique(np.array(codes, dtype=np.int32))


@cache
def _morgan() -> Any:
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    return GetMorganGenerator(radius=defaults.FRAGMENT_RADIUS, includeChirality=True)
