# A high priority takes from its own queue, and only from what is lower and preemptible.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: foreign, user: b, gpus: 2, priority: -9}
  - {name: firm, user: a, priority: -9, preemptible: false}
  - {name: low, user: a}
  - {name: high, user: a, priority: 1, submit: 1m}
  - {name: as-high, user: a, priority: 1, submit: 2m}
until: 2d
expect:
  - {job: high, start: 1m, evictions: 0}
  - {job: low, evictions: 1}
  - {job: foreign, evictions: 0}
  - {job: as-high, start: never}
