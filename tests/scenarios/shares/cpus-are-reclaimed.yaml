# a is within its GPU quota, but has borrowed the CPUs that b's job needs.
queues: [{name: a, quota: {gpus: 4, cpus: 8}}, {name: b, quota: {gpus: 4, cpus: 8}}]
nodes: [{name: n, gpus: 8, cpus: 16}]
jobs:
  - {name: firm, queue: a, cpus: 9}
  - {name: borrower, queue: a, cpus: 16, preemptible: true}
  - {name: owner, queue: b, cpus: 8, submit: 1m}
until: 30m
expect:
  - {job: firm, state: failed}
  - {job: borrower, start: 0, evictions: 1}
  - {job: owner, start: 1m}
