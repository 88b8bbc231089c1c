# Only 4 replicas would end within its time limit, and its queue's limit bars that for ever.
queues: [{name: a, limit: 2}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a, queue: a, speeds: {1: 0.25, 2: 0.5, 4: 1}, estimate: 1h, time_limit: 90m}
expect:
  - {job: a, start: 0, replicas: 2}
