# A firm job can never have b's GPUs, and a preemptible one only the one that b lends.
queues: [{name: a, quota: 4}, {name: b, quota: 4, lend: 1}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: firm, queue: a, gpus: 5}
  - {name: more-than-lent, queue: a, gpus: 6, preemptible: true}
  - {name: borrows, queue: a, gpus: 5, preemptible: true}
expect:
  - {job: firm, end: 0, state: failed}
  - {job: more-than-lent, end: 0, state: failed}
  - {job: borrows, start: 0}
