"""The errors of a Morse potential on strained and shaken fcc cells, with the EMT potential as the reference."""

from functools import cache

import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.neighborlist import neighbor_list

SHELLS = 1.32  # lattice constants, which takes in three shells of neighbours


@cache
def references(metal, lattice):
    cells = []
    for seed, stretch in enumerate(np.linspace(0.95, 1.07, 9)):
        atoms = bulk(metal, a=lattice * stretch, cubic=True).repeat(2)
        first, second, shifts = neighbor_list("ijS", atoms, SHELLS * lattice * stretch)
        atoms.rattle(0.04 + 0.04 * (seed % 3), seed=seed)
        atoms.calc = EMT()
        bonds = atoms.positions[second] - atoms.positions[first] + shifts @ atoms.cell
        cells.append((first, bonds, atoms.get_potential_energy() / len(atoms), atoms.get_forces()))
    return cells


def errors(trial, cells):
    energy_misses, force_misses = [], []
    for first, bonds, energy, forces in cells:
        lengths = np.linalg.norm(bonds, axis=1)
        decay = np.exp(-trial["stiffness"] * (lengths - trial["distance"]))
        tension = 2 * trial["depth"] * trial["stiffness"] * (decay - decay**2) / lengths
        energy_misses.append(trial["depth"] * (decay**2 - 2 * decay).sum() / 2 / len(forces) - energy)
        force_misses.append(np.array([np.bincount(first, tension * axis) for axis in bonds.T]).T - forces)
    # The zero of energy is free, so only the scatter of the misses counts.
    return {"energy_error": 1000 * np.std(energy_misses), "force_error": 1000 * np.std(force_misses)}


def copper(trial):
    return errors(trial, references("Cu", 3.59))


def nickel(trial):
    return errors(trial, references("Ni", 3.49))
