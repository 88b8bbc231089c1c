# After ten days of having both GPUs, a still keeps its share.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: a1, user: a, priority: 1}
  - {name: a2, user: a}
  - {name: b1, user: b, submit: 10d}
  - {name: b2, user: b, submit: 10d}
until: 20d
expect:
  - {job: a1, evictions: 0}
  - {job: a2, evictions: 1}
  - {job: b1, start: 10d}
  - {job: b2, start: never}
