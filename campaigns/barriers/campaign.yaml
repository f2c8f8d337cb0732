# The barrier for a copper atom to jump into a vacancy in Cu-Ni, by the nickel atoms around its path.
parameters:
  gate: {type: integer, bounds: [0, 4]}     # of the four atoms that it squeezes between
  behind: {type: integer, bounds: [0, 7]}   # of the seven that neighbour only the site that it leaves
  ahead: {type: integer, bounds: [0, 7]}    # of the seven that neighbour only the vacancy

objectives:
  barrier: {goal: minimize, unit: eV}

strategy:
  initial_trials: 12     # of the 320 environments
  surrogate: symbolic    # evolve formulas for the rest,
  acquisition: exploit   # compute the lowest that they predict, and repeat

budget: {trials: 20}

evaluate:
  python: jump.py:barrier
  workers: 2
