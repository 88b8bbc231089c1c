# The victim frees enough for the second job too, so nobody else is evicted for it.
defaults: {preemptible: true}
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: slow, gpus: 8, priority: -1, stop_time: 5m}
  - {name: spared, gpus: 8}
  - {name: first, gpus: 4, priority: 1, submit: 1m}
  - {name: second, gpus: 4, priority: 1, submit: 2m}
expect:
  - {job: first, start: 6m}
  - {job: second, start: 6m}
  - {job: spared, evictions: 0}
