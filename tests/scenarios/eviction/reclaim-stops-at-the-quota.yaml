# a gives up its one job above quota. The rest must come from c.
defaults: {preemptible: true, gpus: 2}
queues: [{name: a, quota: 4}, {name: b, quota: 4}, {name: c}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a1, queue: a}
  - {name: a2, queue: a, priority: -1}
  - {name: a3, queue: a, priority: -2}
  - {name: c1, queue: c, priority: 9}
  - {name: owner, queue: b, gpus: 4, submit: 1m}
until: 2d
expect:
  - {job: owner, start: 1m}
  - {job: a2, evictions: 0}
  - {job: a3, evictions: 1}
  - {job: c1, evictions: 1}
