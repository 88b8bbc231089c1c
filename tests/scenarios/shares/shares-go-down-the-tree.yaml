# p and c have half each. Two children do not get p two thirds.
defaults: {preemptible: true, submit: 1m}
queues: [{name: p}, {name: a, parent: p}, {name: b, parent: p}, {name: c}]
nodes: [{name: n, gpus: 12}]
jobs:
  - {name: elastic, queue: c, replicas: 12, min_replicas: 1, submit: 0}
  - {name: a1, queue: a, gpus: 3}
  - {name: a2, queue: a}
  - {name: b1, queue: b, gpus: 3}
  - {name: b2, queue: b}
until: 30m
expect:
  - {job: elastic, replicas: 6}
  - {job: a1, start: 1m}
  - {job: b1, start: 1m}
  - {job: a2, state: waiting}
  - {job: b2, state: waiting}
