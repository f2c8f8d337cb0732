# The same for nickel, with a first population from the best potentials for copper.
parameters:
  depth: {type: continuous, bounds: [0.05, 1], unit: eV}
  stiffness: {type: continuous, bounds: [0.8, 2.5], unit: 1/Å}
  distance: {type: continuous, bounds: [2.2, 3.2], unit: Å}

objectives:
  energy_error: {goal: minimize, unit: meV/atom, scale: log, weight: 2}
  force_error: {goal: minimize, unit: meV/Å, scale: log}

strategy: {acquisition: evolutionary, population: 40}
budget: {trials: 400}
learn_from: [..]

evaluate:
  python: ../fit.py:nickel
  workers: 2
