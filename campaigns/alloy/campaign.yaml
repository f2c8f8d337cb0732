# A stiff alloy that wants to mix: at most three of six metals, with a quick and a costly calculation.
mixtures:
  metals: {parts: [Ni, Cu, Pd, Ag, Pt, Au], step: 0.0625, max_parts: 3}   # two atoms in a cell of 32

objectives:
  bulk_modulus: {goal: maximize, unit: GPa}
  mixing_energy: {goal: minimize, unit: meV/atom, threshold: 20}

fidelities:
  unrelaxed: {cost: 1}               # atoms on their lattice sites
  relaxed: {cost: 8, target: true}   # atoms free to move, at each volume

budget: {cost: 160}

evaluate:
  python: alloy.py:properties
  workers: 2
