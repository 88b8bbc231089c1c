# The waiting job could not start there afterwards.
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: low, preemptible: true}
  - {name: high, priority: 1, submit: 2m}
events: [{at: 1m, drain: n}, {at: 3h, resume: n}]
expect:
  - {job: high, start: 3h}
  - {job: low, evictions: 1}
