# An alloy or a formulation: parts that sum to a total.
version: 1

mixtures:
  alloy:
    parts: [Fe, Ni, Co, Cr, Mn, Al]   # element symbols and formulas bring their chemistry to the model
    total: 100
    step: 1
    max_parts: 4                      # the others are exactly 0
    unit: at%

parameters:
  anneal: {type: continuous, bounds: [900, 1400], step: 25, unit: K, shared: true}   # one furnace run a batch

objectives:
  strength: {goal: maximize, unit: MPa}

outcomes:                             # measured and modelled, but not optimised
  single_phase: {type: binary}

constraints:
  - Al <= 20                          # on parameters: always holds
  - single_phase == 1                 # on outcomes: learnt from the results

batch_size: 6
