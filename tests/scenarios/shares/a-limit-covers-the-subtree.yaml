# The children's use counts together, though GPUs are free.
queues: [{name: p, limit: 4}, {name: a, parent: p}, {name: b, parent: p}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: first, queue: a, gpus: 3, duration: 30m}
  - {name: second, queue: b, gpus: 2, submit: 1m}
expect: [{job: second, start: 30m}]
