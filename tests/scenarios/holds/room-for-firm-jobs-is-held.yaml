# Four GPUs are open to firm jobs, and `large` waits for all of them. The owner's quota is apart.
queues: [{name: a}, {name: b}, {name: owner, quota: 12}]
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: blocker, queue: a, gpus: 2, duration: 3h}
  - {name: large, queue: a, gpus: 4, duration: 1h}
  - {name: rival, queue: b, submit: 90m}
  - {name: borrower, queue: b, preemptible: true, submit: 90m}
  - {name: owner, queue: owner, gpus: 2, submit: 90m}
expect:
  - {job: borrower, start: 90m}
  - {job: owner, start: 90m}
  - {job: large, start: 3h}
  - {job: rival, start: 4h}
