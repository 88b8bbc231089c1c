# a would be left with 4 GPUs, which is below its quota.
defaults: {preemptible: true}
queues: [{name: a, quota: 5}, {name: b}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a1, queue: a, gpus: 4}
  - {name: a2, queue: a, gpus: 4}
  - {name: b1, queue: b, gpus: 3, submit: 1m}
until: 2d
expect: [{job: b1, start: never}]
