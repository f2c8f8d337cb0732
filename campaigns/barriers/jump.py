"""A vacancy jump in the EMT potential, with the other atoms held on their sites.

Run this file after `bo run` to compute every environment, and so the true error of the formulas.
"""

from itertools import product
from pathlib import Path

import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT
from scipy.optimize import minimize_scalar

LATTICE = 3.57  # Å


def barrier(trial):
    atoms = bulk("Cu", a=LATTICE, cubic=True).repeat(3)
    near_jumper, near_vacancy = (atoms.get_distances(site, range(len(atoms)), mic=True) < 2.8 for site in (0, 1))
    shells = {
        "gate": near_jumper & near_vacancy,
        "behind": near_jumper & ~near_vacancy,
        "ahead": ~near_jumper & near_vacancy,
    }
    for name, members in shells.items():
        atoms.symbols[[site for site in np.flatnonzero(members) if site > 1][: trial[name]]] = "Ni"
    start, end = atoms.positions[:2].copy()
    del atoms[1]
    atoms.calc = EMT()

    def energy(progress):
        atoms.positions[0] = start + progress * (end - start)
        return atoms.get_potential_energy()

    saddle = minimize_scalar(lambda progress: -energy(progress), bounds=(0.3, 0.7), options={"xatol": 0.01})
    return {"barrier": -saddle.fun - energy(0)}


if __name__ == "__main__":
    import pandas as pd

    from bocli import Campaign

    campaign = Campaign.open(Path(__file__).parent)
    table = campaign.predict(pd.DataFrame(product(range(5), range(8), range(8)), columns=["gate", "behind", "ahead"]))
    true = np.array([barrier(row)["barrier"] for row in table.to_dict("records")])
    print(f"from {true.min():.4f} to {true.max():.4f} eV; the lowest found is {campaign.best()['barrier'][0]:.4f}")
    print(
        f"the true RMSE over all {len(table)} is {1000 * np.sqrt(np.mean((table['barrier_mean'] - true) ** 2)):.1f} meV"
    )
