# The lowest job is looked at first, but the larger one is needed anyway and is enough.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 5}]
jobs:
  - {name: tiny, priority: -2}
  - {name: large, gpus: 4, priority: -1}
  - {name: high, gpus: 4, submit: 1m}
expect:
  - {job: high, start: 1m}
  - {job: tiny, evictions: 0}
