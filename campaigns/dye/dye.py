"""Joins a donor and an acceptor through a bridge, and computes the dye's gap and its logP with RDKit."""

from pathlib import Path

import yaml
from rdkit import Chem
from rdkit.Chem import AllChem, Crippen, rdEHTTools

PARAMETERS = yaml.safe_load(Path(__file__).with_name("campaign.yaml").read_text(encoding="utf-8"))["parameters"]


def evaluate(trial):
    ends = Chem.CombineMols(part(trial, "donor", 1), part(trial, "acceptor", 2))
    dye = Chem.molzip(Chem.CombineMols(part(trial, "bridge", 1, 2), ends))
    Chem.SanitizeMol(dye)
    dye = Chem.AddHs(dye)
    AllChem.EmbedMolecule(dye, randomSeed=1)
    AllChem.MMFFOptimizeMolecule(dye, maxIters=1000)
    _, orbitals = rdEHTTools.RunMol(dye)
    energies, filled = orbitals.GetOrbitalEnergies(), orbitals.numElectrons // 2
    return {"gap": round(energies[filled] - energies[filled - 1], 4), "logP": round(Crippen.MolLogP(dye), 2)}


def part(trial, role, *joints):
    """With a number on each `*`, which says what it is joined to."""
    found = Chem.MolFromSmiles(PARAMETERS[role]["values"][trial[role]])
    for atom, joint in zip((atom for atom in found.GetAtoms() if not atom.GetAtomicNum()), joints, strict=True):
        atom.SetAtomMapNum(joint)
    return found
