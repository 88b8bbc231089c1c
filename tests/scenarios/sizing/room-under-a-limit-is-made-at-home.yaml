# The other queue's job is the cheaper to shrink, but that would make no room under the limit.
queues: [{name: a, limit: 4}, {name: b}]
defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: own, queue: a, speeds: {2: 0.5, 4: 1}}
  - {name: other, queue: b, speeds: {2: 0.9, 4: 1}}
  - {name: fixed, queue: a, submit: 1h}
expect:
  - {job: fixed, start: 1h}
  - {job: own, replicas: 2}
  - {job: other, replicas: 4, resizes: 0}
