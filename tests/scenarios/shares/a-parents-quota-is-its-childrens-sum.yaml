# p is within its quota of 4, so a keeps what it borrows from b, whatever the outsider's weight.
defaults: {preemptible: true, gpus: 2}
queues:
  - {name: p}
  - {name: a, parent: p, quota: 2}
  - {name: b, parent: p, quota: 2}
  - {name: outside, weight: 100}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: own, queue: a}
  - {name: borrowed, queue: a, priority: -1}
  - {name: outsider, queue: outside, submit: 1m}
  - {name: sibling, queue: b, submit: 10m}
until: 30m
expect:
  - {job: outsider, start: never}
  - {job: sibling, start: 10m}
  - {job: borrowed, evictions: 1}
  - {job: own, evictions: 0}
