#!/usr/bin/env bash
# with_slurm.sh COMMAND...   Runs the command beside a one-node Slurm with 8 stand-in GPUs. That lives
# in its own network and PID namespaces, and so ends with this.
set -euo pipefail

# Schedule at every event, with no delay for batch jobs.
tuning=batch_sched_delay=0,sched_min_interval=0

if [ $$ != 1 ]; then
  home=$(mktemp -d)
  trap 'rm -rf "$home"' EXIT
  unshare --fork --kill-child --pid --mount-proc --net --uts "$0" "$home" "$@"
  exit
fi
home=$1
shift
caller=$PWD
cd "$home"
chmod 755 .

configure() {
  hostname bench
  ip link set lo up
  # Slurm resolves no address, not even 127.0.0.1, unless some other interface has one.
  ip link add near type veth peer name far
  ip address add 192.0.2.1/24 dev near
  ip link set near up
  mkdir controller node
  for gpu in $(seq 0 7); do mknod "nvidia$gpu" c 1 3; done
  echo "Name=gpu File=$home/nvidia[0-7]" >gres.conf
  printf '%s\n' ClusterName=bench 'SlurmctldHost=bench(127.0.0.1)' SlurmUser=root MailProg=/bin/true \
    "AuthInfo=socket=$home/munge" "StateSaveLocation=$home/controller" "SlurmdSpoolDir=$home/node" \
    "SlurmctldPidFile=$home/controller.pid" "SlurmdPidFile=$home/node.pid" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none GresTypes=gpu \
    SelectType=select/cons_tres SelectTypeParameters=CR_Core SlurmdParameters=config_overrides \
    "SchedulerParameters=$tuning" 'NodeName=bench NodeAddr=127.0.0.1 CPUs=16 RealMemory=16000 Gres=gpu:8' \
    'PartitionName=all Nodes=bench Default=YES' >slurm.conf
  export SLURM_CONF=$home/slurm.conf
}

start_daemons() {
  mungekey --create --keyfile "$home/key"
  munged --force --origin 127.0.0.1 --key-file "$home/key" --socket "$home/munge" --pid-file "$home/munge.pid" \
    --seed-file "$home/seed" --log-file "$home/munge.log"
  slurmctld -D >controller.log 2>&1 &
  slurmd -D >node.log 2>&1 &
  # One job first, so that start-up is not timed.
  sleep 2
  timeout 60 srun --quiet --gres=gpu:1 true || { cat ./*.log >&2; exit 1; }
}

configure
start_daemons
cd "$caller"
"$@"
