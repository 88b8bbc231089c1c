# A promise does not let a job that cannot shrink borrow.
queues: [{name: a, quota: 2}, {name: b, quota: 2}]
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: due, queue: a, replicas: 4, min_replicas: 1, duration: 1h, estimate: 1h, deadline: 9h}
  - {name: owner, queue: b, gpus: 2, submit: 10m}
expect:
  - {job: due, promise: 0, replicas: 2}
  - {job: owner, start: 10m}
