# GPUs are free, but the parent's limit is not. So a may borrow b's part only if preemptible.
queues: [{name: p, limit: 4}, {name: a, parent: p, quota: 2}, {name: b, parent: p, quota: 2}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: firm, queue: a, gpus: 3}
  - {name: borrower, queue: a, gpus: 4, preemptible: true}
  - {name: owner, queue: b, gpus: 2, submit: 1m}
until: 30m
expect:
  - {job: firm, state: failed}
  - {job: borrower, start: 0, evictions: 1}
  - {job: owner, start: 1m}
