"""Drawings of the molecules in the best recipes."""

from base64 import b64encode

from bocli.ledger.display import describe
from bocli.spec.schema import Spec
from bocli.store.smiles import molecule
from bocli.store.trial import Trial

MOST_DRAWN = 12
_SIZE = 260, 170  # pixels


def drawings(spec: Spec, recipes: list[Trial]) -> list[tuple[str, str]]:
    """A caption and an image's address for each molecule, under the first recipe that has it."""
    captions: dict[str, str] = {}
    for recipe in recipes:
        found = {
            f"{n} = {recipe[n]}": p.smiles(recipe[n])
            for n, p in spec.settings.items()
            if p.type == "molecule" and n in recipe
        }
        parts = (
            part for mixture in spec.mixtures.values() if mixture.type == "molecule" for part in mixture.parts.items()
        )
        found |= {part: smiles for part, smiles in parts if recipe.get(part)}
        for label, smiles in found.items():
            results = describe(recipe, list(spec.objectives)[:2], spec)
            captions.setdefault(smiles, f"Trial {recipe['trial']}, {results}: {label}")
    return [(caption, image) for smiles, caption in list(captions.items())[:MOST_DRAWN] if (image := _image(smiles))]


def _image(smiles: str) -> str | None:
    """None for a SMILES that was mistyped in trials.csv, which `bo check` names."""
    try:
        found = molecule(smiles)
    except ValueError:
        return None
    from rdkit.Chem.Draw import rdMolDraw2D

    canvas = rdMolDraw2D.MolDraw2DSVG(*_SIZE)
    rdMolDraw2D.PrepareAndDrawMolecule(canvas, found)
    canvas.FinishDrawing()
    return "data:image/svg+xml;base64," + b64encode(canvas.GetDrawingText().encode()).decode()
