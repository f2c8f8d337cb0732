# A cheap and a costly way to ask the same question, such as PBE and HSE.
version: 1

parameters:
  strain: {type: continuous, bounds: [-4, 4], step: 0.1, unit: "%"}
  selenium: {type: continuous, bounds: [0, 1], step: 0.125}
  metal: {type: categorical, values: [Mo, W, Zr, Hf]}

objectives:
  band_gap: {goal: match, target: 1.34, unit: eV}

fidelities:                                  # bo chooses the level of each trial, and learns how the levels relate
  pbe: {cost: 1}
  hse: {cost: 25, target: true, after: pbe}  # without `after`, a point may go straight to hse

budget: {cost: 400}                          # in the unit of the costs. `bo observe --cost` records the real ones
batch_size: 4
