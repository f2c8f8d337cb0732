# The settings of a neural network that predicts the melting point of an element from its other properties.
parameters:
  learning_rate: {type: continuous, bounds: [1e-4, 0.1], scale: log}
  layers: {type: integer, bounds: [1, 5]}
  neurons: {type: integer, bounds: [1, 140]}

objectives:
  error: {goal: minimize, unit: K}   # the root-mean-square, on held-out elements

budget: {trials: 30}

evaluate:
  python: train.py:validate
  workers: 2
