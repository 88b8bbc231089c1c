# A queue's own limit counts, and so does its parent's. An elastic job needs only its minimum.
queues: [{name: p, limit: 4}, {name: a, parent: p}, {name: b, limit: 2}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: over-parents, queue: a, gpus: 5}
  - {name: over-own, queue: b, gpus: 3, preemptible: true}
  - {name: at-parents, queue: a, gpus: 4}
  - {name: elastic, queue: b, replicas: 8, min_replicas: 2}
expect:
  - {job: over-parents, end: 0, state: failed}
  - {job: over-own, end: 0, state: failed}
  - {job: at-parents, start: 0}
  - {job: elastic, start: 0, replicas: 2}
