# What was being freed for it is free for all, and the victim returns.
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: low, preemptible: true, stop_time: 5m}
  - {name: high, priority: 1, submit: 1m}
events: [{at: 2m, cancel: high}]
expect: [{job: low, evictions: 1, last_start: 6m}]
