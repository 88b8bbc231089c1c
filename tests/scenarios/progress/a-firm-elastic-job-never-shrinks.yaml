# It starts as large as fits, and keeps that.
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: elastic, replicas: 8, min_replicas: 1, duration: 1h}
  - {name: high, priority: 1, submit: 1m}
expect:
  - {job: elastic, replicas: 4, finish: 2h}
  - {job: high, start: 2h}
