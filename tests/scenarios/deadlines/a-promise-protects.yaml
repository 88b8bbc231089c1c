# Not even a higher priority takes what a promised job needs.
defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: due, speeds: {1: 0.25, 2: 0.5, 4: 1}, duration: 1h, estimate: 1h, deadline: 2h}
  - {name: half, gpus: 2, priority: 9, submit: 10m}
  - {name: more, gpus: 1, priority: 9, submit: 10m, duration: 1h}
expect:
  - {job: due, promise: 0, evictions: 0, replicas: 2, finish: 1h50m}
  - {job: half, start: 10m}
  - {job: more, start: 1h50m}
