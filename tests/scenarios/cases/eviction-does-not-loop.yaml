# Both queues want more than the node has left. One eviction settles it for good.
defaults: {preemptible: true}
queues: [{name: q1, quota: 3}, {name: q2, quota: 5}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: borrower, queue: q1, gpus: 4}
  - {name: small, queue: q2}
  - {name: owner, queue: q2, gpus: 4, submit: 1m}
until: 30d
expect:
  - {job: borrower, evictions: 1, last_start: 0, state: waiting}
  - {job: small, evictions: 0}
  - {job: owner, start: 1m, evictions: 0}
