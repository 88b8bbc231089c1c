# Both are over their quota of nothing, but only a is over its share, which is 6.
defaults: {preemptible: true}
queues: [{name: a}, {name: b}, {name: owner, quota: 1}]
nodes: [{name: n, gpus: 12}]
jobs:
  - {name: a1, queue: a, gpus: 6, priority: 9}
  - {name: a2, queue: a, priority: 5}
  - {name: b1, queue: b, gpus: 4}
  - {name: b2, queue: b, priority: -5}
  - {name: owner, queue: owner, submit: 1m}
until: 30m
expect:
  - {job: a2, evictions: 1}
  - {job: b2, evictions: 0}
