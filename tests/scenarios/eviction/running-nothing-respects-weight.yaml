# a would keep 4 GPUs for its weight of 2, which is less than the 3 that b would get for 1.
defaults: {preemptible: true}
queues: [{name: a, weight: 2}, {name: b}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: a1, queue: a, gpus: 4}
  - {name: a2, queue: a, gpus: 4}
  - {name: b1, queue: b, gpus: 3, submit: 1m}
until: 2d
expect: [{job: b1, start: never}]
