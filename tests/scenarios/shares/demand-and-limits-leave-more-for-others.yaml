# `modest` wants 1 of its quota of 4, and `capped` may have 1. So a and b share 8.
defaults: {preemptible: true, submit: 1m}
queues: [{name: a}, {name: b}, {name: modest, quota: 4}, {name: capped, limit: 1}]
nodes: [{name: n, gpus: 10}]
jobs:
  - {name: elastic, queue: a, replicas: 10, min_replicas: 1, submit: 0}
  - {name: modest, queue: modest}
  - {name: capped1, queue: capped}
  - {name: capped2, queue: capped}
  - {name: b1, queue: b, gpus: 2}
  - {name: b2, queue: b, gpus: 2}
  - {name: b3, queue: b}
until: 30m
expect:
  - {job: elastic, replicas: 4}
  - {job: capped2, start: never}
  - {job: b2, start: 1m}
  - {job: b3, start: never}
