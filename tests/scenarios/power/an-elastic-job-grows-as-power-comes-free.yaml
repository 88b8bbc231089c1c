nodes: [{name: n, count: 2, gpus: 4, model: H100}]
power: [{budget: 2800W}]
jobs:
  - {name: first, gpus: 2, duration: 1h}
  - {name: sweep, replicas: 8, min_replicas: 1, duration: 1h}
expect: [{job: sweep, start: 0, resizes: 1, replicas: 4, finish: 2h30m}]
