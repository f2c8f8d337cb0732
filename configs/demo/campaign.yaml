# An anti-reflection coating for a silicon solar cell, ready for `bo run`.
# Bare silicon reflects about a third of the light. Which three layers bring that down the most?
version: 1

parameters:
  top: {type: continuous, bounds: [20, 160], step: 1, unit: nm}      # magnesium fluoride
  middle: {type: continuous, bounds: [10, 120], step: 1, unit: nm}
  bottom: {type: continuous, bounds: [10, 120], step: 1, unit: nm}   # titania, next to the silicon
  material: {type: categorical, values: [silica, alumina, nitride, zinc sulfide]}   # of the middle layer

objectives:
  reflectance: {goal: minimize, unit: "%"}

budget: {trials: 36}

evaluate:
  python: coating.py:reflectance   # given a dict of settings, returning a dict of results
  workers: 2
