"""Reading SMILES, and knowing two spellings for one molecule."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bocli.extras import require
from bocli.parallel import in_pieces
from bocli.store.sharing import PRIVATE, make_folder, replace_bytes

MOST_CHARACTERS = 2000
_PIECE = 2000  # about a second's work
_WORTH_CACHING = 100

_canonical: dict[str, str] = {}  # of all that this process has read


def molecule(smiles: str) -> Any:
    """RDKit's. Raises ValueError with the cause."""
    require("molecule")
    from rdkit import Chem, rdBase

    def refusal(cause: str) -> ValueError:
        return ValueError(f'cannot read the SMILES "{smiles[:80]}": {cause}')

    if len(smiles) > MOST_CHARACTERS:
        raise refusal(f"it has more than {MOST_CHARACTERS:,} characters")
    if not re.fullmatch("[!-~]+", smiles):  # RDKit would stop there, and take the rest for a name
        raise refusal("it has a space in it, or a letter outside ASCII")
    with rdBase.BlockLogs():
        if found := Chem.MolFromSmiles(smiles):
            return found
        unchecked = Chem.MolFromSmiles(smiles, sanitize=False)
        problems = Chem.DetectChemistryProblems(unchecked) if unchecked else ()
    raise refusal(" ".join(problems[0].Message().split()) if problems else "a symbol, a bracket or a ring is wrong")


def canonical(smiles: str) -> str:
    """The same for every spelling, and for a polymer wherever its repeat unit is cut. Raises ValueError."""
    if smiles not in _canonical:
        found = molecule(smiles)
        from rdkit import Chem

        for atom in found.GetAtoms() if ":" in smiles else ():
            atom.SetAtomMapNum(0)
        ring = _as_a_ring(found) if "*" in smiles else None
        _canonical[smiles] = f"polymer {Chem.MolToSmiles(ring)}" if ring else Chem.MolToSmiles(found)
    return _canonical[smiles]


def first_spellings(texts: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """For each text, the first that spells the same molecule. And for each that cannot be read, the cause."""
    first, spellings, causes = dict[str, str](), dict[str, str](), dict[str, str]()
    for text in dict.fromkeys(texts):
        try:
            spellings[text] = first.setdefault(canonical(text), text)
        except ValueError as error:
            causes[text] = str(error)
    return spellings, causes


def read_ahead(texts: Collection[str], folder: Path) -> None:
    """Makes `canonical` quick for these, with a cache in the campaign."""
    if len(texts) < _WORTH_CACHING or _canonical.keys() >= {*texts}:
        return
    require("molecule")
    cache = folder / PRIVATE / f"smiles-{version('rdkit')}.json"
    with suppress(OSError, ValueError):
        _canonical.update(json.loads(cache.read_bytes()))
    if new := [text for text in texts if text not in _canonical]:
        for piece in in_pieces(_readable, new, _PIECE, "Reading"):
            _canonical.update(piece)
        with suppress(OSError):  # a read-only campaign works without
            make_folder(cache.parent)
            replace_bytes(cache, json.dumps(_canonical).encode())


def _readable(texts: Sequence[str]) -> dict[str, str]:
    found = {}
    for text in texts:
        with suppress(ValueError):
            found[text] = canonical(text)
    return found


def _as_a_ring(unit: Any) -> Any:
    """Three repeat units joined end to end. None for anything but a chain with two `*` on single bonds."""
    from rdkit import Chem

    ends = [atom for atom in unit.GetAtoms() if not atom.GetAtomicNum()]
    if len(ends) != 2 or any([bond.GetBondTypeAsDouble() for bond in end.GetBonds()] != [1] for end in ends):
        return None
    joints = [end.GetNeighbors()[0] for end in ends]
    is_cis_or_trans = any(bond.GetStereo() != Chem.BondStereo.STEREONONE for each in joints for bond in each.GetBonds())
    if is_cis_or_trans or not joints[0].GetAtomicNum():  # joining would lose which of the two it is
        return None
    chain = Chem.Mol()
    for place in range(3):
        for side, end in enumerate(ends):
            end.SetAtomMapNum((place + side) % 3 + 1)
        chain = Chem.CombineMols(chain, unit)
    ring = Chem.molzip(chain)
    Chem.SanitizeMol(ring)
    return ring
