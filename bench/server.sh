#!/usr/bin/env bash
# bench/server.sh [ROUNDS]   200 `true` jobs over 8 GPUs, on allot and on Slurm; then an idle server.
# bench/server.sh ps         `allot ps` after 100 jobs have ended, and after 100,000; then arrays.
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

# Adds jobs to the journal's ended ones. They give up waiting, which is far quicker than running.
end_jobs() {
  local left=$1 batch
  for (( ; left > 0; left -= batch)); do
    batch=$((left < 200 ? left : 200))
    awk -v n="$batch" 'BEGIN { print "command"; while (n--) print "true" }' >"$scratch/jobs.csv"
    build/allot submit --gpus 8 --max-wait 0s "$scratch/jobs.csv" >"$scratch/ids"
    build/allot wait "$(tail -1 "$scratch/ids")" 2>/dev/null || true
  done
}

# median_us COMMAND...   Of 201 runs.
median_us() {
  local times=() run start
  for ((run = 0; run < 201; run++)); do
    start=${EPOCHREALTIME//[.,]/}
    "$@" >/dev/null
    times+=($((${EPOCHREALTIME//[.,]/} - start)))
  done
  median "${times[@]}"
}

# They wait behind the jobs that `measure_ps` has left running.
measure_arrays() {
  local submit=(build/allot submit --gpus 8)
  echo "submit: $(median_us "${submit[@]}" -- true) us for a job," \
    "$(median_us "${submit[@]}" --array 1-100000 -- true) us for an array of 100,000"
}

measure_ps() {
  local job few
  for ((job = 0; job < 4; job++)); do build/allot submit -- sleep infinity >/dev/null; done
  end_jobs 100
  few=$(median_us build/allot ps)
  end_jobs 99900
  awk -v few="$few" -v many="$(median_us build/allot ps)" -v kib="$(awk '/VmRSS/ { print $2 }' "/proc/$server/status")" \
    'BEGIN { printf "ps: %.2f ms after 100 jobs, %.2f ms after 100,000: %.2f times; %.1f MiB resident\n",
             few / 1000, many / 1000, many / few, kib / 1024 }'
}

start_server build/allot --pretend 8xH100
if [ "$rounds" = ps ]; then
  measure_ps
  measure_arrays
  exit
fi
ours=()
theirs=()
for ((round = 1; round <= rounds; round++)); do
  ours+=("$(allot_ms)")
  theirs+=("$(scripts/lib/with_slurm.sh bench/slurm.sh "$jobs")")
  echo "round $round: allot ${ours[-1]} ms, Slurm ${theirs[-1]} ms"
done
awk -v a="$(median "${ours[@]}")" -v s="$(median "${theirs[@]}")" \
  'BEGIN { printf "medians: allot %d ms, Slurm %d ms: %.1f times as fast; target 10\n", a, s, s / a }'

before=$(wakeups)
sleep 60
echo "idle for 60 s after $((rounds * jobs)) jobs: $(($(wakeups) - before)) wake-ups," \
  "$(awk '/VmRSS/ { printf "%.1f", $2 / 1024 }' "/proc/$server/status") MiB resident; target 0 and 30 MiB"
