# shellcheck shell=bash disable=SC2154,SC2034
# Slurm with its database, for scripts/evaluate. Each node is a slurmd on this machine, and each GPU
# a stand-in: a device file that is /dev/null.

# NAME MODEL GPUS FEATURES [SHARDS]: the nodes that the scenarios need.
slurm_nodes() {
  cat <<END
a0 h100 8 rack-a
a1 h100 8 rack-a
b0 h100 8 rack-b
b1 h100 8 rack-b
l0 l40s 8 rack-c
s0 h100 2 rack-c 200
END
}

slurm_config() {
  cat <<END
ClusterName=evaluation
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld
SlurmdPidFile=$dir/run/%n
SlurmdParameters=config_overrides
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu,shard
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
PreemptType=preempt/qos
PreemptMode=REQUEUE
PriorityType=priority/multifactor
PriorityCalcPeriod=1
PriorityWeightQOS=1000000
PriorityWeightFairshare=10000
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$dir/munge.sock
AccountingStorageEnforce=limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:h100,gres/gpu:l40s
END
  local name model gpus features shards port=17000
  while read -r name model gpus features shards; do
    echo "NodeName=$name NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((++port)) CPUs=16" \
      "Gres=gpu:$model:$gpus${shards:+,shard:$shards} Features=allot-eval,$model,$features"
    echo "NodeName=$name Name=gpu Type=$model File=$dir/gpu[0-$((gpus - 1))]" >>"$dir/gres.conf"
    [ -z "$shards" ] || echo "NodeName=$name Name=shard Count=$shards" >>"$dir/gres.conf"
  done < <(slurm_nodes)
  echo 'PartitionName=all Nodes=ALL Default=YES'
}

start_slurm_database() {
  mariadb-install-db --no-defaults --user=root --datadir="$dir/database" >/dev/null
  keep mariadb mariadbd --no-defaults --user=root --datadir="$dir/database" --skip-grant-tables \
    --bind-address=127.0.0.1 --socket="$dir/run/mariadb"
  await test -S "$dir/run/mariadb"
  install -m 600 /dev/stdin "$dir/slurmdbd.conf" <<END
AuthInfo=socket=$dir/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile=$dir/run/slurmdbd
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END
  keep slurmdbd slurmdbd -D
  await sacctmgr --immediate add cluster evaluation
}

slurm_is_idle() { [ "$(sinfo --noheader --format %T)" = idle ]; }

start_slurm() {
  hostname localhost
  # getaddrinfo finds nothing unless there is an address besides loopback's.
  ip link add inner type veth peer name outer
  ip address add 10.200.0.1/24 dev inner
  ip link set inner up
  chmod 755 "$dir"
  mkdir "$dir"/{run,spool,state}
  local gpu name
  for gpu in {0..7}; do mknod "$dir/gpu$gpu" c 1 3; done
  export SLURM_CONF=$dir/slurm.conf
  slurm_config >"$SLURM_CONF"
  mungekey --create --keyfile "$dir/munge.key"
  keep munged munged --foreground --force --key-file "$dir/munge.key" --socket "$dir/munge.sock" \
    --pid-file "$dir/run/munged" --seed-file "$dir/run/seed"
  start_slurm_database
  keep slurmctld slurmctld -D -R # without -R, a restart forgets partitions that scontrol made
  for name in $(slurm_nodes | cut -d ' ' -f 1); do keep "slurmd-$name" slurmd -D -N "$name"; done
  await slurm_is_idle
  # Once restarted, 22.05 reports that a node has no shards, so crashes come last.
  mapfile -t scenarios < <(grep -rL '^ *crash:' "${scenarios[@]}" | sort; grep -rl '^ *crash:' "${scenarios[@]}")
  # It writes its state at most every 5 s.
  flags=(--system slurm --settle 6s --crash "$(ending slurmctld KILL) until scontrol ping; do sleep 0.2; done")
}
