# Half of the node is not lent. Small jobs that overlap would keep the other half from the large one.
policy: {hold_after: 10m}
queues: [{name: owner, quota: 4, lend: 0}, {name: others}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: first, queue: others, duration: 1h}
  - {name: large, queue: others, gpus: 4, submit: 1m, duration: 1h}
  - {name: second, queue: others, submit: 30m, duration: 1h}
  - {name: own, queue: owner, submit: 30m, duration: 1h}
expect:
  - {job: own, start: 30m}
  - {job: large, start: 1h}
  - {job: second, start: 2h}
