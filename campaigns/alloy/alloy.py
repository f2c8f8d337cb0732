"""The bulk modulus and mixing energy of a random fcc alloy in the EMT potential, from its equation of state."""

from functools import cache

import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.eos import EquationOfState
from ase.optimize import LBFGS
from ase.units import GPa

LATTICE = {"Ni": 3.49, "Cu": 3.59, "Pd": 3.88, "Ag": 4.06, "Pt": 3.92, "Au": 4.06}  # Å, first guesses


@cache
def equilibrium(symbols, relax):
    """The energy for each atom, and the bulk modulus."""
    atoms = bulk("Cu", a=np.mean([LATTICE[symbol] for symbol in symbols]), cubic=True).repeat(2)
    atoms.set_chemical_symbols(np.random.default_rng(0).permutation(symbols))
    atoms.calc, cell = EMT(), atoms.cell.copy()
    volumes, energies = [], []
    for stretch in np.linspace(0.98, 1.03, 5):
        atoms.set_cell(cell * stretch, scale_atoms=True)
        if relax:
            LBFGS(atoms, logfile=None).run(fmax=0.01, steps=60)
        volumes.append(atoms.get_volume())
        energies.append(atoms.get_potential_energy())
    _, energy, modulus = EquationOfState(volumes, energies).fit()
    return energy / len(atoms), modulus / GPa


def properties(trial):
    symbols = tuple(metal for metal in LATTICE for _ in range(round(32 * trial[metal])))
    energy, modulus = equilibrium(symbols, trial["fidelity"] == "relaxed")
    unmixed = sum(trial[metal] * equilibrium((metal,) * 32, False)[0] for metal in LATTICE)
    return {"bulk_modulus": modulus, "mixing_energy": 1000 * (energy - unmixed)}
