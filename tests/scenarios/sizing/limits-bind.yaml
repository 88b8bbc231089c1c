queues: [{name: a, limit: 3}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a, queue: a, preemptible: true, checkpoint: signal, speeds: {1: 0.3, 2: 0.6, 4: 1}}
expect:
  - {job: a, replicas: 2}
