#!/usr/bin/env bash
# tests/compatibility/record.sh   As root: saves a state folder of this version, and what the program
# shows of it, under releases/VERSION. Run it for each release that stores anything in a new way.
# shellcheck disable=SC2016 # the jobs' own shells expand what is in single quotes
set -euo pipefail
here=$(realpath "$(dirname "$0")")

# In namespaces of its own it has an installed server's paths, and nothing of this machine's.
if [ $$ != 1 ]; then
  exec unshare --mount --uts --pid --kill-child --mount-proc env -i PATH=/run:/usr/bin:/bin \
    "$here/record.sh" "$(realpath "${ALLOT_BUILD:-$here/../../build}")/allot"
fi
hostname gpu-1
umount --recursive /sys/fs/cgroup
for folder in /run /var/lib; do mount -t tmpfs tmpfs "$folder"; done
cp "$1" /run/allot
cd /
unset OLDPWD
export ALLOT_SOCKET=/run/allot.sock
out=$here/releases/$(allot --version | cut -d ' ' -f 2)
mkdir "$out"

soon() { until "$@" >/dev/null 2>&1; do sleep 0.1; done; }
is() { allot show "$1" --json | grep -q "\"state\": *\"$2\""; }
submit() { allot submit "$@" >/dev/null; }

echo '{prices: {H100: 2}, queues: [{name: vision, quota: 2}], defaults: {queue: vision}}' >"$out/allot.yaml"
allot serve --pretend 4xH100 --state /var/lib/allot --config "$out/allot.yaml" &
server=$!
soon allot ps
began=$(date -u +%FT%T.%3NZ)

# Jobs 1 to 7 have ended; 4 is an array, whose tasks are 5 and 6.
submit --name finished --gpus 0.5 --prepare true -- printf 'caf\303\251 \377\n'
submit --name failed --retries 1 -- sh -c 'exit 7'
submit --name cancelled --not-before 1d -- true
submit --name sweep --array 0-1 -- sh -c 'echo "task $ALLOT_ARRAY_INDEX"'
allot cancel 3
allot wait 1 2 3 4 || true
allot run --name attached -- true
# 8 is evicted for 9, which ends while no server runs. 10 runs until the machine goes down.
submit --name evicted --gpus 4 --preemptible --checkpoint signal -- \
  sh -c 'echo "attempt $ALLOT_ATTEMPT"; [ "$ALLOT_ATTEMPT" != 1 ] || exec sleep 600'
soon grep attempt /var/lib/allot/logs/8.log
submit --name unseen --priority 1 -- sh -c 'until [ -e /run/go ]; do sleep 0.1; done; exit 3'
soon is 9 running
submit --name lost -- sleep 600
soon is 10 running
# These wait.
submit --name follower --after failed:9 --env KEPT=yes -- printenv KEPT
submit --name later --array 0-2 --max-parallel 1 --after ended:10 -- printenv ALLOT_ARRAY_INDEX
allot drain 3 --reason fan
allot reserve --gpus 1 --from '2099-01-01 00:00Z' --until '2099-01-02 00:00Z' --queue vision
allot token create --name grafana >/dev/null

sleep 1.5
span="--from $began --to $(date -u +%FT%T.%3NZ)"
while read -ra command; do
  printf '{"command": "%s", "shows": %s}\n' "${command[*]}" "$(allot "${command[@]}" --json | tr -d '\n' | tr -s ' ')"
done >"$out/views.jsonl" <<END
$(printf 'show %s\n' 1 2 3 4 4_0 4_1 7)
reserve list
token list
report usage $span
report capacity $span
report stages $span
END
allot events --json >"$out/events.jsonl"
kill "$server"
wait "$server"
touch /run/go
soon grep code /var/lib/allot/attempts/9/exit.json

# Git keeps no FIFO, and the ballast is only space.
(cd /var/lib && find allot -type f ! -name ballast -exec cp --parents -t "$out" {} +)
mv "$out/allot" "$out/state"
