"""Whether a column of labels has chemical formulas or SMILES."""

import re
from importlib.util import find_spec

from bocli.space import chemistry
from bocli.store import smiles

_MOST_LOOKED_AT = 200
_LIKE_SMILES = re.compile(r"(?:\[[^\]\s]+\]|Cl|Br|[BCNOSPFIbcnosp*\d()=#@/\\.%+:-])+")


def kinds_of(labels: list[str]) -> list[str]:
    """Those of "formula" and "molecule" that the labels could be. `CO` and `CCO` could be either."""
    some = labels[:: max(1, len(labels) // _MOST_LOOKED_AT)]
    needed = len(some) * (0.7 if len(labels) > 30 else 1)  # in a long column, a few slips are reported later
    return [kind for kind, test in (("formula", _are_formulas), ("molecule", _are_molecules)) if test(some, needed)]


def looks_like_a_ring(label: str) -> bool:
    return bool(_LIKE_SMILES.fullmatch(label) and re.search(r"(\d).+\1", label))


def exceptions_to_smiles(labels: list[str]) -> list[str]:
    """The labels that keep a column from being molecules, if most of the others are."""
    some = labels[:_MOST_LOOKED_AT]
    if not _are_molecules(some, needed=0.6 * len(some)):
        return []
    has_rdkit = find_spec("rdkit")
    return [label for label in some if not _LIKE_SMILES.fullmatch(label) or (has_rdkit and fault_of("molecule", label))]


def fault_of(kind: str, label: str) -> str | None:
    try:
        (smiles.canonical if kind == "molecule" else chemistry.atoms)(label)
    except ValueError as error:
        return str(error) if kind == "molecule" else f'cannot read the formula "{label}": {error}'
    return None


def _are_formulas(labels: list[str], needed: float) -> bool:
    """Element symbols alone are categories, which get their chemistry too. So are a few short names such as N2."""
    formulas = list(filter(chemistry.is_formula, labels))
    compounds = [formula for formula in formulas if len(re.findall("[A-Z]", formula)) > 1]
    has_amounts = any(re.search(r"[a-z\d]", compound) for compound in compounds)
    return (
        len(formulas) >= needed and len(compounds) > len(labels) / 2 and (has_amounts or _are_molecules(labels, needed))
    )


def _are_molecules(labels: list[str], needed: float) -> bool:
    """Codes such as B, C and NO are SMILES too, so it takes some of three atoms. Without RDKit, their look decides."""
    alike = [label for label in labels if _LIKE_SMILES.fullmatch(label)]
    larger = [label for label in alike if len(re.findall("[BCNOSPFIcnos]", label)) >= 3 and re.search("[Cc]", label)]
    if len(alike) < needed or len(larger) < max(2, len(labels) / 3):
        return False
    return not find_spec("rdkit") or sum(not fault_of("molecule", label) for label in alike) >= needed
