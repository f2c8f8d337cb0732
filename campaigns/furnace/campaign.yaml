# Sintering zirconia pellets by hand. Six go into the furnace together, so they share one temperature.
parameters:
  temperature: {type: continuous, bounds: [1300, 1600], step: 10, unit: °C, shared: true}
  yttria: {type: continuous, bounds: [2, 8], step: 0.5, unit: mol%}
  pressing: {type: discrete, values: [50, 100, 200], unit: MPa}
  binder: {type: categorical, values: [PVA, PEG, none]}

conditions:
  humidity: {bounds: [0, 100], unit: "%"}   # of the lab on the day of pressing

objectives:
  density: {goal: maximize, unit: "%", bounds: [0, 100]}

batch_size: 6
budget: {trials: 36}
