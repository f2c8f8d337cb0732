# Curing a thick resin plate in an oven: the resin gives off heat, and a careless profile runs away.
parameters:
  ramp: {type: continuous, bounds: [0.5, 10], scale: log, unit: K/min}
  dwell_temperature: {type: continuous, bounds: [360, 440], step: 1, unit: K}
  dwell_time: {type: integer, bounds: [0, 120], unit: min}
  final_temperature: {type: continuous, bounds: [420, 480], step: 1, unit: K}
  final_time: {type: integer, bounds: [10, 120], unit: min}

objectives:
  cure: {goal: maximize, bounds: [0, 1], threshold: 0.8}   # the least, anywhere in the plate
  duration: {goal: minimize, unit: min}
  gradient: {goal: minimize, unit: K, scale: log}          # the largest difference between core and skin
  unevenness: {goal: minimize, scale: log}                 # the largest difference in cure, which leaves stress
  energy: {goal: minimize, unit: K h}                      # the oven's losses
  workable: {goal: maximize, unit: min}                    # until the resin gels, while air can still escape

outcomes:
  peak: {unit: K}

constraints:
  - peak <= 485                                            # above that the resin degrades
  - final_temperature >= dwell_temperature

strategy: {acquisition: ehvi, initial_trials: 12}
batch_size: 4
budget: {trials: 48}

evaluate:
  command: python {campaign}/solver.py profile.ini
  templates: [profile.ini]
  workers: 4
  timeout: 1m
