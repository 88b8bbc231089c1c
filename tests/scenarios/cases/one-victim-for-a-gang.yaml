# One eviction makes room for both replicas.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: low, gpus: 8}
  - {name: high, gpus: 2, replicas: 2, priority: 1, submit: 1m}
expect:
  - {job: low, evictions: 1}
  - {job: high, start: 1m, replicas: 2}
