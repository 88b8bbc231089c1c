defaults: {preemptible: true, checkpoint: signal}
queues: [{name: a}, {name: b}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: scales-well, queue: a, speeds: {1: 0.15, 4: 0.6, 7: 1}}
  - {name: scales-badly, queue: b, speeds: {1: 0.8, 4: 0.9, 7: 1}, submit: 1h}
expect:
  - {job: scales-well, replicas: 4}
  - {job: scales-badly, replicas: 4}
