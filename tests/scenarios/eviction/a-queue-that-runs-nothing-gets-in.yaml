# a falls below its share of 5, but keeps more than b gets.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a1, user: a, gpus: 4, priority: 1}
  - {name: a2, user: a, gpus: 4}
  - {name: b1, user: b, gpus: 3, submit: 1m}
until: 2d
expect:
  - {job: b1, start: 1m, evictions: 0}
  - {job: a1, evictions: 0}
  - {job: a2, evictions: 1}
