# One GPU is wanted. Both nodes come free, and the gang returns whole.
defaults: {preemptible: true}
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: gang, gpus: 8, replicas: 2}
  - {name: lowest, gpus: 8, priority: -1, duration: 5m}
  - {name: high, priority: 1, submit: 1m, duration: 10m}
expect:
  - {job: lowest, start: 1m}
  - {job: gang, evictions: 1, last_start: 11m, replicas: 2}
