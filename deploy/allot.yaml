# The configuration of allot's server. Every key is optional: with none, each user has a queue of
# their own, and all share the GPUs equally. To use a setting, remove the # before its lines.
#
# Check this file with:  allot check --config /etc/allot/allot.yaml
# Apply it with:         systemctl reload allot
# All keys are in /usr/share/doc/allot/docs/configuration.md.

# Who, besides root, may see and control every job, drain GPUs and make reservations.
#admins: {groups: [sudo]}

# Job keys for the jobs that do not state them. With a time limit, allot can say when waiting jobs
# will start, and fit short jobs in before a large one.
#defaults: {time_limit: 24h, idle_timeout: 2h}

# Teams. A queue gets its quota of GPUs back on demand, and lends it to preemptible jobs while it is
# idle. What is left after the quotas goes by weight.
#queues:
#  - {name: vision, quota: 4, groups: [vision]}
#  - {name: speech, quota: 2, limit: 6, groups: [speech], max: {time_limit: 3d}}
#  - {name: students, weight: 0.5, defaults: {preemptible: true}}

#policy:
#  min_runtime: 5m     # a job runs this long after each start before it may be evicted
#  hold_after: 1h      # a job that has waited this long may hold GPUs as they come free
#  outsiders: report   # GPU processes of no job: report, stop or fence

# GPUs that allot leaves alone, and programs that are no outsiders.
#gpus:
#  unmanaged: [0]
#  tolerate: {programs: [/usr/lib/xorg/Xorg]}

#confinement:
#  scratch: /data/allot   # for scratch space and checkpoints, in place of /var/lib/allot
#  logs_per_user: 10G     # above it, the logs of that user's oldest ended jobs are removed

# What a GPU-hour costs, for `allot report usage`.
#prices: {H100: 2.5}

# How long events are kept. Each day's totals stay for ever.
#journal: {retention: 365d}
