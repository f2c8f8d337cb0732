# The lowest energy of a copper grain boundary, over rigid translations of one grain.
parameters:
  along: {type: continuous, bounds: [0, 2.8], step: 0.1, unit: Å}     # in the boundary, across the tilt axis
  axial: {type: continuous, bounds: [0, 1.8], step: 0.1, unit: Å}     # along the tilt axis
  gap: {type: continuous, bounds: [-0.2, 1.2], step: 0.1, unit: Å}    # between the grains

objectives:
  energy: {goal: minimize, unit: J/m², scale: log}

budget: {trials: 60}

evaluate:
  python: boundary.py:energy
  workers: 2
