# Three teams share a server with eight GPUs. Try it with:
#   allot serve --pretend 8xH100 --config examples/teams.yaml
policy:
  min_runtime: 5m   # no job is evicted sooner after a start
  hold_after: 30m   # then a waiting job may keep GPUs for itself as they come free

queues:
  # Research has the sum of its teams' quotas. Its jobs may borrow, and so may be evicted.
  - {name: research, defaults: {preemptible: true, checkpoint: signal}}
  - {name: vision, parent: research, quota: 4, weight: 2, turn: 2h}
  - {name: speech, parent: research, quota: 2, limit: 6, max: {time_limit: 3d}}

  # One of these two GPUs is never lent, so a job can start on it without waiting for an eviction.
  - {name: serving, quota: 2, lend: 1}
