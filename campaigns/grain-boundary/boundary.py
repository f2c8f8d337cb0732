"""The Σ5 (310)[001] tilt boundary of copper, unrelaxed, in the EMT potential. Run this file for the full grid."""

from itertools import product

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.calculators.emt import EMT

LATTICE = 3.59  # Å, where EMT has its minimum
PERIOD = LATTICE * np.sqrt(10) / 2  # of the boundary
THICKNESS = 2 * PERIOD  # of each grain
JOULES_PER_M2 = 16.0218  # in an eV/Å²


def potential_energy(atoms):
    atoms.calc = EMT()
    return atoms.get_potential_energy()


def grain():
    """Atoms of a slab whose x axis is [310], y axis is [-130] and z axis is [001]."""
    sites = np.array([site for site in product(range(-12, 13), range(-12, 13), (0, 1)) if sum(site) % 2 == 0])
    turned = sites * LATTICE / 2 @ np.array([[3, -1, 0], [1, 3, 0], [0, 0, np.sqrt(10)]]) / np.sqrt(10)
    return turned[((turned > -1e-6) & (turned < np.array([THICKNESS, PERIOD, LATTICE]) - 1e-6)).all(axis=1)]


GRAIN = grain()
BULK = potential_energy(bulk("Cu", a=LATTICE))


def energy(trial):
    """A periodic cell has two boundaries, which the translation affects alike."""
    depth = GRAIN[:, 0].max()
    width = depth + PERIOD / 10 + trial["gap"]
    mirrored = GRAIN * [-1, 1, 1] + [width + depth, trial["along"], trial["axial"]]
    pair = Atoms(f"Cu{2 * len(GRAIN)}", [*GRAIN, *mirrored], cell=[2 * width, PERIOD, LATTICE], pbc=True)
    return {"energy": JOULES_PER_M2 * (potential_energy(pair) - len(pair) * BULK) / (2 * PERIOD * LATTICE)}


if __name__ == "__main__":
    grid = [
        {"along": a / 10, "axial": b / 10, "gap": c / 10} for a, b, c in product(range(29), range(19), range(-2, 13))
    ]
    energies = np.array([energy(point)["energy"] for point in grid])
    print(f"{len(grid)} points; the lowest is {energies.min():.4f} J/m² at {grid[energies.argmin()]}")
    print(f"{(energies < 1.01 * energies.min()).sum()} are within 1% of it")
