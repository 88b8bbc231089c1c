# The holder cannot use the room before the pledge, so the promised job takes its place early.
policy: {hold_after: 1s}
queues: [{name: a, quota: 12}, {name: b, quota: 12}]
defaults: {queue: b, gpus: 3}
nodes: [{name: n, count: 3, gpus: 8}]
jobs:
  - {name: elder, replicas: 2, estimate: 1h, duration: 10m}
  - {name: due, replicas: 4, estimate: 1h, deadline: 9h, duration: 1h, submit: 1m}
  - {name: high, replicas: 3, priority: 10, duration: 1h, submit: 2m}
expect:
  - {job: due, promise: 1m, start: 10m}
  - {job: high, start: 70m}
