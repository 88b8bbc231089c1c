# p has 2 GPUs more than its children's quotas. Their firm jobs may have those, and no others may.
queues:
  - {name: p, quota: 6}
  - {name: a, parent: p, quota: 2}
  - {name: b, parent: p, quota: 2}
  - {name: outside, quota: 2}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: outsider, queue: outside, gpus: 3}
  - {name: child, queue: a, gpus: 4}
  - {name: takes-from-sibling, queue: a, gpus: 5}
expect:
  - {job: outsider, state: failed}
  - {job: child, start: 0}
  - {job: takes-from-sibling, state: failed}
