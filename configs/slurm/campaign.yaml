# A simulation on a cluster: `bo run` submits one Slurm job for each trial.
# Without a driver, `sbatch array.sh` runs the campaign as a job array.
version: 1

parameters:
  spacing: {type: continuous, bounds: [2.2, 3.2], unit: Å}
  ratio: {type: continuous, bounds: [1.4, 1.9]}

objectives:
  energy: {goal: minimize, unit: eV}

budget: {trials: 20}

evaluate:
  command: sh {campaign}/simulate.sh input.txt   # runs in runs/N/, and prints `energy=...` last
  templates: [input.txt]                         # copied there with its {placeholders} filled in
  workers: 4                                     # jobs in the queue at a time
  timeout: 50m
  retries: 1
  slurm:
    time: "01:00:00"
    cpus_per_task: 1
    # partition: short
    # account: my-project
    # setup: [module load vasp]
