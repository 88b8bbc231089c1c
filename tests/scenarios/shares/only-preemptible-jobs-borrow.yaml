# No quota covers 2 of the GPUs. Any firm job may have those, but none may have b's.
queues: [{name: a, quota: 4}, {name: b, quota: 2}, {name: c}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: uncovered, queue: c, gpus: 2, duration: 30m}
  - {name: own, queue: a, gpus: 4, submit: 1m}
  - {name: beyond, queue: a, submit: 2m}
  - {name: borrower, queue: c, gpus: 2, preemptible: true, submit: 3m}
expect:
  - {job: uncovered, start: 0}
  - {job: own, start: 1m}
  - {job: beyond, start: 30m}
  - {job: borrower, start: 3m}
