#!/usr/bin/env bash
# with_slurm.sh bench/slurm.sh JOBS   Prints the milliseconds that Slurm takes to run that many `true` jobs.
set -euo pipefail
jobs=$1

start=$(date +%s%N)
for ((job = 0; job < jobs; job++)); do sbatch --quiet --gres=gpu:1 --output=/dev/null --wrap=true; done
until [ -z "$(squeue --noheader)" ]; do sleep 0.1; done
end=$(date +%s%N)
[ "$(squeue --noheader --states=COMPLETED | wc -l)" -gt "$jobs" ] || { echo 'some Slurm jobs failed' >&2; exit 1; }
echo $(((end - start) / 1000000))
