# Stored by the first format. Never regenerate this folder: every later version has to open it as it is.
version: 1
parameters:
  T (°C): {type: continuous, bounds: [300, 900], step: 5}
  rate: {type: continuous, bounds: [1e-4, 0.1], scale: log}
  lot: {type: categorical, values: [007, NO, "=A1"]}
mixtures:
  metals: {parts: [Cu, Ag], step: 0.1}
conditions:
  humidity: {bounds: [0, 100]}
objectives:
  hardness: {goal: maximize, unit: HV}
outcomes:
  glass: {type: binary}
  doubled: {expression: 2 * hardness}
fidelities:
  quick: {cost: 1}
  full: {cost: 10, target: true}
budget: {cost: 500}
