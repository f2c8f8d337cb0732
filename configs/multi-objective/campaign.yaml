# Several results that pull against each other: `bo best` gives the Pareto front.
version: 1

parameters:
  doping: {type: continuous, bounds: [1e-4, 0.05], scale: log}
  sintering: {type: continuous, bounds: [600, 1000], step: 10, unit: K}
  milling: {type: integer, bounds: [1, 24], unit: h}

objectives:
  power_factor: {goal: maximize, expression: seebeck ** 2 / resistivity, weight: 2}   # computed from the outcomes
  conductivity: {goal: minimize, unit: W/m/K, threshold: 4}                           # above 4 is of no use

outcomes:
  seebeck: {unit: µV/K}
  resistivity: {scale: log, unit: µΩ m}
  porosity: {bounds: [0, 1]}

constraints:
  - porosity <= 0.05

batch_size: 4
