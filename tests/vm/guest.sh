#!/bin/sh
# Runs inside the virtual machine of tests/cli/test_systemd.py, once at each of its two boots.
# Each `check` prints one line for that test to read.
# shellcheck disable=SC2016 # the jobs' own shells expand what is in single quotes
export PATH=/usr/local/bin:/bin HOME=/
cd /tmp || exit

check() {
  name=$1
  shift
  if "$@" >/tmp/said 2>&1; then echo "check $name: ok"; else echo "check $name: $(tr '\n' ' ' </tmp/said)"; fi
}

as() {
  user=$1
  shift
  su "$user" -c 'exec /usr/local/bin/allot "$@"' -- sh "$@"
}

says() {
  wanted=$1
  shift
  "$@" 2>&1 | tee /dev/stderr | grep -q -- "$wanted"
}

soon() {
  for _ in $(seq 60); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.5
  done
  "$@"
}

# Submits, waits, and prints the log and the outcome.
outcome() {
  id=$(as alice submit "$@")
  allot wait "$id"
  allot logs "$id"
}

limits='cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); echo $(cat memory.max cpuset.cpus pids.max)'
saver='trap "echo saved >\$ALLOT_CHECKPOINT_DIR/mark; exit" USR1
  echo "attempt $ALLOT_ATTEMPT finds $(cat $ALLOT_CHECKPOINT_DIR/mark)"; sleep 900 & wait'

confinement() {
  mknod -m 666 /dev/nvidia0 c 195 0
  check controllers says 'cgroup (v2)' allot check
  check owner says '^1001 1001 1500$' outcome -- sh -c 'echo $(id -u) $(id -G)'
  check device says 'not permitted' outcome -- cat /dev/nvidia0
  check other_devices says '^1$' outcome -- sh -c 'head -c 1 /dev/zero | wc -c'
  check limits says '^33554432 0 64$' outcome --memory 32M --cpus 1 -- sh -c "$limits"
  check memory says 'its limit is 32Mi; its peak was 32' outcome --memory 32M -- \
    sh -c 'sleep 900 & head -c 100000000 /dev/zero | tail; wait'
  check processes says "can't fork" outcome -- sh -c 'for i in $(seq 100); do sleep 900 & done'
  check no_way_out says 'ermission denied' outcome -- sh -c 'echo $$ >/sys/fs/cgroup/cgroup.procs'
  check scratch_measured says 'in its scratch space' outcome --disk 1M -- \
    sh -c 'head -c 3000000 /dev/zero >$TMPDIR/x; sleep 900'
  check run says 'not permitted' as alice run -- cat /dev/nvidia0
  outcome -- sh -c 'setsid sleep 901 &' >/dev/null
  check daemon says '^0$' sh -c 'ps | grep -c "sleep 90[01]"'
}

restarts() {
  kept=$(as alice submit --memory 32M -- sh -c "until [ -e /tmp/go ]; do sleep 0.2; done; $limits; exit 7")
  check others_refused says 'alice' as bob cancel "$kept"
  systemctl restart allot
  systemctl daemon-reload
  systemctl kill --signal=KILL allot
  soon says 'NRestarts=1' systemctl show -p NRestarts allot
  check survives soon says 'is running' allot why "$kept"
  systemctl stop allot
  touch /tmp/go
  soon sh -c '! ps | grep -q "[a]llot shepherd"'
  systemctl start allot
  check status_kept says 'status 7' allot wait "$kept"
  check limits_kept says '^33554432' allot logs "$kept"
  check reload systemctl reload allot
}

if [ ! -e /var/lib/before ]; then
  confinement
  restarts
  saving=$(as alice submit --preemptible --stop-signal USR1 -- sh -c "$saver")
  echo "$saving $(as bob submit -- sleep 900)" >/var/lib/before
  soon says 'attempt 1' allot logs "$saving"
else
  read -r saving firm </var/lib/before
  check reboot_resumes soon says 'attempt 2 finds saved' allot logs "$saving"
  check reboot_told says 'the machine restarted' allot why "$firm"
fi
systemctl start --no-block --job-mode=replace-irreversibly poweroff.target
