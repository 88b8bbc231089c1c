#!/usr/bin/env bash
# bench/server.sh [ROUNDS]   200 `true` jobs over 8 GPUs, on allot and on Slurm; then an idle server.
# Slurm needs root here. Both keep their state under TMPDIR, which should be on a real disk.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/lib/server.sh
rounds=${1:-3}
jobs=200

now_ms() { echo $(($(date +%s%N) / 1000000)); }
median() { printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"; }

# From the first submission until the last job's end is on disk.
allot_ms() {
  local start ids=() job
  start=$(now_ms)
  for ((job = 0; job < jobs; job++)); do build/allot submit -- true; done >"$scratch/ids"
  mapfile -t ids <"$scratch/ids"
  build/allot wait "${ids[@]}"
  echo $(($(now_ms) - start))
}

wakeups() { awk '/ctxt_switches/ { sum += $2 } END { print sum }' "/proc/$server"/task/*/status; }

start_server build/allot --pretend 8xH100
ours=()
theirs=()
for ((round = 1; round <= rounds; round++)); do
  ours+=("$(allot_ms)")
  theirs+=("$(bench/slurm.sh "$jobs")")
  echo "round $round: allot ${ours[-1]} ms, Slurm ${theirs[-1]} ms"
done
awk -v a="$(median "${ours[@]}")" -v s="$(median "${theirs[@]}")" \
  'BEGIN { printf "medians: allot %d ms, Slurm %d ms: %.1f times as fast; target 10\n", a, s, s / a }'

before=$(wakeups)
sleep 60
echo "idle for 60 s after $((rounds * jobs)) jobs: $(($(wakeups) - before)) wake-ups," \
  "$(awk '/VmRSS/ { printf "%.1f", $2 / 1024 }' "/proc/$server/status") MiB resident; target 0 and 30 MiB"
