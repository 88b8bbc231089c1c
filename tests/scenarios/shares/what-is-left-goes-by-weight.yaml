# Shares are a: 2 + 6 x 2/3 = 6, and b: 0 + 6 x 1/3 = 2.
defaults: {preemptible: true, queue: b, submit: 1m}
queues: [{name: a, quota: 2, weight: 2}, {name: b}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: elastic, queue: a, replicas: 8, min_replicas: 1, submit: 0}
  - {name: b1}
  - {name: b2}
  - {name: b3}
until: 30m
expect:
  - {job: elastic, replicas: 6}
  - {job: b2, start: 1m}
  - {job: b3, start: never}
