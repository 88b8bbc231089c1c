# The GPUs of the quick victim stay held until the slow one has gone too.
defaults: {preemptible: true}
queues: [{name: q1, quota: 8}, {name: q2, quota: 0}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: quick, queue: q2, gpus: 4, stop_time: 1s}
  - {name: slow, queue: q2, gpus: 4, stop_time: 30s}
  - {name: owner, queue: q1, gpus: 8, submit: 60s}
  - {name: opportunist, queue: q2, submit: 70s}
until: 2d
expect:
  - {job: quick, evictions: 1, last_start: 0}
  - {job: slow, evictions: 1}
  - {job: opportunist, start: never}
  - {job: owner, start: 90s}
