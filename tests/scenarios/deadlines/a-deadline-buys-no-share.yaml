defaults: {preemptible: true, checkpoint: signal, speeds: {1: 0.125, 4: 0.5, 8: 1}}
queues: [{name: a}, {name: b}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: calm, queue: a}
  - {name: pushy, queue: b, submit: 1h, duration: 1h, estimate: 1h, deadline: 70m}
expect:
  - {job: pushy, promise: never, replicas: 4, finish: 3h}
  - {job: calm, evictions: 0}
