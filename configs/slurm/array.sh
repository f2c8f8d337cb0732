#!/bin/bash
#SBATCH --array=1-20%4
#SBATCH --time=01:00:00
# Submit this from the campaign's folder. A task that is requeued gets the same trial again, through its key.
set -euo pipefail

trial=$(bo suggest -n 1 --format env --key "$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID") || exit $(($? == 3 ? 0 : 1))
eval "$trial"
mkdir -p "runs/$BO_TRIAL"
printf 'spacing %s\nratio %s\n' "$BO_spacing" "$BO_ratio" >"runs/$BO_TRIAL/input.txt"
bo observe -t "$BO_TRIAL" "$(sh simulate.sh "runs/$BO_TRIAL/input.txt")"
