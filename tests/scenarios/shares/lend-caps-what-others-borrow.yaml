# Of a's idle quota b may use 2 GPUs, whether 6 or 3 are idle.
defaults: {preemptible: true}
queues: [{name: a, quota: 6, lend: 2}, {name: b, quota: 2}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: borrower, queue: b, gpus: 4}
  - {name: one-more, queue: b}
  - {name: owner, queue: a, gpus: 3, submit: 1m}
until: 30m
expect:
  - {job: borrower, start: 0, evictions: 0}
  - {job: one-more, start: never}
  - {job: owner, start: 1m}
